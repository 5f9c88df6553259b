// What is sent when, how much is held, and in what order items come.
import assert from "node:assert/strict";
import { test } from "node:test";
import { scan } from "segscan";
import { credentials, failure, numbered, table } from "../support/mock.mjs";
import {
  allOutputs,
  answering,
  ascending,
  coded,
  collect,
  gate,
  input,
  itemOutputs,
  ns,
  pause,
  range,
  rejection,
  serve,
  until,
} from "../support/reading.mjs";

test("a pipe that must not cancel leaves the rest to a later reader", async (t) => {
  const items = (await serve(t, table(numbered(30)))).scan({ segments: 1 }).items();
  const [seen, controller] = [[], new AbortController()];
  const sink = new WritableStream({ write: (item) => seen.push(item) === 3 && controller.abort() });
  await assert.rejects(items.pipeTo(sink, { preventCancel: true, signal: controller.signal }));
  assert.deepEqual(ns([...seen, ...(await collect(items))]), range(30));
});

test("a pipe that waits for a page stops the scan when its signal or its destination ends", async (t) => {
  const mock = await serve(t, () => {});
  const reason = new Error("Enough");
  for (const way of ["signal", "destination"]) {
    const controller = new AbortController();
    let destination;
    const sink = new WritableStream({ start: (own) => (destination = own) });
    const piped = mock.scan({ segments: 1 }).items().pipeTo(sink, { signal: controller.signal });
    await until(() => mock.inFlight === 1);
    if (way === "signal") controller.abort(reason);
    else destination.error(reason);
    await assert.rejects(piped, reason);
    await until(() => mock.inFlight === 0);
  }
});

test("nothing is sent, and no credentials are asked for, until the first read", async (t) => {
  const mock = await serve(t, table(numbered(3)));
  const provider = t.mock.fn(() => credentials);
  const open = () => mock.scan({ credentials: provider });
  const streams = [open().items(), open().batches(), open().ndjson(), open().map(Object).csv()];
  const [first] = [streams[0].getReader(), streams[1][Symbol.asyncIterator]()];
  assert.equal(open().stats().requests, 0);
  assert.match(open().cursor(), /^[\w-]+$/);
  await streams[2].cancel();
  await pause();
  assert.deepEqual([mock.requests.length, provider.mock.callCount()], [0, 0]);
  assert.equal((await first.read()).done, false);
  assert.equal(provider.mock.callCount(), 1);
  await first.cancel();
});

for (const [name, read] of Object.entries(itemOutputs)) {
  test(`${name} gives every item once, and nothing for an empty table`, async (t) => {
    assert.deepEqual(ns(await read((await serve(t, table(numbered(203)))).scan())), range(203));
    assert.deepEqual(await read((await serve(t, table([]))).scan()), []);
  });
}

for (const [options, segments, open] of [
  [{}, 8, 8],
  [{ segments: 40 }, 40, 16],
  [{ segments: 12, concurrency: 3 }, 12, 3],
  [{ segments: 2, concurrency: 50 }, 2, 2],
]) {
  test(`${JSON.stringify(options)} opens ${open} of ${segments} segments, with one request each`, async (t) => {
    const [pages, full] = [table(numbered(200), 2), gate()];
    const [opened, calling, most] = [new Set(), [], { open: 0, perSegment: 0 }];
    const mock = await serve(t, async (request) => {
      const { Segment } = request.input;
      calling[Segment] = (calling[Segment] ?? 0) + 1;
      most.open = Math.max(most.open, opened.add(Segment).size);
      most.perSegment = Math.max(most.perSegment, calling[Segment]);
      if (opened.size === open) pause().then(full.open);
      await full;
      const page = pages(request);
      calling[Segment]--;
      if (!page.LastEvaluatedKey) opened.delete(Segment);
      return page;
    });
    assert.deepEqual(ns(await mock.scan(options).toArray()), range(200));
    assert.deepEqual(most, { open, perSegment: 1 });
    assert.deepEqual([...new Set(mock.requests.map(({ input }) => input.TotalSegments))], [segments]);
  });
}

for (const output of ["items", "batches", "ndjson", "csv"]) {
  for (const [maxBufferBytes, pages] of [
    [undefined, 8],
    [1, 1],
  ]) {
    test(`a slow consumer of ${output} holds ${pages} pages with maxBufferBytes ${maxBufferBytes}`, async (t) => {
      const mock = await serve(t, table(numbered(400)));
      const reader = mock.scan({ segments: 4, maxBufferBytes });
      const chunks = reader[output]().getReader();
      await chunks.read();
      await until(() => mock.requests.length >= pages);
      await pause();
      assert.equal(mock.requests.length, pages);
      while (!(await chunks.read()).done);
      assert.equal(reader.stats().items, 400);
    });
  }
}

test("a page's items stay together and in order, and pages mix as they arrive", async (t) => {
  const [pages, turns, order] = [table(numbered(9)), range(3).map(gate), [2, 0, 1]];
  const mock = await serve(t, (request) =>
    turns[order.indexOf(request.input.Segment)].then(() => pages(request)),
  );
  const seen = [];
  turns[0].open();
  for await (const { n } of mock.scan({ segments: 3 }).items()) {
    if (seen.length % 3 === 0) turns[seen.length / 3 + 1]?.open();
    seen.push(n);
  }
  assert.deepEqual(seen, [2, 5, 8, 0, 3, 6, 1, 4, 7]);
});

