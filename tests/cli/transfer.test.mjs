// backup, restore, copy and verify.
import assert from "node:assert/strict";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { describeTable } from "segscan";
import { numbered } from "../support/mock.mjs";
import { until } from "../support/reading.mjs";
import { randomItems, startDatabase } from "../table/support.mjs";
import { workplace } from "./support.mjs";

const [here, there] = [await startDatabase(), await startDatabase()];
const items = randomItems(7, 120);
const from = await here.table(items);
const toThere = `--to-endpoint-url ${there.connection.endpoint}`;

test("a backup restores into a new table, and all three verify", async () => {
  const [cli, to] = [workplace(here), here.name()];
  assert.match(
    (await cli.succeeds(`backup ${from} saved`)).stderr,
    /^Backed up 120 items from Table1 to saved .*complete/,
  );
  await cli.fails(`restore saved ${to}`, 1, /no table .* add --create/);
  assert.match(
    (await cli.succeeds(`restore saved ${to} --create`)).stderr,
    /^Restored 120 items .*write units, table created/,
  );
  await here.assertHolds(to, items);
  const { stdout } = await cli.succeeds(`verify ${from} saved`);
  assert.match(stdout, /^([\da-f]{16}) {2}120 items {2}table Table1\n\1 {2}120 items {2}backup saved\n$/);
  await cli.succeeds(`verify ./saved ${to}`);
  assert.equal((await cli.succeeds("verify saved")).stdout, `${stdout.split("\n")[1]}\n`);
  await cli.fails(`verify ${from}`, 2, /Only a location is checked alone/);
  await cli.fails(`restore saved ${to}`, 1, /holds items.*add --allow-non-empty/);
  assert.equal((await cli.succeeds(`restore saved ${to} --allow-non-empty --quiet`)).stderr, "");
});

test("verify exits with 4 on another count, and on one other value", async () => {
  const cli = workplace(here);
  const fewer = await here.table(items.slice(1));
  await cli.fails(`verify ${from} ${fewer}`, 4, /the first has 1 item more/);
  await cli.succeeds(["verify", from, fewer, "--filter", "pk <> k0"]);
  const changed = await here.table(items.with(5, { ...items[5], extra: { NULL: true } }));
  await cli.fails(`verify ${from} ${changed}`, 4, /counts are equal, but some items are not/);
  assert.equal((await cli.fails(`verify ${from} Missing`, 1, /ResourceNotFound/)).stdout, "");
});

test("verify does not take a folder for the table of its name", async () => {
  const cli = workplace(here);
  await cli.succeeds(`backup ${from} ${from} --filter pk=k1`);
  await cli.fails(`verify ${from} ${from}`, 2, /Write table:Table1/);
  await cli.fails(`verify table:${from} ${from}`, 4, /119 items more/);
  await cli.fails(`verify ./${from} ./${from} --filter pk=k1`, 2, /--filter applies to a table/);
});

test("copy and verify reach the second table by its own flags", async () => {
  const cli = workplace(here);
  await cli.fails(`copy ${from} ${from} --allow-non-empty`, 2, /being read.*add --allow-same-table/);
  await cli.fails(`copy ${from} ${from} ${toThere} --create --attributes pk`, 2, /add --allow-altered/);
  await cli.succeeds(`copy ${from} ${from} ${toThere} --create`);
  await there.assertHolds(from, items);
  await there.table([], undefined, "OnlyThere");
  await cli.fails(`verify ${from} OnlyThere ${toThere}`, 4, /120 items more/);
});

test("--to-profile gives the second table its own keys, region and endpoint", async () => {
  const cli = workplace(here, { AWS_ENDPOINT_URL: "", AWS_REGION: "", AWS_CONFIG_FILE: "config" });
  const profile = (name, { endpoint }) =>
    `[profile ${name}]\nregion=eu-west-1\nendpoint_url=${endpoint}\naws_access_key_id=${name}\naws_secret_access_key=testtest\n`;
  writeFileSync(cli.path("config"), profile("here", here.connection) + profile("there", there.connection));
  await cli.succeeds(`copy ${from} ByProfile --profile here --to-profile there --create`);
  await there.assertHolds("ByProfile", items);
});

test("a file of typed lines restores, into a table of a given definition", async () => {
  const [cli, to] = [workplace(here), here.name()];
  await cli.succeeds(`scan ${from} --format typed --out items.json.gz`);
  await cli.fails(`restore items.json.gz ${to} --create`, 2, /Add --definition/);
  writeFileSync(
    cli.path("table.json"),
    JSON.stringify({ Table: await describeTable({ TableName: from }, here.connection) }),
  );
  await cli.succeeds(`restore items.json.gz ${to} --definition file://table.json`);
  await here.assertHolds(to, items);
});

