// export, and the other commands on what it writes and on S3.
import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { test } from "node:test";
import { describeTable } from "segscan";
import { lacks } from "../../scripts/programs.mjs";
import { startMinio } from "../support/minio.mjs";
import { numbered, startServer } from "../support/mock.mjs";
import { randomItems, startDatabase } from "../table/support.mjs";
import { workplace } from "./support.mjs";

const here = await startDatabase();
const items = randomItems(8, 60);
const from = await here.table(items);

for (const [format, location] of Object.entries({ parquet: "a.parquet", delta: "d", lance: "l" })) {
  test(`an export as ${format} verifies, and restores the same typed items`, async () => {
    const [cli, to] = [workplace(here), await here.table()];
    const { stderr } = await cli.succeeds(`export ${from} ${location} --format ${format}`);
    assert.match(stderr, /^Exported 60 items .*complete/);
    assert.match((await cli.succeeds(`verify ${from} ${location}`)).stdout, /60 items {2}lake table/);
    await cli.succeeds(`restore ${location} ${to}`);
    await here.assertHolds(to, items);
  });
}

test("a table is added to only by --mode, also from a backup", async () => {
  const cli = workplace(here);
  await cli.succeeds(`backup ${from} saved`);
  await cli.succeeds("export ./saved lake --format delta");
  await cli.fails(`export ${from} lake --format delta`, 1, /--mode append/);
  assert.match((await cli.succeeds(`export ${from} lake --format delta --mode append`)).stderr, /version 1/);
  await cli.fails("verify saved lake", 4, /second has 60 items more/);
});

test("--columns and --vectors shape the output", async () => {
  const cli = workplace(here);
  const table = await here.table(numbered(5, () => ({ v: { L: [{ N: "0.123456789012" }, { N: "1" }] } })));
  const { stderr } = await cli.succeeds(`export ${table} a.parquet --columns {"pk":"string","n":"int64"}`);
  assert.match(stderr, /5 values kept in _extra, of "v"/);
  await cli.succeeds(`export ${table} a.lance --vectors v`);
  await cli.fails(`verify a.parquet a.lance`, 4, /counts are equal/);
});

test("flags that the format or the source does not take are refused", async () => {
  const cli = workplace(here);
  await cli.fails(`export ${from} lake`, 2, /Add --format/);
  await cli.fails(`export ${from} a.parquet --run-id a`, 2, /--run-id is for --format delta or lance/);
  await cli.fails(`export ${from} a --format delta --vectors v`, 2, /--vectors is for --format lance/);
  await cli.fails(`export ${from} a --format delta --log-store-scheme s3a`, 2, /needs --log-store/);
  await cli.fails("export ./saved a.parquet --filter pk=k1", 2, /--filter applies to a table/);
  assert.deepEqual(cli.files(), []);
});

test("S3 has its own endpoint, and Delta may commit through a log store", {
  skip: lacks.conda(),
}, async (t) => {
  const minio = await startMinio();
  t.after(() => minio.stop());
  const [cli, bucket] = [workplace(here), `s3://${await minio.bucket()}`];
  const s3 = `--s3-endpoint-url ${minio.s3.endpoint}`;
  await cli.succeeds(`backup ${from} ${bucket}/saved ${s3}`);
  await cli.succeeds(`export ${from} ${bucket}/lake --format delta --log-store delta_log ${s3}`);
  assert.equal((await describeTable({ TableName: "delta_log" }, here.connection)).TableStatus, "ACTIVE");
  assert.equal(await here.scan("delta_log").count(), 1);
  await cli.succeeds(`verify ${bucket}/saved ${bucket}/lake`, { AWS_ENDPOINT_URL_S3: minio.s3.endpoint });
  const unlocked = `export ${from} ${bucket}/lake --format delta --mode overwrite ${s3}`;
  await cli.fails(unlocked, 1, /once with --switch-commits/);
  assert.match((await cli.succeeds(`${unlocked} --switch-commits`)).stderr, /version 1/);
  await cli.succeeds(`restore ${bucket}/saved FromS3 --create --run-id a --progress ${bucket}/runs ${s3}`);
  await here.assertHolds("FromS3", items);
});

test("a bucket in another region is answered with the flag that reaches it", async (t) => {
  const s3 = await startServer(t, (_, response) =>
    response.writeHead(301, { "x-amz-bucket-region": "eu-west-1" }).end(),
  );
  const line = `backup ${from} s3://far/saved --s3-endpoint-url ${s3}`;
  await workplace(here).fails(line, 1, /is in eu-west-1: set --s3-region to that\n.*--s3-endpoint-url/);
});

test("a fault in a file of lines is told alone, and one in a Parquet file is not hidden", async () => {
  const cli = workplace(here);
  writeFileSync(cli.path("lines"), '{"Item":{"pk":{"S":"a"}}}\n{"Item":{"pk":{}}}\n');
  await cli.fails("verify lines", 1, /^segscan: \S+ cannot be read at line 2: .*\n$/);
  writeFileSync(cli.path("short"), "PAR1, and then the start of a file");
  await cli.fails("verify short", 1, /As a lake table: .*cut short/);
});
