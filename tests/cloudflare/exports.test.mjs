// Exports that drive themselves to their end, whatever happens to their alarms.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { scan } from "segscan";
import { readBackup } from "segscan/backup";
import { readLake } from "segscan/lake";
import { startEmbedded } from "../../scripts/embedded.mjs";
import { sampleOrders } from "../../scripts/samples.mjs";
import { partsIn, startPeer } from "../lake/delta/support.mjs";
import { failure, numbered, startMock, table } from "../support/mock.mjs";
import { until } from "../support/reading.mjs";
import { keysOf } from "../worker/support.mjs";
import { pause, startExporter } from "./support.mjs";

const orders = sampleOrders(1200);
const [dynamo, peer] = await Promise.all([startEmbedded(), startPeer()]);
after(() => Promise.all([dynamo.close(), peer.stop()]));
await dynamo.createTable("Orders", orders);

const SHORT_SLICES = { SEGSCAN_MAX_REQUESTS: 50, SEGSCAN_EXPORT_SLICE_SECONDS: 5 };

async function assertEachOnce(worker, name, items) {
  const path = join(await worker.download(), "exports", name);
  const [version, files, keys] = await peer.run(
    `table = DeltaTable(path)
result = [table.version(), len(table.file_uris()), table.to_pyarrow_table(columns=["pk"])["pk"].to_pylist()]`,
    { path },
  );
  assert.deepEqual(keys.sort(), keysOf(items));
  assert.deepEqual([version, files], [0, partsIn(path).length]);
}

/** Without a request to the exporter, which might wake it. */
const untilCommitted = (worker) =>
  until(async () => (await worker.keys()).some((key) => key.includes("_delta_log/0")), pause);

test("an export goes on by itself across a restart, within 50 requests and six connections an alarm", async (t) => {
  let [pages, isHeld] = [0, true];
  const database = await startMock(t, async ({ input, headers }) => {
    if (input.Segment !== undefined && ++pages > 90 && isHeld) return undefined;
    const body = JSON.stringify(input);
    const reply = await fetch(dynamo.connection.endpoint, { method: "POST", headers, body });
    return { status: reply.status, body: await reply.text() };
  });
  const first = await startExporter(t, database.connection, SHORT_SLICES);
  assert.equal((await first.ask("POST", "/exports/monday?table=Orders&Limit=8")).status, 202);
  await until(() => pages > 90);
  const midway = await first.status("monday");
  assert.deepEqual([midway.state, midway.done, midway.receipt], ["running", false, undefined]);
  assert.ok(midway.items > 0 && midway.items < orders.length && midway.lag > 0);
  const alarms = await first.alarms();
  await first.stop();

  isHeld = false;
  const second = await startExporter(t, database.connection, { ...SHORT_SLICES, disk: first.disk });
  await untilCommitted(second);
  const { state, done, items, progress, receipt } = await second.ending("monday");
  assert.deepEqual([state, done, items, progress, receipt.items], ["done", true, 1200, 1, 1200]);
  await assertEachOnce(second, "monday", orders);
  alarms.push(...(await second.alarms()));
  assert.ok(alarms.length > 4);
  for (const { requests, connections } of alarms) assert.ok(requests <= 50 && connections <= 6);
});

test("alarms that are killed just after a file and just after the commit strand nothing and double nothing", async (t) => {
  const worker = await startExporter(t, dynamo.connection, {
    ...SHORT_SLICES,
    KILL_AFTER_PUTS: [".parquet", "_delta_log/0"],
  });
  await worker.ask("POST", "/exports/killed?table=Orders&Limit=20");
  await untilCommitted(worker);
  assert.equal((await worker.ending("killed")).state, "done");
  assert.equal((await worker.alarms()).filter(({ wasKilled }) => wasKilled).length, 2);
  await assertEachOnce(worker, "killed", orders);
});

test("full pages are read four at a time, in a part of the isolate's memory", async (t) => {
  const items = numbered(6400, (n) => ({
    text: { S: Buffer.from(crypto.getRandomValues(new Uint8Array(7500))).toString("base64") + n },
  }));
  const database = await startMock(t, table(items, 100));
  const worker = await startExporter(t, database.connection);
  await worker.ask("POST", "/exports/large?table=Orders");
  assert.equal((await worker.ending("large")).items, items.length);
  await assertEachOnce(worker, "large", items);
  const alarms = await worker.alarms();
  assert.ok(alarms.some(({ connections, wasmBytes }) => connections >= 4 && wasmBytes > 0));
  for (const { connections, wasmBytes = 0 } of alarms)
    assert.ok(connections <= 6 && wasmBytes < 96 * 2 ** 20);
});

test("a passing failure is retried, and a lasting one waits for another POST", async (t) => {
  const items = numbered(300);
  let refusal = "ExpiredTokenException";
  const database = await startMock(t, (request) =>
    refusal && request.input.ExclusiveStartKey
      ? failure(refusal, 400, "arn:aws:iam::123456789012")
      : table(items)(request),
  );
  const worker = await startExporter(t, database.connection);
  await worker.ask("POST", "/exports/a?table=Orders");
  await until(async () => (await worker.status("a")).error, pause);
  const { state, error } = await worker.status("a");
  assert.deepEqual([state, error.code], ["running", refusal]);

  refusal = "AccessDeniedException";
  const failed = await worker.ending("a");
  assert.deepEqual([failed.state, failed.done, failed.error.code], ["failed", false, refusal]);
  assert.doesNotMatch(JSON.stringify(failed), /123456789012/);

  refusal = undefined;
  assert.equal((await worker.ask("POST", "/exports/a?table=Orders")).status, 202);
  const ended = await worker.ending("a");
  assert.deepEqual([ended.state, ended.error], ["done", undefined]);
  await assertEachOnce(worker, "a", items);
});

test("exports of each format take turns, under the configured prefix", async (t) => {
  const worker = await startExporter(t, dynamo.connection, { SEGSCAN_EXPORT_PREFIX: "lake/day=1/" });
  const filter = { FilterExpression: "city = :c", ExpressionAttributeValues: { ":c": orders[0].city.S } };
  const filtered = new URLSearchParams({
    ...filter,
    ExpressionAttributeValues: JSON.stringify(filter.ExpressionAttributeValues),
  });
  for (const format of ["delta", "lance", "backup"]) {
    await worker.ask("POST", `/exports/${format}?table=Orders&format=${format}&${filtered}`);
  }
  const wanted = await scan({ TableName: "Orders", ...filter }, dynamo.connection).checksum();
  assert.ok(wanted.items > 0 && wanted.items < orders.length);
  for (const [format, read] of Object.entries({ delta: readLake, lance: readLake, backup: readBackup })) {
    const { state, prefix } = await worker.ending(format);
    assert.deepEqual([state, prefix], ["done", `lake/day=1/${format}`]);
    assert.deepEqual(await read(join(await worker.download(), prefix)).checksum(), wanted);
  }
  assert.deepEqual(readdirSync(await worker.download()), ["lake"]);
});
