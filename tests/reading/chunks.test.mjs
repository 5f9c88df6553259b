import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { gzipSync } from "node:zlib";
import { readBackup } from "segscan/backup";
import { coded, collect, gate, itself, pause, range, rejection, until } from "../support/reading.mjs";
import { exportOf, HOME, onDisk, onWeb, order, things, typedLines } from "./support.mjs";

const chunk = (id) => typedLines(things(2 * id, 2 * id + 2));

/** Chunks of two items, each of which waits for `before(id)`. */
function source(count, before = () => {}) {
  const [asked, signals] = [[], []];
  async function read(id, { signal }) {
    asked.push(id);
    signals.push(signal);
    await before(id, signal);
    return chunk(id);
  }
  return { ids: range(count), read, asked, signals };
}

const forever = (signal) => new Promise((_, reject) => signal.addEventListener("abort", reject));

test("nothing is read before start() or the first read, and then readAhead chunks are", async () => {
  const chunks = source(20);
  const reader = readBackup(chunks, { readAhead: 3 });
  const stream = reader.batches().getReader();
  await pause();
  assert.deepEqual(chunks.asked, []);
  assert.equal(reader.start().start(), reader);
  for (const served of range(4)) {
    await until(() => chunks.asked.length >= served + 3);
    await pause();
    assert.deepEqual(chunks.asked, range(served + 3));
    assert.deepEqual(order((await stream.read()).value), [2 * served, 2 * served + 1]);
  }
  await stream.cancel();
});

test("with readAhead 0 a chunk is read only when it is wanted", async () => {
  const chunks = source(3);
  const reader = readBackup(chunks, { readAhead: 0 }).start();
  await reader.forEachBatch(async ([{ n }]) => {
    await pause();
    assert.deepEqual(chunks.asked, range(n / 2 + 1));
  });
  assert.deepEqual(chunks.asked, range(3));
});

test("chunks are served in written order, however they arrive", async () => {
  const gates = range(6).map(gate);
  const chunks = source(6, (id) => gates[id]);
  const reading = readBackup(chunks, { readAhead: 6 }).toArray();
  await until(() => chunks.asked.length === 6);
  for (const { open } of gates.toReversed()) await sleep(1, open());
  assert.deepEqual(order(await reading), range(12));
});

test("a chunk may be bytes, text, a stream, a Blob or a Response", async () => {
  const forms = [
    (text) => text,
    (text) => gzipSync(text),
    (text) => new TextEncoder().encode(text).buffer,
    (text) => new Blob([text]),
    (text) => new Blob([text]).stream(),
    (text) => new Response(text),
  ];
  const ids = new Set(forms.map((_, at) => ({ at })));
  assert.deepEqual(
    order(await readBackup({ ids, read: ({ at }) => forms[at](chunk(at)) }).toArray()),
    range(12),
  );
});

test("a chunk that cannot be read fails by its id, after those before it", async () => {
  const cause = new Error("disk on fire");
  const cases = [
    [
      () => Promise.reject(cause),
      (error) => coded("ChunkUnreadable", /Chunk b .*on fire/)(error) && error.cause === cause,
    ],
    [() => null, coded("NotFound", /Chunk b is missing/)],
    [() => new Response("", { status: 500 }), coded("ChunkUnreadable", /Chunk b .*500/)],
    [() => things(0, 1), coded("InvalidInput", /Chunk b .*must give bytes/)],
  ];
  for (const [bad, expected] of cases) {
    const served = [];
    const read = (id) => (id === "b" ? bad() : sleep(10, chunk(0)));
    await assert.rejects(collect(readBackup({ ids: ["a", "b", "c"], read }).items(), served), expected);
    assert.deepEqual(order(served), [0, 1]);
  }
});

test("a read that takes too long is aborted, and the cursor continues before it", async () => {
  const chunks = source(4, (id, signal) => id === 2 && forever(signal));
  const error = await rejection(readBackup(chunks, { readTimeoutMs: 200 }).forEachBatch(() => {}));
  coded("Timeout", /Chunk 2 was not read within readTimeoutMs, 200 ms/)(error);
  assert.ok(chunks.signals[2].aborted);
  assert.deepEqual(order(await readBackup(source(4), { cursor: error.cursor }).toArray()), [4, 5, 6, 7]);
});

