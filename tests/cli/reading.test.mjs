// What scan, query and count read, against dynalite.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { startEmbedded } from "../../scripts/embedded.mjs";
import { numbered } from "../support/mock.mjs";
import { jsonLines } from "../support/reading.mjs";
import { assertEachOnce, cursorIn, keysOf, workplace } from "./support.mjs";

const db = await startEmbedded();
after(() => db.close());

const orders = numbered(300, (n) => ({ status: { S: n % 3 ? "PAID" : "NEW" }, pad: { S: "x".repeat(500) } }));
await db.createTable("Orders", orders, { indexes: { byStatus: { status: "S", n: "N" } } });
await db.createTable("Odd", [
  {
    pk: { S: "a" },
    status: { S: "=1+1" },
    "x-y": { N: "9007199254740993" },
    _v: { BOOL: true },
    "a.b": { S: "literal" },
    a: { M: { b: { S: "nested" }, c: { S: "other" } } },
    "first name": { S: `O'Neil "Jo") OR (x` },
    list: { L: [{ N: "1" }, { N: "2" }] },
  },
  {
    pk: { S: "b" },
    status: { S: "007" },
    "x-y": { N: "9007199254740992" },
    bin: { B: Uint8Array.of(0, 255) },
  },
  {
    pk: { S: "c" },
    zip: { S: "12345" },
    status: { S: "USER#1" },
    "x-y": { N: "0.12345678901234567890123456789012345678" },
  },
]);
await db.createTable("Empty", []);
const cli = workplace(db);

test("scan prints every item, and a one-line receipt on stderr", async () => {
  const { stdout, stderr } = await cli.succeeds("scan Orders --page-size 7");
  assertEachOnce(stdout, orders);
  assert.match(stderr, /^Wrote 300 items from Orders in [\d.]+s \(complete, .*read units\)\n$/);
  assert.equal((await cli.succeeds("scan --table-name Orders --quiet")).stderr, "");
});