test("a damaged data file fails a restore and a verify by name", async () => {
  const [cli, to] = [workplace(here), await here.table()];
  await cli.succeeds(`backup ${from} saved`);
  const file = readdirSync(cli.path("saved"), { recursive: true }).find((name) => name.endsWith(".json.gz"));
  const bytes = readFileSync(cli.path(`saved/${file}`));
  // The time in gzip's header, which only the MD5 covers.
  bytes[4] ^= 1;
  writeFileSync(cli.path(`saved/${file}`), bytes);
  await cli.fails(`restore saved ${to}`, 1, new RegExp(`${file} is damaged`));
  await here.assertHolds(to, []);
  for (const line of [`verify ${from} saved`, "verify saved"])
    await cli.fails(line, 1, new RegExp(`${file} is damaged`));
});

test("a capped run exits with 3, and the same line finishes it", async () => {
  const [cli, to] = [workplace(here), here.name()];
  for (const command of [`backup ${from} saved`, `copy ${from} ${to} --create`]) {
    const line = `${command} --segments 1 --page-size 10 --max-read-units 4`;
    await cli.fails(line, 2, /--max-read-units needs --run-id/);
    let result = await cli.fails(
      `${line} --run-id a`,
      3,
      /Stopped at --max-read-units.*\nTo continue, run the same command/,
    );
    for (let runs = 0; result.code === 3 && runs < 20; runs++) result = await cli.run(`${line} --run-id a`);
    assert.match(result.stderr, / 120 items .*complete/);
    assert.match((await cli.succeeds(`${line} --run-id a`)).stderr, /120 items .*nothing is left to read/);
  }
  await cli.succeeds(`verify saved ${to}`);
  await here.assertHolds(to, items);
});

test("a copy that is interrupted or killed continues over its own items", async () => {
  const many = await here.table(numbered(300));
  for (const signal of ["SIGINT", "SIGKILL"]) {
    const [cli, to] = [workplace(here), await here.table()];
    const line = `copy ${many} ${to} --run-id a --progress runs`;
    let written = 0;
    const watch = setInterval(async () => (written = await here.scan(to, { segments: 1 }).count()), 50);
    const { child, ended } = cli.start(`${line} --wcu 4`);
    await until(() => written > 0).finally(() => clearInterval(watch));
    child.kill(signal);
    const { code, stderr } = await ended;
    if (signal === "SIGINT") assert.deepEqual([code, /same command again/.test(stderr)], [130, true], stderr);
    await cli.succeeds(line);
    await here.assertHolds(to, numbered(300));
  }
});

test("arguments in the wrong order, or without their use, are refused", async () => {
  const cli = workplace(here);
  await cli.fails(`restore ${from} ./saved`, 2, /table to write into comes second/);
  await cli.fails(`backup ./saved ${from}`, 2, /a table's name belongs here/);
  await cli.fails(`copy ${from} Other --progress runs`, 2, /--progress needs --run-id/);
  await cli.fails(`restore ./nothing ${from}`, 1, /nothing/);
  assert.match((await cli.succeeds(`backup ${from} saved --dry-run`)).stdout, /^Table: +Table1/);
  assert.deepEqual(cli.files(), []);
});

test("a scan loads neither backups nor lake tables", async () => {
  const cli = workplace(here);
  const hook =
    "export const resolve = (name, context, next) => /^segscan\\/(backup|lake)/.test(name) ? Promise.reject(new Error('Loaded ' + name)) : next(name, context)";
  writeFileSync(cli.path("hook.mjs"), hook);
  writeFileSync(
    cli.path("register.mjs"),
    'import { register } from "node:module"; register("./hook.mjs", import.meta.url);',
  );
  const env = { NODE_OPTIONS: "--import ./register.mjs" };
  await cli.succeeds(`scan ${from}`, env);
  await cli.fails(`backup ${from} saved`, 1, /Loaded segscan\/backup/, env);
});

test("on a terminal, a restore and a verify draw a bar and clear it", async () => {
  const [cli, to] = [workplace(here), await here.table()];
  await cli.succeeds(`backup ${from} saved`);
  for (const line of [`restore saved ${to}`, `verify saved ${to}`]) {
    const { code, stdout } = await cli.terminal(`"$SEGSCAN" ${line}`).ended;
    assert.equal(code, 0, stdout);
    const screens = stdout.split("\r\x1b[K");
    assert.match(screens[1], /^\d+ items {2}[\d.]+ MB\/s/);
    assert.match(screens.at(-1), /^(Restored|[\da-f]{16} ) 120 items/);
  }
});
