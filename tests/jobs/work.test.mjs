// work(): leases, failures and budgets.
import assert from "node:assert/strict";
import { test } from "node:test";
import { SegscanError } from "segscan";
import { memoryLedger, openJob } from "segscan/jobs";
import { gate, until } from "../support/reading.mjs";
import { fakeTable, input, range, refusal, sleep, sorted } from "./fake-table.mjs";
import { aborted, freezable, startJob, wrapped } from "./support.mjs";

test("gives each item once, with its segment, and then has nothing more to give", async () => {
  const { job, seen, handler, table } = await startJob(500, { segments: 37 });
  const status = await job.work((items, { segment, attempt, signal }) => {
    assert.ok(items.every(({ n }) => n % 37 === segment) && attempt === 1 && !signal.aborted);
    handler(items);
  });
  assert.deepEqual(status, {
    name: "job",
    table: "Orders",
    done: true,
    segments: { total: 37, finished: 37, pending: 0, failed: 0 },
    ...{
      lag: 0,
      dropped: 0,
      progress: 1,
      items: 500,
      scanned: 500,
      readUnits: table.readUnits,
      failures: [],
    },
  });
  assert.deepEqual(await job.work(handler), status);
  assert.deepEqual(sorted(seen), range(500));
});

test("an empty table is done", async () => {
  const { job } = await startJob(0);
  assert.equal((await job.status()).done, false);
  assert.equal((await job.work(assert.fail)).done, true);
});

test("map changes and drops items", async () => {
  const { job, seen, handler } = await startJob(60, { segments: 3 });
  const { items } = await job
    .map(async ({ n }) => (n < 30 ? null : { n }))
    .map(({ n }) => ({ n: n - 30 }))
    .work(handler);
  assert.deepEqual([items, sorted(seen)], [30, range(30)]);
});

test("a later worker takes the job's settings, and is refused others", async () => {
  const { ledger, table } = await startJob(0, { segments: 5, readUnitsPerSecond: 100 });
  const open = (more, options) =>
    openJob(ledger, "job", { ...input, ...more }, { ...table.options, ...options });
  assert.equal((await (await open({ Limit: 3 })).status()).segments.total, 5);
  const join = { other: { TableName: "Other", get: { pk: "{pk}" } } };
  const others = [{ segments: 6 }, { readUnitsPerSecond: 200 }, { region: "eu-west-1" }, { join }];
  for (const options of others) await assert.rejects(open({}, options), { code: "Conflict" });
  for (const more of [{ IndexName: "i" }, { FilterExpression: "a = b" }, { ProjectionExpression: "a" }]) {
    await assert.rejects(open(more), { code: "Conflict", message: /another input/ });
  }
});

test("refuses what cannot work, before it records anything", async () => {
  const { options } = fakeTable(0);
  const ledger = wrapped(memoryLedger(), () => assert.fail("The ledger was called"));
  const join = { a: { TableName: "A", get: { pk: "{pk}" }, readUnitsPerSecond: 5 } };
  const wrong = [
    { leaseMs: 0 },
    { segments: 1e6 + 1 },
    { cursor: "x" },
    { onProgress() {} },
    { lease: 1 },
    { join },
  ];
  for (const more of [...wrong, { consumer: "é".repeat(65) }, { stopAfter: { pages: 1 } }]) {
    await assert.rejects(openJob(ledger, "a", input, { ...options, ...more }), { code: "InvalidInput" });
  }
  for (const args of [
    [{}, "a", input],
    [ledger, "", input],
    [ledger, "\ud800", input],
    [ledger, "a", { ...input, Select: "COUNT" }],
  ]) {
    await assert.rejects(
      openJob(...args, options),
      (error) => error instanceof SegscanError && error.code === "InvalidInput",
    );
  }
  const { job } = await startJob(0);
  await assert.rejects(job.work(), { code: "InvalidInput" });
  await assert.rejects(
    job.work(() => {}, { leaseMs: 5 }),
    { code: "InvalidInput" },
  );
});

test("renews a lease while a slow handler runs", async () => {
  const { ledger, open, seen, handler } = await startJob(5, { segments: 1, leaseMs: 400 });
  // The ledger's time passes only with renewals, so a slow machine cannot end the lease.
  let [now, swaps] = [0, 0];
  const timed = wrapped(ledger, (method, call) => {
    if (method === "swap") [now, swaps] = [now + 100, swaps + 1];
    return call();
  });
  timed.now = () => now;
  const slow = async (items) => {
    await until(() => swaps > 15);
    handler(items);
  };
  await Promise.all(range(2).map(async () => (await open({}, timed)).work(slow)));
  assert.deepEqual(seen, range(5));
});