test("the read timeout covers a store too, and not a slow consumer", async (t) => {
  const files = exportOf([things(0, 2), things(2, 4)]);
  const site = await onWeb(t, files, ({ key }) => (key.includes("part0") ? gate() : undefined));
  await assert.rejects(
    readBackup(site.url, { readTimeoutMs: 100 }).count(),
    coded("Timeout", /part0\.json\.gz/),
  );
  assert.equal((await readBackup(source(3), { readTimeoutMs: 20 }).forEachBatch(pause)).items, 6);
});

test("onChunk runs once before each chunk is served", async () => {
  const files = exportOf([things(0, 2), [], things(2, 200, 1000)]);
  const events = [];
  async function onChunk({ id, index, size, bytes }) {
    await sleep(5);
    assert.deepEqual([size, Buffer.from(bytes)], [bytes.length, files[`${HOME}/${id}`]]);
    events.push(`chunk ${index}`);
  }
  const reader = readBackup(onDisk(files), { onChunk, maxBufferBytes: 500_000 }).start();
  await reader.forEachBatch(async ([{ n }]) => events.push(await sleep(20, n)));
  assert.deepEqual(events, ["chunk 0", 0, "chunk 1", "chunk 2", 2]);
});

test("onChunk rejects a chunk by throwing or with false, and none of it is served", async () => {
  const reason = { why: "bad header" };
  const verdicts = [
    [() => Promise.reject(reason), itself(reason)],
    [() => false, coded("ChunkRejected", /chunk 1/)],
  ];
  for (const [verdict, expected] of verdicts) {
    const served = [];
    const reader = readBackup(source(3), { onChunk: ({ id }) => id !== 1 || verdict() });
    await assert.rejects(collect(reader.items(), served), expected);
    assert.deepEqual(order(served), [0, 1]);
  }
});

test("entries() pairs each item with its key", async () => {
  const pairs = [0, 1].map((n) => [{ pk: `k${n}` }, { pk: `k${n}`, n }]);
  assert.deepEqual(await collect(readBackup(source(1), { keys: ["pk"] }).entries()), pairs);
  const [[key]] = await collect(readBackup(source(1)).entries({ keys: ["pk", "n"] }));
  assert.deepEqual(key, { pk: "k0", n: 0 });
  await assert.rejects(collect(readBackup(source(1)).entries()), coded("InvalidInput", /keys option/));
  await assert.rejects(
    collect(readBackup(source(1), { keys: ["toString"] }).entries()),
    coded("MissingKey", /toString/),
  );
});

test("stats() tells how long the consumer waited, in all and at most", async () => {
  const begun = Date.now();
  const reader = readBackup(
    source(3, (id) => sleep([40, 120, 40][id])),
    { readAhead: 0 },
  );
  await reader.count();
  const { totalWaitMs, longestWaitMs, requests } = reader.stats();
  assert.ok(longestWaitMs >= 100 && totalWaitMs >= longestWaitMs + 60 && totalWaitMs <= Date.now() - begun);
  assert.equal(requests, 3);
});

test("requests go out while the consumer works through what is at hand", async () => {
  const [large, arrived] = [typedLines(things(0, 12_000, 1000)), []];
  const read = (id) => (id === 0 ? large : sleep(0).then(() => arrived.push(id) && chunk(id)));
  const seen = [];
  await readBackup({ ids: [0, 1], read }).forEachBatch(() => seen.push(arrived.length));
  assert.ok(seen.indexOf(1) < seen.length / 2, `${seen}`);
});

test("a read that the consumer does not wait for is no waiting time", async () => {
  const chunks = source(2, () => sleep(50));
  const reader = readBackup(chunks).start();
  await until(() => reader.stats().bufferedBytes === 2 * chunk(0).length);
  assert.equal(reader.stats().totalWaitMs, 0);
  assert.equal(await reader.count(), 4);
});