test("only a missing or empty LastEvaluatedKey ends a segment, after any run of empty pages", async () => {
  const [ends, items] = [[undefined, {}, null], numbered(6)];
  const options = answering(({ input: { Segment, ExclusiveStartKey } }) => {
    const at = Number(ExclusiveStartKey?.at.N ?? 0);
    return {
      Items: at % 400 === 200 ? [items[Segment * 2 + (at - 200) / 400]] : [],
      LastEvaluatedKey: at === 700 ? ends[Segment] : { pk: { S: `s${Segment}` }, at: { N: String(at + 1) } },
    };
  });
  const reader = scan(input, { ...options, segments: 3 });
  const batches = await collect(reader.batches());
  assert.deepEqual(ascending(batches.map(([item]) => item.n)), range(6));
  assert.equal(reader.stats().pages, 3 * 701);
});

for (const [name, read] of Object.entries(allOutputs)) {
  test(`the first failure of ${name} aborts the other segments, and surfaces as itself`, async (t) => {
    const mock = await serve(t, async ({ input }) => {
      if (input.Segment !== 2) return;
      await until(() => mock.inFlight === 4);
      return failure("ResourceNotFoundException", 400, "No such table");
    });
    const reader = mock.scan({ segments: 4 });
    const error = await rejection(read(reader));
    coded("ResourceNotFoundException", /No such table/)(error);
    const { index } = mock.requests.find(({ input }) => input.Segment === 2);
    assert.deepEqual([error.segment, error.status, error.requestId], [2, 400, `request-${index}`]);
    await until(() => mock.inFlight === 0);
    assert.deepEqual([mock.requests.length, reader.stats().done], [4, false]);
  });
}

test("failures of all segments at once surface once", async (t) => {
  const mock = await serve(t, () => failure("ValidationException"));
  const items = mock.scan().items()[Symbol.asyncIterator]();
  const [first, ...later] = await Promise.allSettled(range(3).map(() => items.next()));
  coded("ValidationException")(first.reason);
  assert.deepEqual(
    later.map(({ value }) => value.done),
    [true, true],
  );
});

test("pages that came before a failure are handed out first, and the failure waits for a read", async (t) => {
  const pages = table(numbered(20));
  const mock = await serve(t, async (request) => {
    if (request.input.Segment === 0) return pages(request);
    await until(() => reader.stats().items === 1);
    return failure("ValidationException");
  });
  const reader = mock.scan({ segments: 2 });
  const items = reader.items().values();
  const seen = [(await items.next()).value];
  await until(() => reader.stats().openSegments.length === 0);
  await assert.rejects(collect(items, seen), coded("ValidationException"));
  assert.equal(seen.length, 10);
});

test("a reader is read once, whatever the outputs", async (t) => {
  const mock = await serve(t, table(numbered(3)));
  for (const again of Object.values(allOutputs)) {
    const reader = mock.scan({ segments: 1 });
    const items = reader.items();
    await assert.rejects(async () => again(reader), coded("AlreadyRead"));
    assert.equal((await collect(items)).length, 3, "the first read is unharmed");
    await assert.rejects(async () => again(reader.map(Object)), coded("AlreadyRead"));
  }
});

test("a stream is iterated once, however the first time ended", async (t) => {
  const mock = await serve(t, table(numbered(30)));
  for (const first of [
    collect,
    (stream) => stream.values().return(),
    (stream) => stream.pipeTo(new WritableStream()),
    (stream) => stream.cancel(),
    (stream) => stream.values(),
  ]) {
    const stream = mock.scan().items();
    await first(stream);
    await assert.rejects(collect(stream), coded("AlreadyRead"));
  }
});

test("items() is a real ReadableStream, whose ways of reading mix without loss", async (t) => {
  const mock = await serve(t, table(numbered(35)));
  const open = () => mock.scan({ segments: 1 }).items();
  const inOrder = (items) =>
    assert.deepEqual(
      items.map((item) => item.n),
      range(35),
    );
  assert.ok(open() instanceof ReadableStream);
  for (const branch of await Promise.all(
    open()
      .tee()
      .map((branch) => collect(branch)),
  ))
    inOrder(branch);

  const overlapping = open().values();
  const results = await Promise.all(range(37).map(() => overlapping.next()));
  inOrder(results.filter(({ done }) => !done).map(({ value }) => value));

  const [stream, seen] = [open(), []];
  for await (const item of stream.values({ preventCancel: true })) if (seen.push(item) === 12) break;
  const reader = stream.getReader();
  for (const { value } of await Promise.all(range(8).map(() => reader.read()))) seen.push(value);
  const givenUp = reader.read();
  reader.releaseLock();
  await givenUp.then(
    ({ value }) => seen.push(value),
    () => {},
  );
  inOrder(await collect(stream, seen));
});

for (const [name, more, read] of [
  ["whole items", {}, "toArray"],
  ["a projection", { ProjectionExpression: "n" }, "toArray"],
  ["a count", {}, "count"],
]) {
  test(`an endpoint that ignores Segment is an error, with ${name}`, async (t) => {
    const pages = table(numbered(3));
    const mock = await serve(t, ({ input }) => pages({ input: { ...input, Segment: 0, TotalSegments: 1 } }));
    await assert.rejects(mock.scan({}, more)[read](), coded("BadResponse", /segments: 1/));
  });
}

test("items that only a projection makes equal are all kept", async (t) => {
  const pages = table(numbered(16));
  const mock = await serve(t, (request) => {
    const page = pages(request);
    return { ...page, Items: page.Items?.map(() => ({ n: { N: "1" } })) };
  });
  assert.equal((await mock.scan({}, { ProjectionExpression: "n" }).toArray()).length, 16);
});

test("an endpoint that ignores the start key is an error, not an endless scan", async (t) => {
  const pages = table(numbered(30));
  const mock = await serve(t, () => pages({ input: {} }));
  await assert.rejects(mock.scan({ segments: 1 }).toArray(), coded("BadResponse", /ExclusiveStartKey/));
});
