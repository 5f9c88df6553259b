// `segscan export`.
import { type Command, Option } from "commander";
import type { Misfits } from "segscan/lake";
import { jsonObject, nonEmpty } from "../arguments.ts";
import { abortOnSignals } from "../exit.ts";
import { amount } from "../report/units.ts";
import { addRunFlag, addScanFlags } from "../transfer/flags.ts";
import { chooseFormat, type ExportFlags, FORMATS, openLakeWriter } from "../transfer/lake.ts";
import { isLocation, refuseTableFlags, storedSupply, tableSupply } from "../transfer/places.ts";
import { answersDryRun, requireRunIdForCaps, transfer } from "../transfer/run.ts";

const MAX_MISFITS_NAMED = 5;

const choice = (flag: string, description: string, choices: readonly string[]) =>
  new Option(flag, description).choices(choices);
const names = (text: string, earlier: string[] = []) => [...earlier, ...text.split(",").map(nonEmpty)];

export function addExport(program: Command): void {
  const command = program
    .command("export")
    .description("Write a table as a Parquet file, a Delta table or a Lance dataset.")
    .argument("<table>", "the table's name or ARN, or the location of a backup or an AWS export", nonEmpty)
    .argument("<location>", "a file or folder, or s3://bucket/prefix", nonEmpty)
    .optionsGroup("Output:")
    .addOption(choice("--format <name>", "default: by the ending .parquet or .lance", FORMATS))
    .addOption(
      choice("--mode <mode>", "for Delta and Lance (default: create)", ["create", "append", "overwrite"]),
    )
    .option("--columns <json>", `such as '{"id":"string","total":"decimal(12,2)"}'`, jsonObject)
    .option("--infer-columns", "also for the attributes that --columns leaves out")
    .addOption(choice("--compression <codec>", "for Parquet and Delta (default: snappy)", ["snappy", "none"]))
    .option("--vectors <names>", "for Lance: round these lists to float32, so that it can search them", names)
    .optionsGroup("Delta's log store:")
    .option("--log-store <table>", "commit through this DynamoDB table, such as delta_log", nonEmpty)
    .option("--log-store-region <name>", "default: the bucket's", nonEmpty)
    .option("--log-store-endpoint-url <url>", "default: --endpoint-url", nonEmpty)
    .addOption(
      choice("--log-store-scheme <scheme>", "as the other writers spell the location", ["s3", "s3a", "s3n"]),
    )
    .option("--switch-commits", "begin or cease to use a log store, once every writer has stopped");
  addRunFlag(command);
  addScanFlags(command);
  command.action(exportTable).addHelpText(
    "after",
    `
A scan is not a snapshot: an item that changes meanwhile is written as it was before or after.

Examples:
  segscan export Orders orders.parquet
  segscan export Orders s3://lake/orders --format delta --mode overwrite --run-id monday
  segscan export s3://exports/AWSDynamoDB/01700000000000-0a1b2c3d s3://lake/orders --format delta
  segscan export Products products.lance --vectors embedding`,
  );
}

async function exportTable(from: string, location: string, flags: ExportFlags): Promise<void> {
  const format = chooseFormat(location, flags);
  requireRunIdForCaps(flags);
  if (isLocation(from)) refuseTableFlags(flags);
  const table = isLocation(from) ? undefined : await tableSupply(from, flags);
  if (table && (await answersDryRun(table))) return;
  const region = table?.source.connection.options.region ?? flags.region;
  const signal = abortOnSignals();
  const supply = table ?? (await storedSupply(from, flags, signal));
  await transfer(supply, flags, signal, {
    verb: "Exported",
    to: location,
    write: await openLakeWriter(format, location, { ...flags, region }, signal),
    details: (receipt) => [
      receipt.version !== undefined && `version ${receipt.version}`,
      describeMisfits(receipt),
    ],
  });
}

function describeMisfits({ misfits = {}, otherMisfits = 0 }: Partial<Misfits>): string | false {
  const counts = Object.entries(misfits).sort(([, one], [, other]) => other - one);
  const total = counts.reduce((sum, [, count]) => sum + count, otherMisfits);
  const named = counts.slice(0, MAX_MISFITS_NAMED).map(([name]) => JSON.stringify(name));
  return (
    total > 0 &&
    `${amount(total, "value")} kept in _extra, of ${named.join(" ")}${counts.length > named.length ? " and others" : ""}`
  );
}
