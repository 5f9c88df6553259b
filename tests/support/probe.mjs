// What each runtime is asked to do. It is copied beside the installed package, and uses web APIs alone.
import { describeTable, marshall, scan } from "segscan";

const open = (options) => scan({ TableName: "Things", Limit: 40 }, options);
const text = (stream) => new Response(stream).text();
const outcome = (promise) =>
  promise.then(
    (value) => value,
    (error) => error.name,
  );

/** Each takes options for `scan()`, and gives what JSON can hold. */
export const probes = {
  async outputs(options) {
    const [iterated, piped] = [[], []];
    for await (const item of open(options).items()) iterated.push(marshall(item));
    await open(options)
      .items()
      .pipeTo(new WritableStream({ write: (item) => void piped.push(marshall(item)) }));
    const lines = (await text(open(options).ndjson({ typed: true }))).trimEnd().split("\n");
    const sliced = [];
    let cursor;
    do {
      const reader = open({ ...options, cursor, stopAfter: { items: 111 } });
      ({ cursor } = await reader.forEachBatch((batch) => sliced.push(...batch.map(marshall))));
    } while (cursor);
    return { iterated, piped, typed: lines.map((line) => JSON.parse(line).Item), sliced };
  },

  async join(options) {
    const get = { TableName: "Things", get: { pk: "{pk}" }, ProjectionExpression: "paymentId" };
    const join = { same: { TableName: "Things", query: { pk: "{pk}" }, join: { payment: get } } };
    return (await open({ ...options, join }).toArray()).map(marshall);
  },

  async retries(options) {
    const reader = open({ ...options, segments: 1 });
    const numbers = (await reader.toArray()).map((item) => item.n);
    return { numbers, retries: reader.stats().retries };
  },

  async failure(options) {
    const lines = [];
    const sink = new WritableStream({ write: (chunk) => void lines.push(new TextDecoder().decode(chunk)) });
    const error = await outcome(
      open({ ...options, segments: 1 })
        .ndjson()
        .pipeTo(sink),
    );
    return { error, last: lines.at(-1) };
  },

  /** The endpoint answers segment 0 alone, and tells through DescribeTable how many requests hang. */
  async stops(options) {
    const hanging = async (count) => {
      while ((await describeTable({ TableName: "Things" }, options)).hanging !== count);
    };
    const ways = {
      cancel: (items) => items.cancel(),
      signal: (_, controller) => controller.abort(),
      dispose: (_, __, reader) => reader[Symbol.asyncDispose](),
    };
    const ends = {};
    for (const [way, stop] of Object.entries(ways)) {
      const controller = new AbortController();
      const reader = open({ ...options, segments: 3, signal: controller.signal });
      const items = reader.items().getReader();
      await items.read();
      const pending = outcome(items.read().then(({ done }) => done));
      await hanging(2);
      await stop(items, controller, reader);
      ends[way] = await pending;
      await hanging(0);
    }
    for await (const _ of open({ ...options, segments: 3 }).items()) {
      await hanging(2);
      break;
    }
    await hanging(0);
    return ends;
  },

  /** Gives how each pipe ended, what its sink was told, and whether a lock was left. */
  async pipes(options) {
    const fail = () => Promise.reject(new RangeError());
    const cases = {
      whole: {},
      preventClose: { pipe: { preventClose: true } },
      sinkFails: { atThird: fail },
      sinkFailsBetweenWrites: { atThird: ({ sink }) => sink.error(new RangeError()) },
      signal: { atThird: ({ abort }) => abort() },
      signalAtOnce: { pipe: { signal: AbortSignal.abort() } },
      preventAbort: { atThird: ({ abort }) => abort(), pipe: { preventAbort: true } },
      scanFails: { scan: { signal: AbortSignal.abort() } },
    };
    const ends = {};
    for (const [name, { atThird, pipe, scan }] of Object.entries(cases)) {
      const [told, controller] = [[], new AbortController()];
      const items = open({ ...options, ...scan, segments: 1 }).items();
      const destination = new WritableStream({
        write: ({ n }, sink) => told.push(n) === 3 && atThird?.({ sink, abort: () => controller.abort() }),
        close: () => told.push("close"),
        abort: () => told.push("abort"),
      });
      const end = await outcome(items.pipeTo(destination, { signal: controller.signal, ...pipe }));
      const isLocked = items.locked || destination.locked;
      ends[name] = [
        end ?? "done",
        told,
        isLocked,
        await outcome(items.getReader().closed.then(() => "closed")),
      ];
    }
    return ends;
  },

  /** Readers take turns, with reads that overlap, and a pipe takes the rest. */
  async turns(options) {
    const [items, seen] = [open({ ...options, segments: 1 }).items(), []];
    for (const counts of [
      [1, 1, 1],
      [2, 9, 1],
      [1, 3],
    ]) {
      const reader = items.getReader();
      for (const length of counts) {
        const reads = await Promise.all(Array.from({ length }, () => reader.read()));
        seen.push(...reads.map(({ value }) => value.n));
      }
      reader.releaseLock();
      seen.push(await outcome(reader.read()));
    }
    for await (const { n } of items.pipeThrough(new TransformStream())) seen.push(n);
    return seen;
  },

  async withoutRegion({ region: _, ...options }) {
    return outcome((async () => open(options).count())());
  },
};
