// An export to a lake as its flags describe it, for one run or for a job.
import type { Item, Reader } from "segscan";
import type { WriteReceipt } from "segscan/backup";
import type { Job } from "segscan/jobs";
import type { ColumnType, LakeTableCommit } from "segscan/lake";
import { usageError } from "../exit.ts";
import { connectToTable, forOtherTable } from "../source.ts";
import type { TransferFlags } from "./flags.ts";
import { storeOptions } from "./places.ts";

export const FORMATS = ["parquet", "delta", "lance"] as const;
type Format = (typeof FORMATS)[number];

export interface ExportFlags extends TransferFlags {
  format?: Format;
  mode?: "create" | "append" | "overwrite";
  columns?: Record<string, ColumnType>;
  inferColumns?: boolean;
  compression?: "snappy" | "none";
  vectors?: string[];
  logStore?: string;
  logStoreRegion?: string;
  logStoreEndpointUrl?: string;
  logStoreScheme?: "s3" | "s3a" | "s3n";
  switchCommits?: boolean;
}

/** The flags that not every format takes. */
const TAKEN_BY: Partial<Record<keyof ExportFlags, Format[]>> = {
  mode: ["delta", "lance"],
  runId: ["delta", "lance"],
  maxTime: ["delta", "lance"],
  maxReadUnits: ["delta", "lance"],
  compression: ["parquet", "delta"],
  vectors: ["lance"],
  logStore: ["delta"],
  switchCommits: ["delta"],
};

export function chooseFormat(location: string, flags: ExportFlags): Format {
  const format =
    flags.format ?? FORMATS.find((name) => name !== "delta" && location.toLowerCase().endsWith(`.${name}`));
  if (!format) throw usageError("Add --format parquet, delta or lance.");
  for (const name of Object.keys(flags) as (keyof ExportFlags)[]) {
    const flag = `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    const formats = TAKEN_BY[name];
    if (formats && !formats.includes(format))
      throw usageError(`${flag} is for --format ${formats.join(" or ")}.`);
    if (name.startsWith("logStore") && !flags.logStore) throw usageError(`${flag} needs --log-store TABLE.`);
  }
  return format;
}

export type LakeReceipt = WriteReceipt<Partial<LakeTableCommit>>;

/** Gives the function that writes to `location`. `flags.region` is the default for the bucket's. */
export async function openLakeWriter(
  format: Format,
  location: string,
  flags: ExportFlags,
  signal?: AbortSignal,
) {
  const { mode, runId, columns, inferColumns, compression, vectors, switchCommits } = flags;
  const store = await storeOptions(location, flags);
  const options = { ...store, signal, columns, inferColumns };
  const lake = await import("segscan/lake");
  const logStore = await openLogStore({ ...flags, region: store.s3?.region ?? flags.region }, signal);
  return (from: Reader<Item> | Job<Item>): Promise<LakeReceipt> => {
    if (format === "lance") return lake.writeLance(from, location, { ...options, mode, runId, vectors });
    if (format === "delta")
      return lake.writeDelta(from, location, {
        ...options,
        mode,
        runId,
        compression,
        logStore,
        switchCommits,
      });
    // A job is refused this format beforehand.
    return lake.writeParquet(from as Reader<Item>, location, { ...options, compression });
  };
}

async function openLogStore(flags: ExportFlags, signal: AbortSignal | undefined) {
  const { logStore: TableName, logStoreScheme: scheme } = flags;
  if (!TableName) return undefined;
  const own = {
    profile: flags.s3Profile,
    region: flags.logStoreRegion,
    endpointUrl: flags.logStoreEndpointUrl,
  };
  const { options } = await connectToTable(TableName, forOtherTable(TableName, flags, own));
  const { DynamoLogStore } = await import("segscan/lake");
  return DynamoLogStore.open({ ...options, TableName, scheme, signal });
}