test("stopping aborts every read", async () => {
  const reason = new Error("enough");
  for (const way of ["signal", "dispose", "cancel"]) {
    const [chunks, stop] = [source(9, (_, signal) => forever(signal)), new AbortController()];
    const reader = readBackup(chunks, { signal: stop.signal, readAhead: 4 }).start();
    await until(() => chunks.asked.length === 4);
    if (way === "signal")
      await assert.rejects(Promise.all([reader.count(), stop.abort(reason)]), itself(reason));
    if (way === "dispose") await reader[Symbol.asyncDispose]();
    if (way === "cancel") await reader.items().cancel();
    reader.start();
    await pause();
    assert.deepEqual(
      chunks.signals.map(({ aborted }) => aborted),
      [true, true, true, true],
    );
  }
  const unread = source(1);
  await assert.rejects(
    readBackup(unread, { signal: AbortSignal.abort(reason) })
      .start()
      .count(),
    itself(reason),
  );
  assert.deepEqual(unread.asked, []);
});

test("a large file is streamed by range reads, within maxBufferBytes", async (t) => {
  const files = exportOf([things(0, 6000, 1000), things(6000, 9000, 1000)]);
  const site = await onWeb(t, files);
  const [served, maxBufferBytes] = [[], 1 << 20];
  const reader = readBackup(site.url, { maxBufferBytes });
  await reader.forEachBatch(async (items) => {
    if (served.length === 0) {
      await pause();
      assert.ok(site.data().every(({ start }) => start < 2 * maxBufferBytes));
    }
    // One run of lines is held besides, with its index.
    assert.ok(reader.stats().bufferedBytes < maxBufferBytes + 750_000);
    served.push(...items);
  });
  assert.deepEqual(order(served), range(9000));
  assert.equal(new Set(site.data().map(({ key, start }) => key + start)).size, site.data().length);
});

test("a large file that is damaged fails at its end, or with verifyFirst before its start", async () => {
  const key = `${HOME}/data/part0.json.gz`;
  const files = exportOf([things(0, 3000, 1000)]);
  const damaged = onDisk({ ...files, [key]: gzipSync(typedLines(things(1, 3001, 1000))) });
  for (const [options, servesSome] of [
    [{ maxBufferBytes: 1e6 }, true],
    [{ maxBufferBytes: 1e6, verifyFirst: true }, false],
    [{ maxBufferBytes: 6e6 }, false],
  ]) {
    const served = [];
    await assert.rejects(
      collect(readBackup(damaged, options).items(), served),
      coded("Corrupt", /part0.*MD5/),
    );
    assert.equal(served.length > 0, servesSome);
    assert.deepEqual(order(await readBackup(onDisk(files), options).toArray()), range(3000));
  }
});

test("a file that is replaced while it is read fails", async (t) => {
  const files = { "items.json": typedLines(things(1000, 2000, 100)) };
  const site = await onWeb(t, files, ({ start }) => {
    if (start > 0) files["items.json"] = typedLines(things(2000, 3000, 100));
  });
  const reader = readBackup(`${site.origin}/items.json`, { maxBufferBytes: 1 });
  await assert.rejects(reader.count(), coded("Corrupt", /items\.json changed while it was read/));
});

test("arguments are checked at once, and a reader is read once", () => {
  const cases = [
    [[{ ids: "ab", read() {} }], /source.ids must be a list/],
    [[{ ids: [] }], /source.read must be a function/],
    [["a", { readahead: 1 }], /did you mean readAhead/],
    [["a", { readAhead: -1 }], /readAhead must be a whole number/],
    [["a", { keys: [] }], /one or two attribute names/],
    [["a", { stopAfter: { readUnits: 1 } }], /no read capacity/],
    [[undefined], /location must be/],
  ];
  for (const [given, message] of cases)
    assert.throws(() => readBackup(...given), coded("InvalidInput", message));
  const reader = readBackup(source(1));
  reader.items();
  assert.throws(() => reader.entries(), coded("AlreadyRead"));
});

test("stats count the store's retries, also those of earlier slices", async (t) => {
  let faults = 2;
  const site = await onWeb(t, exportOf([things(0, 3), things(3, 6)]), ({ key }) =>
    key.endsWith("part0.json.gz") && faults-- > 0 ? 500 : undefined,
  );
  const first = readBackup(site.url, { stopAfter: { items: 4 } });
  const { cursor } = await first.forEachBatch(() => {});
  assert.equal(first.stats().retries, 2);
  const second = readBackup(site.url, { cursor });
  assert.equal(await second.count(), 6);
  assert.equal(second.stats().retries, 2);
});
