// The table that a command reads, as its flags describe it.
import { type Item, query, type Reader, type ScanOptions, type Stats, scan } from "segscan";
import { type Connection, type ConnectionFlags, connect } from "./connection.ts";
import { EXIT, Stop, usageError } from "./exit.ts";
import type { SourceFlags } from "./flags.ts";
import { buildRequest, isQuery, type Request } from "./input/request.ts";
import { amount } from "./report/units.ts";

export interface Source extends Request {
  table: string;
  flags: SourceFlags;
  connection: Connection;
}

export async function resolveSource(argument: string | undefined, flags: SourceFlags): Promise<Source> {
  const table = argument ?? flags.tableName;
  if (!table) throw usageError('Name the table, as in "segscan scan Orders".');
  if (argument && flags.tableName) throw usageError("Give the table or --table-name, not both.");
  const request = buildRequest(table, flags);
  return { ...request, table, flags, connection: await connectToTable(table, flags) };
}

export const regionOfArn = (table: string) => /^arn:[^:]+:dynamodb:([^:]+):/.exec(table)?.[1];

export async function connectToTable(table: string, flags: SourceFlags): Promise<Connection> {
  const connection = await connect({ ...flags, region: flags.region ?? regionOfArn(table) });
  connection.options.retry = retryOf(flags);
  return connection;
}

/** The flags as they apply to a further table, whose `own` come first. */
export function forOtherTable<Flags extends SourceFlags>(
  table: string,
  flags: Flags,
  own: ConnectionFlags,
): Flags {
  return {
    ...flags,
    profile: own.profile ?? flags.profile,
    region: own.region ?? regionOfArn(table) ?? flags.region,
    endpointUrl: own.endpointUrl ?? flags.endpointUrl,
  };
}

export const retryOf = (flags: SourceFlags) => ({
  attempts: flags.maxAttempts,
  timeoutMs: flags.requestTimeout,
  throttleMs: flags.throttleTimeout,
});

/** What a reader and a job both take. */
export function readingOptions({ connection, flags }: Source) {
  const { segments, concurrency, readUnitsPerSecond } = flags;
  const { join, joinConcurrency, joinCacheBytes, maxJoinedBytes } = flags;
  return {
    ...connection.options,
    ...{ segments, concurrency, readUnitsPerSecond, join, joinConcurrency, joinCacheBytes, maxJoinedBytes },
  };
}

/** Checks the cursor, and sends nothing yet. Do not read it if `isFinished` holds for its stats. */
export function openReader(source: Source, own: ScanOptions): Reader<Item> {
  const { input, flags } = source;
  const open = (stopAfter?: ScanOptions["stopAfter"]) => {
    const options = { ...readingOptions(source), stopAfter, ...own };
    return isQuery(input) ? query(input, options) : scan(input, options);
  };
  // `--max-items` counts over all runs of a cursor, and the library's budgets over one.
  const earlier = own.cursor && flags.maxItems ? open().stats().items : 0;
  const items = flags.maxItems && Math.max(flags.maxItems - earlier, 1);
  return open({ ms: flags.maxTime, readUnits: flags.maxReadUnits, items });
}

export function isFinished({ flags }: Source, stats: Stats): boolean {
  return stats.done || stats.items >= (flags.maxItems ?? Number.POSITIVE_INFINITY);
}

/** For a run that went from `before` to `after`, and ended cleanly but unfinished. */
export function stoppedAtCap({ flags }: Source, before: Stats, after: Stats): Stop {
  const isSpent = !flags.maxTime || after.readUnits - before.readUnits >= (flags.maxReadUnits ?? Number.NaN);
  const soFar = `${amount(after.items, "item")} and ${amount(after.readUnits, "read unit")} so far`;
  return new Stop(`Stopped at ${isSpent ? "--max-read-units" : "--max-time"}, with ${soFar}.`, EXIT.capped);
}

/** The cursor, or `null` once the reader has failed. */
export function cursorIfKnown(reader: Reader<unknown>): string | undefined | null {
  try {
    return reader.cursor();
  } catch {
    return null;
  }
}

export const continueFrom = (cursor: string) =>
  `To continue, run the same command with:\n  --cursor ${cursor}`;
