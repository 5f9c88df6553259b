// What operators see and do.
import assert from "node:assert/strict";
import { test } from "node:test";
import { findJob } from "segscan/jobs";
import { gate, until } from "../support/reading.mjs";
import { range, sorted } from "./fake-table.mjs";
import { aborted, startJob } from "./support.mjs";

/** A worker that finishes one batch of each of its segments, and then hangs until their signals abort. */
async function stuckWorker({ job, handler }, consumer, concurrency) {
  const [signals, control] = [new Map(), new AbortController()];
  const hang = (items, { segment, signal }) => {
    if (items[0].n === segment) return handler(items);
    signals.set(segment, signal);
    return aborted(signal);
  };
  const working = job.work(hang, { consumer, concurrency, signal: control.signal });
  await until(() => signals.size === concurrency);
  const stop = () => {
    control.abort();
    return working;
  };
  return { signals, working, stop };
}

test("shows progress, lag, and who holds what for how long", async () => {
  const started = await startJob(100, { segments: 10, leaseMs: 600_000 });
  const workers = [await stuckWorker(started, "a", 2), await stuckWorker(started, "b", 1)];
  const job = await findJob({ ...started.ledger, now: () => Date.now() + 100_000 }, "job");
  const { segments, lag, items } = await job.status();
  assert.deepEqual([segments, lag, items], [{ total: 10, finished: 0, pending: 3, failed: 0 }, 7, 15]);
  const pending = async (filter) =>
    (await job.pending(filter)).map((entry) => [entry.segment, entry.consumer]);
  assert.deepEqual(await pending({ minIdleMs: 100_000 }), [
    [0, "a"],
    [1, "a"],
    [2, "b"],
  ]);
  assert.deepEqual(await pending({ consumer: "b" }), [[2, "b"]]);
  assert.deepEqual(await pending({ segments: [1, 9] }), [[1, "a"]]);
  assert.deepEqual(await pending({ minIdleMs: 500_000 }), []);
  const consumers = await job.consumers();
  assert.deepEqual(
    consumers.map(({ name, pending }) => [name, pending]),
    [
      ["a", 2],
      ["b", 1],
    ],
  );
  assert.ok(consumers.every(({ idleMs, inactiveMs }) => idleMs >= 100_000 && inactiveMs >= idleMs));
  for (const worker of workers) await worker.stop();
  assert.deepEqual(await pending({ minIdleMs: 500_000 }), [
    [0, null],
    [1, null],
    [2, null],
  ]);
});

test("claim fences a worker, and keeps its segments for another", async () => {
  const started = await startJob(20, { segments: 2, leaseMs: 600_000 });
  const { job, handler, seen } = started;
  const worker = await stuckWorker(started, "a", 2);
  assert.deepEqual(await job.claim("b", { minIdleMs: 500_000 }), []);
  assert.deepEqual(await job.claim("b", { consumer: "a" }), [0, 1]);
  await worker.stop();
  assert.equal((await job.work(assert.fail, { consumer: "c", stopAfter: { ms: 50 } })).items, 10);
  assert.deepEqual(
    (await job.pending()).map(({ consumer }) => consumer),
    ["b", "b"],
  );
  assert.equal((await job.work(handler, { consumer: "b" })).done, true);
  assert.deepEqual(sorted(seen), range(20));
});

test("removing a consumer hands back its segments", async () => {
  const started = await startJob(20, { segments: 2, leaseMs: 600_000 });
  const { job, handler, seen } = started;
  const worker = await stuckWorker(started, "a", 2);
  assert.deepEqual([await job.removeConsumer("nobody"), await job.removeConsumer("a")], [[], [0, 1]]);
  assert.deepEqual([await job.consumers(), (await job.status()).done], [[], false]);
  assert.equal((await job.work(handler)).done, true);
  await worker.stop();
  assert.deepEqual(sorted(seen), range(20));
});

test("a job with a dropped segment is not done until that is retried", async () => {
  const started = await startJob(400, { segments: 40, leaseMs: 300 });
  const { job, handler, seen } = started;
  const worker = await stuckWorker(started, "a", 1);
  const [[held, signal]] = worker.signals;
  const dropped = sorted([held, 39]);
  assert.deepEqual(await job.drop(dropped), dropped);
  await aborted(signal);
  await worker.stop();
  const { done, segments, ...status } = await job.work(handler);
  assert.deepEqual([done, segments.finished, segments.failed, status.dropped], [false, 38, 2, 2]);
  assert.deepEqual([await job.drop([5]), await job.retry([5]), await job.retry()], [[], [], dropped]);
  assert.equal((await job.work(handler)).done, true);
  assert.deepEqual(sorted(new Set(seen)), range(400));
});

test("rewind delivers some segments again, or all", async () => {
  const { job, handler, seen } = await startJob(100, { segments: 20 });
  assert.deepEqual(await job.rewind(), []);
  await job.work(handler);
  assert.deepEqual(await job.rewind([3, 19]), [3, 19]);
  assert.deepEqual([(await job.status()).done, (await job.status()).items], [false, 90]);
  seen.length = 0;
  assert.equal((await job.work(handler)).items, 100);
  assert.deepEqual(
    sorted(seen),
    range(100).filter((n) => [3, 19].includes(n % 20)),
  );
  assert.deepEqual(await job.rewind(), range(20));
  assert.equal((await job.status()).lag, 20);
  seen.length = 0;
  assert.equal((await job.work(handler)).done, true);
  assert.deepEqual(sorted(seen), range(100));
});

test("a running worker goes back to what was rewound behind it", async () => {
  const { job, handler, seen } = await startJob(40, { segments: 40 });
  let first;
  const status = await job.work(
    async (items, { segment }) => {
      handler(items);
      first ??= segment;
      if (seen.length === 40) await job.rewind([first]);
    },
    { concurrency: 1 },
  );
  assert.deepEqual([status.done, sorted(seen)], [true, sorted([...range(40), first])]);
});

test("deleting a job stops its workers, and frees its name", async () => {
  const { job, ledger, open, handler } = await startJob(100, { segments: 2 });
  const [busy, deleted] = [gate(), gate()];
  const working = job.work(() => {
    busy.open();
    return deleted;
  });
  await busy;
  await (await findJob(ledger, "job")).delete();
  const again = await open({ segments: 3 });
  deleted.open();
  await assert.rejects(working, { code: "NotFound" });
  await assert.rejects(job.status(), { code: "NotFound" });
  await job.delete();
  assert.equal((await again.work(handler)).items, 100);
});

test("refuses segments that the job lacks, and a drop of none in particular", async () => {
  const { job } = await startJob(0, { segments: 2 });
  const calls = [
    job.drop(),
    job.drop([2]),
    job.retry([0.5]),
    job.rewind(1),
    job.claim(""),
    job.pending({ idle: 1 }),
  ];
  for (const { reason } of await Promise.allSettled(calls)) assert.equal(reason?.code, "InvalidInput");
});
