import assert from "node:assert/strict";
import { after, test } from "node:test";
import { scan } from "segscan";
import { readBackup } from "segscan/backup";
import { dynamoLedger, openJob } from "segscan/jobs";
import { readLake } from "segscan/lake";
import { startEmbedded } from "../../scripts/embedded.mjs";
import { lacks } from "../../scripts/programs.mjs";
import { sampleOrders } from "../../scripts/samples.mjs";
import { aborted } from "../jobs/support.mjs";
import { startMinio } from "../support/minio.mjs";
import { gate } from "../support/reading.mjs";
import { workplace } from "./support.mjs";

const dynamo = await startEmbedded();
after(() => dynamo.close());
await dynamo.createTable("Orders", sampleOrders(300));
const checksumOf = (TableName) => scan({ TableName }, dynamo.connection).checksum();
const wanted = await checksumOf("Orders");
const ledger = dynamoLedger({ TableName: "segscan-jobs", ...dynamo.connection });
const open = (name, options) =>
  openJob(ledger, name, { TableName: "Orders" }, { ...dynamo.connection, ...options });

test("several commands share an export, a backup or a copy", async () => {
  const cli = workplace(dynamo);
  for (const [line, read] of [
    ["export delta Orders out --format delta", () => readLake(cli.path("out")).checksum()],
    ["export lance Orders out.lance", () => readLake(cli.path("out.lance")).checksum()],
    ["backup backup Orders saved", () => readBackup(cli.path("saved")).checksum()],
    ["copy copy Orders Orders2 --create", () => checksumOf("Orders2")],
  ]) {
    const work = () =>
      cli.succeeds(`job ${line} --ledger Shared --segments 8 --page-size 20 --concurrency 1`);
    for (const { stderr } of await Promise.all([work(), work()]))
      assert.match(stderr, /300 items .*\(complete\)/);
    assert.deepEqual(await read(), wanted);
  }
  await cli.fails("job backup delta Orders elsewhere --ledger Shared", 1, /another writer/);
  await cli.fails("job rewind delta --all --ledger Shared", 2, /cannot be rewound/);
  await cli.fails("job status delta", 1, /no job "delta".*--ledger/s);
  await cli.fails("job export a Orders a.parquet", 2, /--format delta or lance/);
  await cli.fails("job backup a Orders a --run-id a", 2, /unknown option/);
  await cli.fails("job backup a Orders a --lease 1ms", 2, /--lease, in ms, must be .* from 10/);
});

test("a job with a cap or a dropped segment is not reported as complete", async () => {
  const cli = workplace(dynamo);
  const work = "job export capped Orders out --format delta --segments 4 --page-size 10 --concurrency 1";
  const status = async (code) => {
    const result = await cli.run("job status capped");
    assert.equal(result.code, code, result.stderr);
    return result.stdout;
  };
  await cli.fails(`${work} --max-read-units 2`, 3, /Stopped at.*run the same command again/s);
  assert.match(await status(3), /State +unfinished\n.*Lag +3 not delivered/s);
  await cli.fails("job delete capped", 1, /not complete.*--force/);

  assert.match((await cli.succeeds("job drop capped 2-3")).stdout, /^Dropped 2 segments: 2,3\n/);
  await cli.fails(work, 1, /Nothing is committed.*segscan job retry/);
  assert.match(await status(1), /State +failed.*50%, 2 of 4 segments.*2, 2 of them dropped/s);

  assert.equal((await cli.succeeds("job retry capped --json")).stdout, "[2,3]\n");
  await cli.succeeds(work);
  assert.match(await status(0), /State +complete.*100%.*300 items/s);
  assert.deepEqual(await readLake(cli.path("out")).checksum(), wanted);
  await cli.succeeds("job delete capped");
  await cli.fails("job status capped", 1, /no job/);
});

test("an operator sees and moves what workers hold", async () => {
  const cli = workplace(dynamo);
  const json = async (line) => JSON.parse((await cli.succeeds(`job ${line} --json`)).stdout);
  const job = await open("held", { segments: 2, leaseMs: 600_000 });
  const [stopper, holding, held] = [new AbortController(), gate(), new Set()];
  const hold = (_, { segment, signal }) => {
    if (held.add(segment).size === 2) holding.open();
    return aborted(signal);
  };
  const working = job.work(hold, { consumer: "slow\x1b[2J", signal: stopper.signal });
  await holding;
  try {
    assert.match(
      (await cli.succeeds("job pending held")).stdout,
      /^SEGMENT +CONSUMER.*\n0 +slow \[2J .*\n1 /,
    );
    assert.match((await cli.succeeds("job consumers held")).stdout, /\nslow \[2J +2 /);
    assert.deepEqual(await json("claim held fast --min-idle 1h"), []);
    assert.deepEqual(await json("claim held fast 1"), [1]);
    assert.deepEqual(
      (await json("pending held --consumer fast")).map(({ segment }) => segment),
      [1],
    );
    assert.deepEqual(await json("remove-consumer held fast"), [1]);
  } finally {
    stopper.abort();
    await working;
  }
  assert.equal((await job.work(() => {})).done, true);
  await cli.fails("job rewind held", 2, /segments or --all/);
  for (const segments of ["2", "1-0", "x", "0,", "0-99999999"])
    await cli.fails(`job rewind held ${segments}`, 2, /segment/);
  assert.deepEqual(await json("rewind held 0"), [0]);
  assert.equal((await job.status()).done, false);
  await cli.succeeds("job delete held --force");
  await assert.rejects(job.status(), { code: "NotFound" });
});

test("status names the error of a failed segment", async () => {
  const job = await open("failing", { segments: 1, maxAttempts: 1 });
  await job.work(() => Promise.reject(new RangeError("No such city")));
  const { code, stdout } = await workplace(dynamo).run("job status failing");
  assert.equal(code, 1);
  assert.match(stdout, /segment 0, after 1 attempt: RangeError: No such city/);
});

test("a job's export commits once through a log store", { skip: lacks.conda() }, async (t) => {
  const minio = await startMinio();
  t.after(() => minio.stop());
  const [cli, bucket] = [workplace(dynamo), await minio.bucket()];
  const lake = `s3://${bucket}/lake`;
  const output = `Orders ${lake} --format delta --segments 8 --s3-endpoint-url ${minio.s3.endpoint}`;
  const work = () =>
    cli.succeeds(`job export locked ${output} --concurrency 1 --log-store Log --log-store-scheme s3a`);
  await Promise.all([work(), work()]);
  const entries = await scan({ TableName: "Log" }, dynamo.connection).toArray();
  assert.deepEqual(
    entries.map(({ tablePath, fileName, complete }) => [tablePath, fileName, complete]),
    [[`s3a://${bucket}/lake`, "00000000000000000000.json", "true"]],
  );
  await cli.fails(
    `job export unlocked ${output} --mode append`,
    1,
    /log store Log.*no --log-store.*--switch-commits/,
  );
  assert.deepEqual(await readLake(lake, { s3: minio.s3 }).checksum(), wanted);
});