test("a stalled worker's segment goes on from its cursor, and that worker records nothing more", async () => {
  const { ledger, open, job, seen, handler } = await startJob(30, { segments: 1 });
  const [way, stuck] = [freezable(ledger), gate()];
  const deliveries = [];
  const stalled = (await open({ leaseMs: 100 }, way)).work(async (items, delivery) => {
    handler(items);
    if (items[0].n !== 10) return;
    way.freeze();
    stuck.open(delivery);
    await aborted(delivery.signal);
  });
  const lost = await stuck;
  const status = await job.work((items, { attempt, token }) => {
    deliveries.push([attempt, token > lost.token]);
    handler(items);
  });
  await aborted(lost.signal);
  assert.equal(lost.signal.reason.code, "LeaseLost");
  way.thaw();
  assert.deepEqual([await stalled, await job.status()], [status, status]);
  assert.deepEqual([status.done, status.items], [true, 30]);
  assert.deepEqual(deliveries, [
    [2, true],
    [1, true],
    [1, true],
    [1, true],
  ]);
  assert.deepEqual(seen, [...range(15), ...range(30).slice(10)]);
});

test("workers whose clocks are hours apart lose no item and miscount none", async () => {
  const { ledger, open, seen, handler } = await startJob(200, {
    segments: 4,
    maxAttempts: 1000,
    leaseMs: 200,
  });
  const work = async (hours) => {
    const job = await open({}, { ...ledger, now: () => Date.now() + hours * 3_600_000 });
    return job.work((items) => sleep(2).then(() => handler(items)));
  };
  for (const { done, items } of await Promise.all([-3, 0, 3].map(work)))
    assert.deepEqual([done, items], [true, 200]);
  assert.deepEqual(sorted(new Set(seen)), range(200));
});

test("a ledger that denies the writes it has made doubles nothing", async () => {
  const { ledger, open, seen, handler } = await startJob(300, { segments: 20 });
  let swaps = 0;
  const denying = wrapped(ledger, async (method, call) => {
    const answer = await call();
    return method === "swap" && swaps++ % 2 === 0 ? false : answer;
  });
  const statuses = await Promise.all(range(3).map(async () => (await open({}, denying)).work(handler)));
  assert.deepEqual(
    statuses.map(({ items }) => items),
    [300, 300, 300],
  );
  assert.deepEqual(sorted(seen), range(300));
});

test("sets aside a segment whose handler keeps throwing, finishes the rest, and is not done", async () => {
  const { job, seen, handler } = await startJob(80, { segments: 4, maxAttempts: 3 });
  const attempts = [];
  const status = await job.work((items, { attempt }) => {
    if (!items.some(({ n }) => n === 42)) return handler(items);
    attempts.push(attempt);
    throw new RangeError("No 42");
  });
  assert.deepEqual(attempts, [1, 2, 3]);
  assert.deepEqual([status.done, status.segments], [false, { total: 4, finished: 3, pending: 0, failed: 1 }]);
  assert.deepEqual(status.failures, [
    { segment: 2, attempts: 3, error: { code: "RangeError", message: "No 42" } },
  ]);
  assert.equal((await job.work(assert.fail)).done, false);
  assert.deepEqual(await job.retry(), [2]);
  assert.equal((await job.work(handler)).done, true);
  assert.deepEqual(sorted(seen), range(80));
});

test("progress forgives failures, and whatever is thrown will do", async () => {
  const { job, seen, handler } = await startJob(25, { segments: 1, maxAttempts: 2, leaseMs: 30_000 });
  const thrown = [undefined, null, "\ud800", Symbol("s"), Object.create(null)];
  const status = await job.work((items, { attempt }) => {
    if (attempt === 1) throw thrown[items[0].n / 5];
    handler(items);
  });
  assert.deepEqual([status.done, seen], [true, range(25)]);
});

test("an error of map sets its segment aside", async () => {
  const { job } = await startJob(20, { segments: 2, maxAttempts: 1 });
  const { failures, items } = await job.map((item) => (item.n === 11 ? undefined : item)).work(() => {});
  assert.deepEqual(
    [failures.map(({ segment, error }) => [segment, error.code]), items],
    [[[1, "InvalidInput"]], 15],
  );
});

test("a worker that cannot read rejects and hands back, at no cost to the segments", async () => {
  let isDenied = true;
  const before = () => isDenied && refusal("UnrecognizedClientException");
  const { job, handler } = await startJob(20, { segments: 2, maxAttempts: 1 }, { before });
  for (const _ of range(3)) await assert.rejects(job.work(handler), { code: "UnrecognizedClientException" });
  assert.deepEqual(
    (await job.pending()).map(({ consumer, attempts }) => [consumer, attempts]),
    [
      [null, 0],
      [null, 0],
    ],
  );
  isDenied = false;
  assert.equal((await job.work(handler)).done, true);
});

test("a ledger's failure rejects, and loses nothing", async () => {
  const { ledger, open, seen, handler } = await startJob(100, { segments: 4 });
  let calls = 0;
  const failing = wrapped(ledger, async (_, call) => (++calls === 9 ? assert.fail("Down") : call()));
  const job = await open({}, failing);
  await assert.rejects(job.work(handler), { message: "Down" });
  assert.equal((await job.work(handler)).items, 100);
  assert.deepEqual(sorted(new Set(seen)), range(100));
});