test("the format follows --out, unless --format is given", async () => {
  const cli = workplace(db);
  await cli.succeeds("scan Orders --out a.CSV.gz");
  assertEachOnce(cli.text("a.CSV.gz"), orders, { isCsv: true });
  await cli.succeeds("scan Odd --out b.csv --format typed");
  assert.match(cli.text("b.csv"), /^\{"Item":.*"x-y":\{"N":"9007199254740993"\}/m);
  await cli.succeeds("scan Empty --out c.ndjson.gz");
  assert.equal(cli.text("c.ndjson.gz"), "");
  await cli.fails("scan Odd --out d.parquet", 2, /cannot write \.parquet/);
  assert.deepEqual(cli.files(), ["a.CSV.gz", "b.csv", "c.ndjson.gz"]);
});

test("--filter takes any name and value in place", async () => {
  for (const [filter, expected] of [
    ["status=USER#1", "c"],
    ["status = 007", "b"],
    ["zip = 12345 and begins_with(zip, 12) and contains(zip, 34)", "c"],
    ["not zip != 12345", "c"],
    ["((contains(list, 2)))", "a"],
    ['x-y = "9007199254740993"', ""],
    ["x-y = 9007199254740993", "a"],
    ["x-y = 0.12345678901234567890123456789012345678", "c"],
    ["x-y between 1 and 9007199254740992", "b"],
    ["_v == true or status in (007, nothing)", "ab"],
    ["a.b = nested and list[1] >= 2", "a"],
    ['["a.b"] = nested', ""],
    ['["a.b"] = literal', "a"],
    [`'first name' = "O'Neil \\"Jo\\") OR (x"`, "a"],
    ["not (begins_with(status, USER#) OR attribute_exists(bin)) and size(list) != 3", "a"],
  ]) {
    const { stdout } = await cli.succeeds(["scan", "Odd", "--filter", filter]);
    assert.equal(keysOf(stdout).join(""), expected, filter);
  }
});

test("several filters must all hold", async () => {
  const filters = ["pk = a or pk = b", "(pk = b or pk = c)"].flatMap((filter) => ["--filter", filter]);
  const { stdout } = await cli.succeeds(["scan", "Odd", ...filters]);
  assert.deepEqual(keysOf(stdout), ["b"]);
});

test("attributes are aliased beside the user's own placeholders", async () => {
  const { stdout } = await cli.succeeds([
    ...["scan", "Odd", "--attributes", 'status, x-y,_v,["a.b"],a.c,first name,list[1],status'],
    ...["--filter-expression", "#n0 = :0 AND attribute_exists(#0)", "--filter", "_v = true"],
    ...["--expression-attribute-names", '{"#n0":"x-y","#0":"pk"}'],
    ...["--expression-attribute-values", '{":0":{"N":"+09007199254740993."}}'],
  ]);
  assert.match(stdout, /"x-y":9007199254740993/);
  const [{ "x-y": _, "first name": name, ...rest }] = jsonLines(stdout);
  assert.deepEqual(rest, { status: "=1+1", _v: true, "a.b": "literal", a: { c: "other" }, list: [2] });
  assert.match(name, /^O'Neil/);
});

test("a thousand attributes fit, and too many are refused", async () => {
  const names = (count) => ["pk", ...Array.from({ length: count - 1 }, (_, n) => `column-${n}`)].join();
  assert.deepEqual(keysOf((await cli.succeeds(`scan Odd --attributes ${names(1000)}`)).stdout), [
    "a",
    "b",
    "c",
  ]);
  await cli.fails(`scan Odd --attributes ${names(1100)}`, 2, /DynamoDB takes 4096/);
});

test("CSV columns follow --attributes, and formulas stay text", async () => {
  const line = "scan Odd --format csv --attributes status,pk --filter pk=a";
  assert.equal((await cli.succeeds(line)).stdout, `status,pk\r\n"'=1+1",a\r\n`);
  assert.equal((await cli.succeeds(`${line} --no-escape-formulas`)).stdout, "status,pk\r\n=1+1,a\r\n");
});

test("file:// gives a flag's text, also as Windows saves it", async () => {
  writeFileSync(cli.path("values.json"), '\ufeff{\r\n":b": {"B": "AP8="}\r\n}\r\n');
  writeFileSync(cli.path("names.txt"), "\ufeffpk\r\n\r\nstatus\r\n");
  writeFileSync(cli.path("wide.json"), Buffer.from("\ufeff{}", "utf16le"));
  const line = "scan Odd --filter bin=:b --attributes file://names.txt --expression-attribute-values";
  assert.deepEqual(jsonLines((await cli.succeeds(`${line} file://values.json`)).stdout), [
    { pk: "b", status: "007" },
  ]);
  await cli.fails(`${line} file://wide.json`, 2, /save it as UTF-8/);
  await cli.fails(`${line} file://missing.json`, 2, /cannot be read/);
});

test("query reads one partition in order", async () => {
  const numbers = async (line) => jsonLines((await cli.succeeds(line)).stdout).map((item) => item.n);
  const line = "query Orders --index byStatus --key status=NEW --page-size 2";
  assert.deepEqual(await numbers(`${line} --key n<10`), [0, 3, 6, 9]);
  assert.deepEqual(await numbers(`${line} --reverse --max-items 3`), [297, 294, 291]);
  const raw = 'query Orders --key-condition-expression pk=:p --expression-attribute-values {":p":{"S":"k7"}}';
  assert.deepEqual(await numbers(`${raw} --consistent-read`), [7]);
});

test("count prints the number alone", async () => {
  for (const [flags, expected] of [
    ["--segments 3", "300\n"],
    ["--filter status=NEW", "100\n"],
    ["--index-name byStatus --key status=PAID", "200\n"],
    ["--max-items 42", "42\n"],
  ]) {
    assert.equal((await cli.succeeds(`count Orders ${flags}`)).stdout, expected);
  }
});

/** Follows the printed cursors to the end, and gives each run's stdout. */
async function inSlices(line) {
  const outputs = [];
  for (
    let result = await cli.run(line);
    ;
    result = await cli.run(`${line} --cursor ${cursorIn(result.stderr)}`)
  ) {
    outputs.push(result.stdout);
    if (result.code === 0) break;
    assert.equal(result.code, 3, result.stderr);
    assert.match(result.stderr, /Stopped at --max-read-units/);
  }
  assert.ok(outputs.length > 1);
  return outputs;
}

test("at a spending cap, the printed cursor continues", async () => {
  assertEachOnce((await inSlices("scan Orders --format csv --max-read-units 12")).join(""), orders, {
    isCsv: true,
  });
  assert.equal((await inSlices("count Orders --max-read-units 12")).join(""), "300\n");
  const keys = keysOf((await inSlices("scan Orders --max-read-units 8 --max-items 150")).join(""));
  assert.deepEqual([keys.length, new Set(keys).size], [150, 150]);
});

test("mistakes are named, with the next step", async () => {
  for (const [args, code, message] of [
    ["scan Missing", 1, /ResourceNotFoundException.*\nCheck the table's name/],
    ["scan", 2, /Name the table/],
    ["scna Orders", 2, /Did you mean scan/],
    ["scan Orders --segments 0", 2, /from 1 to 1000000/],
    ["scan Orders --max-time soon", 2, /such as 90s/],
    ["scan Orders --resume", 2, /needs --out/],
    ["scan Orders --cursor abc", 2, /damaged/],
    ["scan Orders --endpoint-url localhost", 2, /--endpoint-url must be/],
    ["scan Orders --filter status", 2, /--filter: expected =/],
    ["scan Orders --filter n>status", 2, /in quotes if it is text/],
    ["scan Orders --filter #s=1", 2, /define #s/],
    ["scan Orders --filter n=:0 --filter pk=a", 1, /not defined.*:0/],
    ["scan Orders --filter-expression status=pk", 1, /reserved keyword.*\n--filter/],
    ['scan Orders --filter n=:n --expression-attribute-values {":n":1}', 2, /must be DynamoDB JSON/],
    [["scan", "Orders", "--filter", ""], 2, /It is empty/],
    [["scan", "Orders", "--filter", "status = NOT PAID"], 2, /needs quotes/],
    ["query Orders", 2, /needs its partition key/],
    ["query Orders --key pk=42", 1, /unless in quotes/],
  ]) {
    assert.equal((await cli.fails(args, code, message)).stdout, "");
  }
});

test("help has examples", async () => {
  for (const command of ["", "scan ", "query ", "count "]) {
    assert.match((await cli.succeeds(`${command}--help`)).stdout, /Examples:\n {2}segscan /);
  }
  assert.match((await cli.succeeds("--version")).stdout, /^\d+\.\d+\.\d+/);
});
