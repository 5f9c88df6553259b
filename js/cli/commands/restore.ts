// `segscan restore` and `segscan copy`, which write into a table.
import type { Command } from "commander";
import type { Item } from "segscan";
import { jsonObject, nonEmpty, positiveNumber, wholeNumber } from "../arguments.ts";
import type { Connection } from "../connection.ts";
import { abortOnSignals, usageError } from "../exit.ts";
import { addTimeFlag } from "../flags.ts";
import { amount } from "../report/units.ts";
import { connectToTable } from "../source.ts";
import { addPlaceFlags, addRunFlag, addScanFlags, forSecondTable } from "../transfer/flags.ts";
import {
  isLocation,
  type Supply,
  shown,
  storedSupply,
  storeOptions,
  tableSupply,
} from "../transfer/places.ts";
import { answersDryRun, requireRunIdForCaps, transfer } from "../transfer/run.ts";
import { tableOptions, type WriteFlags } from "../transfer/table.ts";

export function addRestore(program: Command): void {
  const command = program
    .command("restore")
    .description("Put a backup, an AWS export, a lake table or a file of typed lines into a table.")
    .argument("<location>", "a folder or file, s3://bucket/prefix or an https:// URL", nonEmpty)
    .argument("<table>", "the table's name or ARN", nonEmpty);
  addWriteFlags(command);
  addTimeFlag(command);
  addPlaceFlags(command);
  command.action(restore).addHelpText(
    "after",
    `
Examples:
  segscan restore ./orders-backup Orders --create
  segscan restore s3://backups/orders/monday Orders --wcu 1000 --run-id monday
  segscan restore s3://exports/AWSDynamoDB/01700000000000-0a1b2c3d Orders --allow-non-empty`,
  );
}

export function addCopy(program: Command): void {
  const command = program
    .command("copy")
    .description("Put one table's items into another, in any account or region.")
    .argument("<from>", "a table's name or ARN", nonEmpty)
    .argument("<to>", "the same", nonEmpty);
  addWriteFlags(command);
  command
    .optionsGroup("The table that is written:")
    .option("--allow-same-table", "even if it is the one that is read");
  addScanFlags(command, { hasSecondTable: true });
  command.action(copy).addHelpText(
    "after",
    `
A scan is not a snapshot: an item that changes meanwhile is copied as it was before or after.

Examples:
  segscan copy Orders Orders2 --create
  segscan copy Orders Orders --profile prod --to-profile staging --rcu 500 --wcu 1000
  segscan copy Orders Orders --create --to-endpoint-url http://127.0.0.1:8000`,
  );
}

function addWriteFlags(command: Command): void {
  command
    .optionsGroup("The table that is written:")
    .option("--create", "if it is missing, create it like the source, with its indexes")
    .option(
      "--definition <json>",
      "create it from this output of describe-table, or input of create-table",
      definition,
    )
    .option("--allow-non-empty", "even if it holds items; those with the same keys are replaced")
    .option("--allow-altered", "even from a projected, index or joined source")
    .option("--wcu, --write-units-per-second <n>", "use no more capacity than this", positiveNumber)
    .option("--write-concurrency <n>", "requests at once (default: 16)", wholeNumber(1024));
  addRunFlag(command).option(
    "--progress <location>",
    "where it is kept (default: the current folder)",
    nonEmpty,
  );
}

function definition(text: string): Item {
  const { Table, ...rest } = jsonObject(text);
  return (Table ?? rest) as Item;
}

async function restore(location: string, table: string, flags: WriteFlags): Promise<void> {
  check(table, flags);
  const connection = await connectToTable(table, flags);
  const signal = abortOnSignals();
  const supply = await storedSupply(location, { ...flags, region: connection.options.region }, signal);
  await writeInto(table, connection, supply, flags, signal, "Restored");
}

async function copy(from: string, to: string, flags: WriteFlags): Promise<void> {
  check(to, flags);
  const supply = await tableSupply(from, flags);
  if (await answersDryRun(supply)) return;
  const connection = await connectToTable(to, forSecondTable(to, flags));
  await writeInto(to, connection, supply, flags, abortOnSignals(), "Copied");
}

function check(table: string, flags: WriteFlags): void {
  if (isLocation(table))
    throw usageError(`${shown(table)} is a location, and the table to write into comes second.`);
  if (flags.progress && !flags.runId) throw usageError("--progress needs --run-id NAME.");
  requireRunIdForCaps(flags);
}

async function writeInto(
  TableName: string,
  connection: Connection,
  supply: Supply,
  flags: WriteFlags,
  signal: AbortSignal,
  verb: string,
): Promise<void> {
  const { runId } = flags;
  const progress = runId && (flags.progress ?? ".");
  const options = {
    ...(progress && (await storeOptions(progress, { region: connection.options.region, ...flags }))),
    ...connection.options,
    ...tableOptions(flags),
    ...{ runId, progress, signal },
  };
  const { writeTable } = await import("segscan/backup");
  await transfer(supply, flags, signal, {
    verb,
    to: TableName,
    write: (reader) => writeTable(reader, { TableName }, options),
    details: ({ writeUnits = 0, deleted = 0, created = false }) => [
      amount(writeUnits, "write unit"),
      deleted > 0 && amount(deleted, "delete"),
      created && "table created",
    ],
    leftBehind: `${TableName} may hold some of the items. To start over, add --allow-non-empty; with --run-id NAME a run can be continued.`,
  });
}
