// Ways to read a reader and to judge what came.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { parse } from "csv-parse/sync";
import { SegscanError, scan } from "segscan";
import { credentials, startMock } from "./mock.mjs";

export const input = { TableName: "Things" };
export const range = (count) => Array.from({ length: count }, (_, n) => n);
export const ascending = (numbers) => numbers.toSorted((a, b) => a - b);
/** The `n` of each item, sorted: `range(count)` when each of `numbered(count)` came once. */
export const ns = (items) => ascending(items.map((item) => item.n));

export async function collect(stream, into = []) {
  for await (const chunk of stream) into.push(chunk);
  return into;
}

export const text = (stream) => new Response(stream).text();
export const jsonLines = (lines) => (lines.match(/[^\n]*\n/g) ?? []).map((line) => JSON.parse(line));

/** Waits for a condition, however loaded the machine is, and also where `Date` is mocked. */
export async function until(condition, pause = () => sleep(5)) {
  for (const deadline = performance.now() + 60_000; !(await condition()); await pause()) {
    assert.ok(performance.now() < deadline, `Still not true: ${condition}`);
  }
}

/** Time for something that must not happen to show itself. */
export const pause = () => sleep(60);

/** A promise that its `open` resolves. */
export function gate() {
  let open;
  return Object.assign(
    new Promise((resolve) => {
      open = resolve;
    }),
    { open },
  );
}

/** For `assert.rejects` and `assert.throws`: a `SegscanError` with this code and a message that matches. */
export const coded =
  (code, message = /./) =>
  (error) => {
    assert.ok(error instanceof SegscanError, error);
    assert.deepEqual([error.code, error.name], [code, code], error.stack);
    assert.match(error.message, message);
    return true;
  };

/** For `assert.rejects`: this very value. */
export const itself = (reason) => (error) => error === reason || assert.fail(error);

export const rejection = (promise) =>
  promise.then(
    () => assert.fail("It did not reject"),
    (error) => error,
  );

/** A mock, with `scan(options, moreInput)` aimed at it. */
export async function serve(t, handler) {
  const mock = await startMock(t, handler);
  mock.scan = (options, more) => scan({ ...input, ...more }, { ...mock.connection, ...options });
  return mock;
}

/** Options whose `fetch` sends nothing: `handler({ input, url, headers })` gives the reply, as an object or as text. */
export const answering = (handler) => ({
  region: "us-east-1",
  credentials,
  async fetch(url, { body, headers }) {
    const reply = await handler({ input: JSON.parse(body), url, headers });
    return new Response(typeof reply === "string" ? reply : JSON.stringify(reply));
  },
});

/** A reader of one page, given as typed items or as the reply's text. */
export function readerOf(page, options) {
  const reply = typeof page === "string" ? page : { Items: page };
  return scan(input, { ...answering(() => reply), segments: 1, ...options });
}

/** Reads each output to its end, and gives `{ n }` for every item. */
export const itemOutputs = {
  items: (reader) => collect(reader.items()),
  "items, piped": (reader) => collect(reader.items().pipeThrough(new TransformStream())),
  batches: async (reader) => (await collect(reader.batches())).flat(),
  ndjson: async (reader) => jsonLines(await text(reader.ndjson())),
  "typed ndjson": async (reader) =>
    jsonLines(await text(reader.ndjson({ typed: true }))).map(({ Item }) => ({ n: Number(Item.n.N) })),
  csv: async (reader) =>
    parse(await text(reader.csv({ columns: ["n"] })))
      .filter(([n]) => n !== "n")
      .map(([n]) => ({ n: Number(n) })),
  async forEachBatch(reader) {
    const items = [];
    await reader.forEachBatch((batch) => items.push(...batch));
    return items;
  },
};

export const allOutputs = {
  ...itemOutputs,
  toArray: (reader) => reader.toArray(),
  count: (reader) => reader.count(),
  checksum: (reader) => reader.checksum(),
};

/** `do … while (cursor)`. `open(cursor)` gives a reader, and `read` its results, which are joined. */
export async function inSlices(open, read) {
  const results = [];
  let cursor;
  do {
    assert.ok(results.length < 2000, "The slices do not end");
    const reader = open(cursor);
    results.push(await read(reader));
    cursor = reader.cursor();
    assert.equal(reader.stats().done, cursor === undefined);
  } while (cursor);
  return results;
}
