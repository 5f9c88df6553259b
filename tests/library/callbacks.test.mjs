// forEachBatch, map and onProgress: the user's own code in the middle of a scan.
import assert from "node:assert/strict";
import { test } from "node:test";
import { scan } from "segscan";
import { numbered, table } from "../support/mock.mjs";
import {
  allOutputs,
  answering,
  coded,
  collect,
  gate,
  input,
  inSlices,
  itemOutputs,
  itself,
  ns,
  pause,
  range,
  readerOf,
  rejection,
  text,
} from "../support/reading.mjs";

const open = (options) => scan(input, { ...answering(table(numbered(60))), segments: 2, ...options });
const own = new Error("The user's own");
const raise = (error) => {
  throw error;
};

test("forEachBatch runs one call at a time, which may change its batch", async () => {
  let running = 0;
  const receipt = await open().forEachBatch(async (batch) => {
    assert.deepEqual([running++, batch.splice(0).length], [0, 10]);
    await new Promise(setImmediate);
    running--;
  });
  assert.deepEqual(receipt, { done: true, items: 60, cursor: undefined });
});

for (const [name, fail, counts] of [
  ["throws", () => raise(own), false],
  ["rejects", () => pause().then(() => raise(own)), false],
  ["throws undefined", () => raise(undefined), false],
  ["aborts the scan, and resolves", ({ controller }) => pause(controller.abort(own)), true],
  ["disposes of the reader, and resolves", ({ reader }) => reader[Symbol.asyncDispose](), true],
]) {
  test(`when a batch ${name}, the cursor covers the finished batches`, async () => {
    const [controller, finished] = [new AbortController(), []];
    const reader = open({ signal: controller.signal });
    const error = await rejection(
      reader.forEachBatch(async (batch) => {
        if (finished.length === 20) await fail({ controller, reader });
        finished.push(...batch);
      }),
    );
    if (name.startsWith("disposes")) coded("Cancelled")(error);
    else assert.equal(error, name.endsWith("undefined") ? undefined : own);
    assert.deepEqual([finished.length, reader.stats().done], [counts ? 30 : 20, false]);
    const receipt = await open({ cursor: reader.cursor() }).forEachBatch((batch) => finished.push(...batch));
    assert.deepEqual([ns(finished), receipt.items], [range(60), 60]);
  });
}

test("a cursor taken inside a batch does not cover it", async () => {
  const [reader, left] = [open(), []];
  await reader.forEachBatch(async () =>
    left.push((await open({ cursor: reader.cursor() }).toArray()).length),
  );
  assert.deepEqual(left, [60, 50, 40, 30, 20, 10]);
});

const thirds = ({ n }) => (n % 3 || n < 30 ? null : { n: n / 3 });
const mappers = {
  plain: (reader) => reader.map(thirds),
  async: (reader) => reader.map(async (item) => thirds(item)),
  chained: (reader) =>
    reader
      .map(async (item) => (item.n < 30 ? null : item))
      .map(({ n }) => n - 30)
      .map((n) => thirds({ n: n + 30 })),
};

for (const [name, map] of Object.entries(mappers)) {
  test(`a ${name} map changes and drops items on the way to every output, in slices too`, async () => {
    const wanted = range(20).slice(10);
    for (const read of Object.values(itemOutputs)) {
      assert.deepEqual(ns(await read(map(open()))), wanted);
      assert.deepEqual(
        ns((await inSlices((cursor) => map(open({ cursor, stopAfter: { items: 7 } })), read)).flat()),
        wanted,
      );
    }
    const reader = map(open());
    assert.deepEqual([await reader.count(), reader.stats().items, reader.stats().dropped], [10, 60, 50]);
    assert.equal((await map(open()).forEachBatch((batch) => assert.ok(batch.length))).items, 10);
    assert.deepEqual(
      await map(open()).checksum(),
      await readerOf(wanted.map((n) => ({ n: { N: String(n) } }))).checksum(),
    );
  });
}

test("map may give any value, and falsy ones end nothing", async () => {
  const values = [0, "", false, [], [[1]], 1n];
  const mapped = () => readerOf(numbered(6)).map(({ n }) => values[n]);
  assert.deepEqual([await mapped().toArray(), await collect(mapped().items())], [values, values]);
  assert.equal(await text(mapped().ndjson()), '0\n""\nfalse\n[]\n[[1]]\n1\n');
  await assert.rejects(text(mapped().csv()), coded("InvalidInput", /must be an object/));
});

for (const [name, read] of Object.entries(allOutputs)) {
  test(`errors of map and onProgress surface from ${name} as themselves`, async () => {
    for (const fail of [() => raise(own), () => Promise.reject(own)]) {
      await assert.rejects(read(open().map((item) => (item.n === 45 ? fail() : item))), itself(own));
      for (const when of [(stats) => stats.items > 0, (stats) => stats.done]) {
        const reader = open({ onProgress: (stats) => when(stats) && fail() });
        await assert.rejects(read(reader), itself(own));
        if (name !== "forEachBatch") assert.throws(() => reader.cursor(), coded("CursorUnknown"));
      }
    }
    await assert.rejects(read(open().map(() => undefined)), coded("InvalidInput", /undefined.*null to drop/));
  });
}

test("cancelling does not wait for a map that hangs, nor mind its later failure", async () => {
  const [entered, released] = [gate(), gate()];
  const stream = open()
    .map(() => released.then(() => raise(own), entered.open()))
    .items();
  const items = stream.getReader();
  const pending = items.read();
  await entered;
  await items.cancel();
  assert.equal((await pending).done, true);
  await pause(released.open());
});

test("a map that waits for some items and drops others gives each reader the rest in order", async () => {
  const map = ({ n }) => (n % 7 === 3 ? null : n % 5 === 2 ? pause().then(() => (n % 2 ? n : null)) : n);
  const expected = range(60).filter((n) => n % 7 !== 3 && (n % 5 !== 2 || n % 2));
  assert.deepEqual(await collect(open({ segments: 1 }).map(map).items()), expected);
  const [reader, read] = [open({ segments: 1 }).map(map), []];
  const items = reader.items().getReader();
  for (let next = await items.read(); !next.done; next = await items.read()) {
    read.push(next.value);
    assert.equal(reader.stats().items, next.value + 1, "No item is counted before it is handed out");
  }
  assert.deepEqual(read, expected);
});

test("a map that throws in mid-page fails that read, and is not called again", async () => {
  const seen = [];
  const mapped = open({ segments: 1 }).map(({ n }) => (seen.push(n) > 3 ? raise(own) : n));
  const items = mapped.items().getReader();
  for (const n of range(3)) assert.equal((await items.read()).value, n);
  assert.equal(await rejection(items.read()), own);
  assert.equal(await rejection(items.read()), own);
  assert.deepEqual(seen, range(4));
});

test("a map that itself asks for an item at a page's end loses and repeats none", async () => {
  const inner = [];
  const mapped = open({ segments: 1 }).map(({ n }) => {
    if (n === 9) inner.push(items.next());
    return n;
  });
  const items = mapped.items()[Symbol.asyncIterator]();
  assert.deepEqual(await collect(items), range(60).toSpliced(10, 1));
  assert.deepEqual(await Promise.all(inner), [{ done: false, value: 10 }]);
});
