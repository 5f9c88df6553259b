// --join, against dynalite, and against a mock for faults.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { after, test } from "node:test";
import { parse } from "csv-parse/sync";
import { startEmbedded } from "../../scripts/embedded.mjs";
import { linked, pointing, user } from "../support/joined.mjs";
import { failure, startMock } from "../support/mock.mjs";
import { jsonLines } from "../support/reading.mjs";
import { assertEachOnce, workplace } from "./support.mjs";

const db = await startEmbedded();
after(() => db.close());

const orders = pointing(60, 4);
await db.createTable("Orders", orders);
await db.createTable(
  "Users",
  [0, 1, 2].map((n) => ({ pk: { S: `u${n}` }, name: { S: `Name ${n}` } })),
);
const wide = ["9007199254740992", "9007199254740993", "0.12345678901234567890123456789012345678"];
await db.createTable(
  "Wide",
  wide.map((N, at) => ({ pk: { B: Uint8Array.of(1, 2) }, sk: { N }, copy: { N }, tag: { S: `t${at}` } })),
  { key: { pk: "B", sk: "N" } },
);
const cli = workplace(db);

const join = (joins) => ["--join", typeof joins === "string" ? joins : JSON.stringify(joins)];
const scanWith = (joins, more = "") => ["scan", "Orders", ...join(joins), ...more.split(" ").filter(Boolean)];
const userOf = ({ userId }) => (userId === "u3" ? null : { pk: userId, name: `Name ${userId[1]}` });

test("scan joins, and its receipt says what was found", async () => {
  const { stdout, stderr } = await cli.succeeds(
    scanWith({ user }, "--join-cache-bytes 0 --join-concurrency 2"),
  );
  assertEachOnce(stdout, orders);
  for (const row of jsonLines(stdout)) assert.deepEqual(row.user, userOf(row));
  assert.match(stderr, /user found 45 of 60\)/);
});

test("query takes several, also from a file as Windows saves it", async () => {
  const same = { TableName: "Orders", query: { pk: "{pk}" }, join: { user } };
  writeFileSync(cli.path("same.json"), `\ufeff${JSON.stringify({ same }, null, 2).replaceAll("\n", "\r\n")}`);
  const { stdout } = await cli.succeeds([
    "query",
    "Orders",
    "--key",
    "pk=k1",
    ...join({ user }),
    ...join("file://same.json"),
  ]);
  const row = { pk: "k1", n: 1, userId: "u1", user: { pk: "u1", name: "Name 1" } };
  assert.deepEqual(jsonLines(stdout), [{ ...row, same: [row] }]);
});

test("numbers keep every digit, and DynamoDB JSON is read as such", async () => {
  const read = (fields) => `{"TableName":"Wide","ProjectionExpression":"tag",${fields}}`;
  const pk = '"pk":{"B":"AQI="}';
  const filtered = (value) =>
    read(
      `"query":{${pk}},"Limit":1.0,"FilterExpression":"#c = :v","ExpressionAttributeNames":{"#c":"copy"},"ExpressionAttributeValues":{":v":${value}}`,
    );
  const joins = [
    read(`"get":{${pk},"sk":${wide[1]}}`),
    read(`"get":{${pk},"sk":${wide[2]}}`),
    read(`"query":{${pk},"sk":{"between":[${wide[1]},{"N":"${wide[1]}"}]}}`),
    filtered(wide[1]),
    filtered(`{"N":"${wide[0]}"}`),
  ];
  const flags = joins.flatMap((text, at) => join(`{"j\\"${at}":${text}}`));
  const [row] = jsonLines((await cli.succeeds(["query", "Orders", "--key", "pk=k1", ...flags])).stdout);
  assert.deepEqual(
    joins.map((_, at) => row[`j"${at}`]),
    [{ tag: "t1" }, { tag: "t2" }, [{ tag: "t1" }], [{ tag: "t1" }], [{ tag: "t0" }]],
  );
  await cli.fails(scanWith(`{"it":${read(`"get":{${pk},"sk":1e-400}`)}}`), 2, /--join: it\.get\.sk must/);
});

