// What a command reads from: a table, or a location that holds a backup or a lake table.
import type { Item, Reader, ScanOptions } from "segscan";
import { connect } from "../connection.ts";
import { usageError } from "../exit.ts";
import type { Named } from "../report/meter.ts";
import { openReader, regionOfArn, resolveSource, retryOf, type Source } from "../source.ts";
import type { TransferFlags } from "./flags.ts";
import { identify } from "./identify.ts";

export interface Supply {
  kind: "table" | "backup" | "lake table";
  source: Source | Named;
  open(options: Pick<ScanOptions, "signal" | "onProgress">): Reader<Item>;
}

/** The flags that only a table can honour. Ignoring them would give more than was asked for. */
const TABLE_FLAGS = {
  filter: "--filter",
  filterExpression: "--filter-expression",
  key: "--key",
  keyConditionExpression: "--key-condition-expression",
  attributes: "--attributes",
  projectionExpression: "--projection-expression",
  indexName: "--index",
  join: "--join",
  maxReadUnits: "--max-read-units",
  dryRun: "--dry-run",
};

/** A table's name has no slash, and its ARN is told by its start. */
export const isLocation = (text: string) => !regionOfArn(text) && /[/\\]|^\.\.?$/.test(text);

/** A URL's query may be a signature. */
export const shown = (location: string) => location.replace(/^(https?:[^?]*)\?.*/is, "$1");

export function refuseLocation(table: string): void {
  if (isLocation(table)) throw usageError(`${shown(table)} is a location, and a table's name belongs here.`);
}

export function refuseTableFlags(flags: TransferFlags): void {
  const given = Object.entries(TABLE_FLAGS).find(([name]) => name in flags);
  if (given) throw usageError(`${given[1]} applies to a table, and here only files are read.`);
}

export async function storeOptions(location: string, flags: TransferFlags) {
  const retry = retryOf(flags);
  if (!/^s3a?:\/\//i.test(location)) return { retry };
  const [profile, region] = [flags.s3Profile ?? flags.profile, flags.s3Region ?? flags.region];
  const { options } = await connect({ profile, region, endpointUrl: flags.s3EndpointUrl }, "s3");
  return { retry, s3: options };
}

export async function tableSupply(table: string, flags: TransferFlags): Promise<Supply & { source: Source }> {
  refuseLocation(table);
  const source = await resolveSource(table, flags);
  return { kind: "table", source, open: (options) => openReader(source, options) };
}

export async function storedSupply(
  location: string,
  flags: TransferFlags,
  signal: AbortSignal,
): Promise<Supply> {
  const store = await storeOptions(location, flags);
  const { kind, read } = await identify(location, { ...store, signal });
  return {
    kind,
    source: { table: shown(location), flags },
    open: (options) => read(location, { ...store, ...options, stopAfter: { ms: flags.maxTime } }),
  };
}
