// `segscan backup`.
import type { Command } from "commander";
import { nonEmpty } from "../arguments.ts";
import { abortOnSignals } from "../exit.ts";
import { addRunFlag, addScanFlags, type TransferFlags } from "../transfer/flags.ts";
import { storeOptions, tableSupply } from "../transfer/places.ts";
import { answersDryRun, requireRunIdForCaps, transfer } from "../transfer/run.ts";

export function addBackup(program: Command): void {
  const command = program
    .command("backup")
    .description("Save a table without loss, in AWS's export format.")
    .argument("<table>", "the table's name or ARN", nonEmpty)
    .argument("<location>", "a folder, or s3://bucket/prefix", nonEmpty);
  addRunFlag(command);
  addScanFlags(command);
  command.action(backup).addHelpText(
    "after",
    `
A scan is not a snapshot: an item that changes meanwhile is saved as it was before or after.

Examples:
  segscan backup Orders ./orders-backup
  segscan backup Orders s3://backups/orders/monday --run-id monday --rcu 500`,
  );
}

async function backup(table: string, location: string, flags: TransferFlags): Promise<void> {
  requireRunIdForCaps(flags);
  const supply = await tableSupply(table, flags);
  if (await answersDryRun(supply)) return;
  const store = await storeOptions(location, { ...flags, region: supply.source.connection.options.region });
  const { writeBackup } = await import("segscan/backup");
  const signal = abortOnSignals();
  await transfer(supply, flags, signal, {
    verb: "Backed up",
    to: location,
    write: (reader) => writeBackup(reader, location, { ...store, runId: flags.runId, signal }),
  });
}
