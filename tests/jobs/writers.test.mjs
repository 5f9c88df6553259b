// Writers with a job as their source. The backup stands for all where only the job's part is tested.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { after, test } from "node:test";
import { scan } from "segscan";
import { readBackup, writeBackup, writeTable } from "segscan/backup";
import { memoryLedger, openJob } from "segscan/jobs";
import { startEmbedded } from "../../scripts/embedded.mjs";
import { scratch } from "../support/packed.mjs";
import { gate } from "../support/reading.mjs";
import { input, range, sorted } from "./fake-table.mjs";
import { freezable, startJob, wrapped } from "./support.mjs";

const dynamo = await startEmbedded();
after(async () => {
  await dynamo.close();
});
const numbersIn = async (reader) => sorted((await reader.toArray()).map(({ n }) => n));
const dataFiles = (dir) => readdirSync(dir, { recursive: true }).filter((file) => file.includes("/data/"));

test("workers write one backup in few files, and each gets the receipt, also one that comes after", async () => {
  const [{ open, job }, dir] = [await startJob(600, { segments: 48 }), scratch()];
  const receipts = await Promise.all(range(3).map(async () => writeBackup(await open(), dir)));
  receipts.push(await writeBackup(job, dir));
  for (const receipt of receipts) assert.deepEqual(receipt, { ...receipts[0], done: true, items: 600 });
  assert.deepEqual(await numbersIn(readBackup(dir)), range(600));
  assert.ok(dataFiles(dir).length <= 18, `${dataFiles(dir).length} files`);
  assert.equal((await job.status()).done, true);
});

test("an empty table makes an empty backup", async () => {
  const [{ job }, dir] = [await startJob(0, { segments: 3 }), scratch()];
  assert.equal((await writeBackup(job, dir)).done, true);
  assert.equal(await readBackup(dir).count(), 0);
});

test("a shard's record stays small however many parts it has", async () => {
  const [{ ledger, open }, dir] = [await startJob(120, { segments: 2 }, { pageSize: 1 }), scratch()];
  let largest = 0;
  const measuring = wrapped(ledger, (method, call, [, key, , next]) => {
    if (method === "swap" && key.includes("/shard/")) largest = Math.max(largest, next.value.length);
    return call();
  });
  await writeBackup(await open({}, measuring), dir, { chunkBytes: 1 });
  assert.deepEqual([dataFiles(dir).length, await numbersIn(readBackup(dir))], [120, range(120)]);
  assert.ok(largest < 200, `${largest} bytes`);
});

test("map applies, and the receipt counts what was written", async () => {
  const [{ job }, dir] = [await startJob(100, { segments: 4 }), scratch()];
  const { items } = await writeBackup(
    job.map(({ pk, n }) => (n < 60 ? null : { pk, n: n - 60 })),
    dir,
  );
  assert.deepEqual([items, await numbersIn(readBackup(dir))], [40, range(40)]);
});

test("a job has one use", async () => {
  const [{ job }, dir] = [await startJob(100, { segments: 4, stopAfter: { items: 10 } }), scratch()];
  assert.equal((await writeBackup(job, dir)).done, false);
  await assert.rejects(job.work(assert.fail), { code: "Conflict", message: /a writer/ });
  await assert.rejects(writeBackup(job, scratch()), { code: "Conflict", message: /another location/ });
  await assert.rejects(
    writeBackup(
      job.map((item) => item),
      dir,
    ),
    { code: "Conflict" },
  );
  await assert.rejects(writeTable(job, { TableName: "Copy" }, dynamo.connection), { code: "Conflict" });
  await assert.rejects(writeBackup(job, dir, { runId: "a" }), { code: "InvalidInput" });
  await assert.rejects(job.rewind(), { code: "InvalidInput" });
  const other = await startJob(10, { segments: 1 });
  await other.job.work(() => {});
  await assert.rejects(writeBackup(other.job, scratch()), { code: "Conflict", message: /work\(\)/ });
});

test("a target that is refused does not bind the job", async () => {
  const { job } = await startJob(10, { segments: 1 });
  await assert.rejects(writeTable(job, { TableName: "Missing" }, dynamo.connection));
  assert.equal((await writeBackup(job, scratch())).items, 10);
});

test("a worker that wakes after the commit adds nothing, and clears its file away", async () => {
  const [{ ledger, open, job }, dir] = [await startJob(80, { segments: 4 }), scratch()];
  const [way, stuck, woken] = [freezable(ledger), gate(), gate()];
  const stalling = (await open({ leaseMs: 100 }, way)).map(async (item) => {
    if (item.n !== 41) return item;
    way.freeze();
    stuck.open();
    return woken.then(() => item);
  });
  const stalled = writeBackup(stalling, dir);
  await stuck;
  const receipt = await writeBackup(
    job.map((item) => item),
    dir,
  );
  const files = dataFiles(dir);
  woken.open();
  way.thaw();
  assert.deepEqual(await stalled, receipt);
  assert.deepEqual([await numbersIn(readBackup(dir)), dataFiles(dir)], [range(80), files]);
});