for (const stopAfter of [{ items: 97 }, { readUnits: 51 }, { requests: 14 }, { requests: 120 }]) {
  test(`slices of ${JSON.stringify(stopAfter)} keep to it, hold nothing after, and repeat nothing`, async () => {
    const { ledger, table, open, seen, handler } = await startJob(600, { segments: 20, maxAttempts: 1 });
    let [calls, slices] = [0, 0];
    const paying = wrapped(ledger, async (_, call, args) => {
      args.at(-1).spend();
      calls++;
      return call();
    });
    const job = await open({}, paying);
    const spent = () => ({
      items: seen.length,
      readUnits: table.readUnits,
      requests: calls + table.requests.length,
    });
    for (let done = false; !done; slices++) {
      const before = spent();
      ({ done } = await job.work(handler, { stopAfter }));
      for (const [name, limit] of Object.entries(stopAfter)) {
        // A reader learns what a page costs only from the reply.
        assert.ok(spent()[name] - before[name] <= limit + (name === "readUnits" ? 2 : 0));
      }
      assert.ok((await job.pending()).every(({ consumer, attempts }) => consumer === null && attempts === 0));
    }
    assert.deepEqual(sorted(seen), range(600));
    assert.ok(slices > 1 && slices < 150, `${slices} slices`);
  });
}

test("a budget that allows no progress is refused", async () => {
  const { job } = await startJob(10);
  await assert.rejects(job.work(assert.fail, { stopAfter: { requests: 3 } }), { code: "BudgetTooSmall" });
});

test("stopAfter.ms ends a worker whose requests hang, and one that waits for others", async () => {
  const { job, open } = await startJob(10, { segments: 1 });
  const hanging = await open({ fetch: (_, { signal }) => aborted(signal).then(() => assert.fail()) });
  const statuses = await Promise.all(
    range(2).map(() => hanging.work(assert.fail, { stopAfter: { ms: 150 } })),
  );
  assert.deepEqual(
    statuses.map(({ done }) => done),
    [false, false],
  );
  assert.ok((await job.pending()).every(({ consumer }) => consumer === null));
});

test("the signal ends the call, and a batch counts unless its handler may have cut it short", async () => {
  for (const watches of [false, true]) {
    const { job, seen, handler } = await startJob(20, { segments: 1, maxAttempts: 1 });
    const control = new AbortController();
    const aborting = (items, delivery) => {
      control.abort();
      if (!watches || !delivery.signal.aborted) handler(items);
    };
    const { done, items } = await job.work(aborting, { signal: control.signal });
    assert.deepEqual([done, items], [false, watches ? 0 : 5]);
    assert.equal((await job.work(assert.fail, { signal: control.signal })).done, false);
    assert.equal((await job.work(handler)).done, true);
    assert.deepEqual(seen, range(20));
  }
});

test("records its way through pages that a filter leaves empty", async () => {
  const stuck = gate();
  const before = ({ ExclusiveStartKey }) => ExclusiveStartKey?.pk.S === "49:" && stuck;
  const { options } = fakeTable(100, { keeps: (n) => n === 99, before });
  const filtered = { ...input, FilterExpression: "a = b" };
  const job = await openJob(memoryLedger(), "a", filtered, { ...options, segments: 1, leaseMs: 200 });
  const working = job.work(() => {});
  await until(async () => (await job.status()).scanned === 50);
  stuck.open();
  const { items, scanned } = await working;
  assert.deepEqual([items, scanned], [1, 100]);
});

test("workers share one readUnitsPerSecond", async () => {
  const times = [];
  const tableOptions = { pageSize: 100, before: () => void times.push(Date.now()) };
  const { open, table, seen, handler } = await startJob(
    4000,
    { segments: 16, readUnitsPerSecond: 1000 },
    tableOptions,
  );
  await Promise.all(range(4).map(async () => (await open({ readUnitsPerSecond: undefined })).work(handler)));
  assert.deepEqual(sorted(seen), range(4000));
  const rate = (table.readUnits * 1000) / (times.at(-1) - times[0]);
  assert.ok(rate <= 1100, `${rate} units a second`);
});

test("an endpoint that ignores Segment is an error, and not the table many times over", async () => {
  const before = () => Response.json({ Items: [{ pk: { S: "a" }, n: { N: "1" } }], Count: 1 });
  const { job, seen, handler } = await startJob(0, { segments: 8 }, { before });
  await assert.rejects(job.work(handler), { code: "BadResponse", message: /same item/ });
  assert.deepEqual(seen, [1]);
});

test("a look that was overtaken by the worker's own last record does not hold it up", async () => {
  const { ledger, open, job } = await startJob(2, { segments: 2, leaseMs: 86_400_000 });
  const looked = gate();
  let lists = 0;
  const lagging = wrapped(ledger, async (method, call) => {
    const answer = await call();
    if (method !== "list" || ++lists !== 2) return answer;
    looked.open();
    await until(async () => (await job.status()).done);
    return answer;
  });
  const status = await (await open({}, lagging)).work((_, { segment }) => segment === 1 && looked);
  assert.equal(status.done, true);
});