test("a CSV has a column for each join, whatever --attributes names", async () => {
  for (const [more, columns] of [
    ["", "n,pk,user,userId,_extra"],
    ["--attributes userId,pk", "userId,pk,user"],
    ["--attributes user,userId", "user,userId"],
  ]) {
    const { stdout } = await cli.succeeds(scanWith({ user }, `--format csv ${more}`));
    const rows = parse(stdout, { columns: true });
    assert.deepEqual([Object.keys(rows[0]).join(), rows.length], [columns, 60]);
    for (const row of rows) assert.deepEqual(JSON.parse(row.user || "null"), userOf(row));
  }
  await cli.fails(scanWith({ user }, "--attributes userId,user.name"), 2, /"user".*ProjectionExpression/);
});

test("--attributes without a join's key is refused, and does not give nulls", async () => {
  const args = scanWith({ user: { ...user, onMissingKey: "null" } }, "--attributes pk");
  await cli.fails(args, 2, /--join: user needs userId: add it to --attributes/);
});

test("--resume goes on after caps and a failed join, with the same joins only", async (t) => {
  let isDenied = false;
  const answer = linked(pointing(60));
  const mock = await startMock(t, (request) =>
    isDenied && request.operation === "BatchGetItem" ? failure("AccessDeniedException") : answer(request),
  );
  const cli = workplace(mock);
  const args = (joins, more = "") => scanWith(joins, `--segments 2 --out o.csv.gz --resume ${more}`);
  await cli.fails(args({ user }, "--max-read-units 8"), 3, /--resume/);
  await cli.fails(args({ other: user }), 1, /join/);
  isDenied = true;
  await cli.fails(args({ user }), 1, /Join "user".*\nAllow dynamodb:BatchGetItem/);
  isDenied = false;
  assert.match((await cli.succeeds(args({ user }))).stderr, /resumed.*user found 60 of 60/);
  assertEachOnce(cli.text("o.csv.gz"), orders, { isCsv: true });
  for (const row of parse(cli.text("o.csv.gz"), { columns: true }))
    assert.equal(JSON.parse(row.user).of, row.userId);
});

test("--dry-run checks the joins, reads nothing, and says that it leaves them out", async (t) => {
  const mock = await startMock(t, () => ({ Table: { ItemCount: 10, TableSizeBytes: 1e6 } }));
  const cli = workplace(mock);
  assert.match(
    (await cli.succeeds(scanWith({ user }, "--dry-run"))).stdout,
    /^Left out: +the joins \(user\)/m,
  );
  await cli.fails(scanWith({ user: { ...user, get: { pk: "{" } } }, "--dry-run"), 2, /malformed template/);
  assert.deepEqual(
    mock.requests.map((request) => request.operation),
    ["DescribeTable"],
  );
});

test("errors and next steps are in the command line's words", async () => {
  for (const [args, code, message] of [
    [scanWith("{user}"), 2, /--join.*not JSON/],
    [scanWith("file://absent.json"), 2, /--join.*cannot be read/],
    [scanWith(user), 2, /under its name/],
    [[...scanWith({ user }), ...join({ user })], 2, /also named "user"/],
    [scanWith({ user: { ...user, readUnitsPerSecond: 0 } }), 2, /--join: user\.readUnitsPerSecond must/],
    [scanWith({ user: { ...user, get: { pk: { N: 1 } } } }), 2, /--join: pk must be DynamoDB JSON/],
    [scanWith({ user: { ...user, get: { pk: "{absent}" } } }), 1, /\{absent\}.*add "onMissingKey":"null"/],
    [scanWith({ n: user }), 1, /Join "n".*already has/],
    [scanWith({ user }, "--max-joined-bytes 10"), 1, /passes --max-joined-bytes.*that flag/],
    [scanWith({ user: { ...user, TableName: "Absent" } }), 1, /Check that join's TableName/],
    [scanWith({ user: { ...user, get: { pk: "{n}" } } }), 1, /Check that join's key names and types/],
    [scanWith({ user: { ...user, ProjectionExpression: "name" } }), 1, /"ExpressionAttributeNames"/],
  ]) {
    const { stderr } = await cli.fails(args, code, message);
    assert.doesNotMatch(stderr, /options\./);
  }
});