for (const isMade of [false, true]) {
  test(`each item is written once, at whichever ledger write a worker dies ${isMade ? "after" : "before"}`, async () => {
    let deaths = 0;
    for (let hasDied = true; hasDied; deaths++) {
      const [{ ledger, open }, dir] = [await startJob(30, { segments: 3, concurrency: 2 }), scratch()];
      let swaps = 0;
      const dying = wrapped(ledger, async (method, call) => {
        if (swaps > deaths) throw new Error("Dead");
        if (method !== "swap" || swaps++ < deaths) return call();
        if (isMade) await call();
        throw new Error("Dead");
      });
      await writeBackup(await open({}, dying), dir, { chunkBytes: 1 }).catch(({ message }) =>
        assert.equal(message, "Dead"),
      );
      hasDied = swaps > deaths;
      const later = await open({}, { ...ledger, now: () => Date.now() + 60_000 });
      assert.equal((await writeBackup(later, dir, { chunkBytes: 1 })).items, 30);
      assert.deepEqual([await numbersIn(readBackup(dir)), dataFiles(dir).length], [range(30), 6]);
    }
    assert.ok(deaths > 15);
  });
}

test("a part counts though the ledger denies having recorded it", async () => {
  const [{ ledger, open }, dir] = [await startJob(100, { segments: 5 }), scratch()];
  let swaps = 0;
  const denying = wrapped(ledger, async (method, call) => {
    const answer = await call();
    return method === "swap" && swaps++ % 2 === 0 ? false : answer;
  });
  await Promise.all(range(2).map(async () => writeBackup(await open({}, denying), dir, { chunkBytes: 1 })));
  assert.deepEqual(await numbersIn(readBackup(dir)), range(100));
});

test("with a failed segment nothing is committed, until it is retried", async () => {
  const [{ job }, dir] = [await startJob(100, { segments: 4, maxAttempts: 2 }), scratch()];
  const picky = job.map((item) => (item.n === 50 ? assert.fail("No 50") : item));
  await assert.rejects(writeBackup(picky, dir), { code: "Incomplete", segment: 2, message: /No 50/ });
  await assert.rejects(readBackup(dir).count());
  assert.deepEqual([(await job.status()).done, await job.retry()], [false, [2]]);
  assert.equal(
    (
      await writeBackup(
        job.map((item) => item),
        dir,
      )
    ).done,
    true,
  );
  assert.deepEqual(await numbersIn(readBackup(dir)), range(100));
});

test("the signal rejects, having handed everything back", async () => {
  const [{ job, open }, dir, control] = [
    await startJob(100, { segments: 4 }),
    scratch(),
    new AbortController(),
  ];
  const aborting = (await open({ signal: control.signal, consumer: "me" })).map((item) => {
    if (item.n === 50) control.abort(new Error("Enough"));
    return item;
  });
  await assert.rejects(writeBackup(aborting, dir), { message: "Enough" });
  assert.deepEqual(
    (await job.consumers()).map(({ name, pending }) => [name, pending]),
    [["me", 0]],
  );
  await writeBackup(
    job.map((item) => item),
    dir,
  );
  assert.deepEqual(await numbersIn(readBackup(dir)), range(100));
});

test("writeTable copies through a job, in slices that keep to a request budget", async () => {
  const items = range(700).map((n) => ({ pk: { S: `k${n}` }, n: { N: String(n) } }));
  await dynamo.createTable("Orders", items);
  let [requests, slices] = [0, 0];
  const counting = {
    ...dynamo.connection,
    fetch(url, init) {
      requests++;
      return fetch(url, init);
    },
  };
  const paying = wrapped(memoryLedger(), async (_, call, args) => {
    args.at(-1).spend();
    requests++;
    return call();
  });
  const job = await openJob(paying, "copy", input, { ...counting, segments: 5, stopAfter: { requests: 45 } });
  for (let done = false; !done; slices++) {
    requests = 0;
    ({ done } = await writeTable(job, { TableName: "Copy" }, { ...counting, create: true }));
    assert.ok(requests <= 45, `${requests} requests`);
    assert.ok((await job.pending()).every(({ consumer }) => consumer === null));
  }
  assert.deepEqual(await numbersIn(scan({ TableName: "Copy" }, dynamo.connection)), range(700));
  assert.ok(slices > 1 && slices < 20, `${slices} slices`);
});

test("joins work in a job, for handlers and writers, under a shared rate", async () => {
  const rows = (make) => range(150).map((n) => ({ pk: { S: `k${n}` }, ...make(n) }));
  await dynamo.createTable(
    "Parents",
    rows((n) => ({ n: { N: String(n) }, child: { S: `k${149 - n}` } })),
  );
  await dynamo.createTable(
    "Children",
    rows((n) => ({ m: { N: String(n) } })),
  );
  const join = { found: { TableName: "Children", get: { pk: "{child}" } } };
  const options = { ...dynamo.connection, segments: 3, join, readUnitsPerSecond: 300 };
  const [ledger, dir, seen] = [memoryLedger(), scratch(), []];
  const open = (name) => openJob(ledger, name, { TableName: "Parents" }, options);
  await (await open("handlers")).work((items) => seen.push(...items));
  await writeBackup(await open("writer"), dir);
  for (const items of [seen, await readBackup(dir).toArray()]) {
    assert.deepEqual(sorted(items.map(({ n }) => n)), range(150));
    assert.ok(items.every(({ n, found }) => found.m === 149 - n));
  }
});
