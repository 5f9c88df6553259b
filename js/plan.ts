// Turns a call's arguments into the core's settings, or says what is wrong with them.
import type { Core } from "#wasm/scan";
import {
  callable,
  fields,
  integer,
  isRecord,
  positive,
  type Rule,
  record,
  refused,
  rule,
  stopAfterRule,
  text,
} from "./check.ts";
import { connectionRules, finite, resolveConnection } from "./connection.ts";
import { invalidInput, SegscanError } from "./error.ts";
import { describeInput, encodeInput, queryRules, scanRules } from "./input.ts";
import { flattenJoins } from "./join.ts";
import type { Origin } from "./origin.ts";
import { instances } from "./scan-instances.ts";
import { callOnce } from "./session.ts";
import type {
  ConnectionOptions,
  Item,
  QueryInput,
  QueryOptions,
  ScanInput,
  ScanOptions,
  SegmentOptions,
} from "./types.ts";

export type Plan = Origin<Core>;

const MAX_SEGMENTS = 1_000_000;
const MIB = 2 ** 20;
/** The buffer and the cache each stop here, since wasm memory ends at 4 GiB. */
const MAX_HELD_BYTES = 1024 * MIB;
/** More requests of a kind than this are never in flight. */
const MAX_CONCURRENCY = 1024;

const readerRules: Record<keyof QueryOptions, Rule> = {
  ...connectionRules,
  maxBufferBytes: positive,
  onProgress: callable,
  cursor: rule("a string from cursor()", (value) => typeof value === "string"),
  stopAfter: stopAfterRule(),
  readUnitsPerSecond: positive,
  join: record,
  joinConcurrency: integer(1, MAX_CONCURRENCY),
  joinCacheBytes: integer(0),
  maxJoinedBytes: integer(1, 256 * MIB),
};

const segments = integer(1, MAX_SEGMENTS);
const scanOptionRules = { ...readerRules, segments, concurrency: integer(1) };
const onePartition = refused("a query reads one partition, in order");

const belongIn = (place: string, rules: object) =>
  new Map(Object.keys(rules).map((name) => [name, `it belongs in the ${place}`]));
const inOptions = belongIn("options, the second argument", scanOptionRules);
const inInput = belongIn("input, the first argument", queryRules);
const checkScanInput = fields(scanRules, ["TableName"], inOptions);

export function planScan(input: ScanInput, options: ScanOptions): Plan {
  return plan(checkScanInput(input, "input"), fields(scanOptionRules, [], inInput)(options, "options"));
}

export function planQuery(input: QueryInput, options: QueryOptions): Plan {
  const checkInput = fields(queryRules, ["TableName", "KeyConditionExpression"], inOptions);
  const checkOptions = fields(
    { ...readerRules, segments: onePartition, concurrency: onePartition },
    [],
    inInput,
  );
  return plan(checkInput(input, "input"), { ...checkOptions(options, "options"), segments: 1 });
}

export function planSegment(input: ScanInput, options: SegmentOptions): Plan {
  const checkOptions = fields(
    { ...connectionRules, segments, segment: integer(0) },
    ["segment", "segments"],
    inInput,
  );
  const planned = plan(checkScanInput(input, "input"), checkOptions(options, "options"));
  integer(0, options.segments - 1)(options.segment, "options.segment");
  if (input.Select === "COUNT") throw invalidInput('Select: "COUNT" gives no items: use scan().count()');
  return planned;
}

export function planDescribe(input: { TableName: string }, options: ConnectionOptions): Plan {
  const checkInput = fields({ TableName: text }, ["TableName"]);
  return plan(checkInput(input, "input"), fields(connectionRules)(options, "options"));
}

export async function describe(plan: Plan): Promise<Item> {
  const reply = JSON.parse(await callOnce(plan, (core) => core.describe()));
  if (isRecord(reply?.Table)) return reply.Table;
  throw new SegscanError("BadResponse", "The DescribeTable reply cannot be used: it has no Table");
}

function plan(input: ScanInput, options: ScanOptions, connection = resolveConnection(options)): Plan {
  const { numbers } = options;
  const { ms, requests, readUnits, items } = options.stopAfter ?? {};
  const limit = (value: number | undefined) =>
    value === Number.POSITIVE_INFINITY ? undefined : value && finite(value);
  const joins = flattenJoins(options.join ?? {}, input);
  // `Settings` in `src/scan/mod.rs`, but for the connection.
  const settings = {
    input: encodeInput(input, "input"),
    segments: options.segments,
    concurrency: options.concurrency && Math.min(options.concurrency, MAX_CONCURRENCY),
    maxBufferBytes: Math.ceil(Math.min(options.maxBufferBytes ?? 32 * MIB, MAX_HELD_BYTES)),
    numbers: typeof numbers === "function" ? "text" : "exact",
    cursor: options.cursor,
    stopAfter: { ms: limit(ms), requests: limit(requests), readUnits: limit(readUnits), items: limit(items) },
    readUnitsPerSecond: limit(options.readUnitsPerSecond),
    join:
      joins.length === 0
        ? undefined
        : {
            joins,
            concurrency: options.joinConcurrency ?? 16,
            cache_bytes: Math.min(options.joinCacheBytes ?? 16 * MIB, MAX_HELD_BYTES),
            max_bytes: options.maxJoinedBytes ?? 16 * MIB,
          },
  };
  return {
    options,
    connection,
    joinLabels: joins.map(({ label }) => label),
    open(host) {
      const instance = instances.acquire();
      const core = new instance.glue.Core(host, JSON.stringify({ ...settings, connection }));
      return { core, release: () => instances.recycle(instance) };
    },
    from(cursor, stopAfter) {
      const Limit = Math.min(input.Limit ?? Number.POSITIVE_INFINITY, stopAfter.items ?? 2 ** 31);
      return plan(
        Limit < 2 ** 31 ? { ...input, Limit } : input,
        { ...options, cursor, stopAfter },
        connection,
      );
    },
    describe: async () => describeInput(input, settings, connection),
    definition: (spend, signal = options.signal) =>
      describe({ ...plan(input, { ...options, cursor: undefined, signal }, connection), spend }),
  };
}
