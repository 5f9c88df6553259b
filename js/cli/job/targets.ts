// Where a job's items go, by the name of the command whose flags say how.
import type { Item } from "segscan";
import type { WriteReceipt } from "segscan/backup";
import type { Job } from "segscan/jobs";
import { usageError } from "../exit.ts";
import { connectToTable } from "../source.ts";
import { forSecondTable, type TransferFlags } from "../transfer/flags.ts";
import { chooseFormat, type ExportFlags, openLakeWriter } from "../transfer/lake.ts";
import { refuseLocation, storeOptions } from "../transfer/places.ts";
import { tableOptions, type WriteFlags } from "../transfer/table.ts";

type Write = (job: Job<Item>) => Promise<WriteReceipt>;

export interface Target {
  description: string;
  argument: [name: string, description: string];
  /** Checks the flags before the job is opened. `region` is that of the table that is read. */
  prepare(to: string, flags: TransferFlags, region: string): Promise<Write>;
}

const LOCATION: Target["argument"] = ["<location>", "s3://bucket/prefix, or a folder that all workers share"];

export const TARGETS: Record<string, Target> = {
  backup: { description: "Start or join a job that saves a backup.", argument: LOCATION, prepare: toBackup },
  copy: {
    description: "Start or join a job that fills another table.",
    argument: ["<to>", "that table's name or ARN"],
    prepare: toTable,
  },
  export: {
    description: "Start or join a job that writes a Delta table or a Lance dataset.",
    argument: LOCATION,
    prepare: toLake,
  },
};

async function toBackup(location: string, flags: TransferFlags, region: string): Promise<Write> {
  const store = await storeOptions(location, { ...flags, region });
  const { writeBackup } = await import("segscan/backup");
  return (job) => writeBackup(job, location, store);
}

async function toTable(TableName: string, flags: WriteFlags): Promise<Write> {
  refuseLocation(TableName);
  const connection = await connectToTable(TableName, forSecondTable(TableName, flags));
  const { writeTable } = await import("segscan/backup");
  return (job) => writeTable(job, { TableName }, { ...connection.options, ...tableOptions(flags) });
}

async function toLake(location: string, flags: ExportFlags, region: string): Promise<Write> {
  if ((!flags.format && !/\.lance$/i.test(location)) || flags.format === "parquet")
    throw usageError("Add --format delta or lance: a job writes no single file.");
  return openLakeWriter(chooseFormat(location, flags), location, { ...flags, region });
}
