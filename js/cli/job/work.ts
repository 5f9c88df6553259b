// `segscan job backup`, `copy` and `export`: one worker of a writer's job. The first to come starts it.
import type { Command } from "commander";
import type { Item } from "segscan";
import type { Job } from "segscan/jobs";
import { duration, nonEmpty, wholeNumber } from "../arguments.ts";
import { abortOnSignals, codeOf, EXIT, Stop, Unfinished } from "../exit.ts";
import { MAX_SEGMENTS } from "../flags.ts";
import { amount } from "../report/units.ts";
import { readingOptions, type Source } from "../source.ts";
import type { TransferFlags } from "../transfer/flags.ts";
import { shown, tableSupply } from "../transfer/places.ts";
import { addJobCommand, type LedgerFlags, openLedger } from "./ledger.ts";
import { TARGETS, type Target } from "./targets.ts";

interface WorkFlags extends TransferFlags, LedgerFlags {
  consumer?: string;
  lease?: number;
  maxDeliveries?: number;
}

/** The flags of the plain commands that a job has no use for, or has in its own way. */
const NOT_TAKEN = ["runId", "progress", "dryRun", "key", "keyConditionExpression", "segments", "concurrency"];
const TO_CONTINUE = "The job keeps its progress. To continue, run the same command again.";

export function addWorkCommands(job: Command, program: Command): void {
  for (const plain of program.commands) {
    const target = TARGETS[plain.name()];
    if (!target) continue;
    const command = addJobCommand(job, plain.name(), target.description)
      .argument("<table>", "the name or ARN of the table that is read", nonEmpty)
      .argument(...target.argument, nonEmpty)
      .optionsGroup("Job:")
      .option(
        "--segments <n>",
        "for all workers together (default: the job's, or 64)",
        wholeNumber(MAX_SEGMENTS),
      )
      .option("--concurrency <n>", "segments that this worker holds at once (default: 4)", wholeNumber(256))
      .option("--consumer <name>", "this worker's name (default: random)", nonEmpty)
      .option("--lease <time>", "until a silent worker's segments go to others (default: 30s)", duration)
      .option(
        "--max-deliveries <n>",
        "that may fail before a segment is set aside (default: 5)",
        wholeNumber(1_000_000),
      );
    for (const option of plain.options) {
      if (!NOT_TAKEN.includes(option.attributeName())) command.addOption(option);
    }
    command.action((name, table, to, flags) => work(target, name, table, to, flags));
  }
}

async function work(
  target: Target,
  name: string,
  table: string,
  to: string,
  flags: WorkFlags,
): Promise<void> {
  const { source } = await tableSupply(table, flags);
  const write = await target.prepare(to, flags, source.connection.options.region);
  const job = await open(name, source, flags);
  const { done, items } = await write(job).catch((error) => {
    const code = codeOf(error) ?? "";
    if (code === "Incomplete")
      throw new Stop(
        error.message.replace("call retry(), and write", 'run "segscan job retry", and run this'),
      );
    throw ["Conflict", "InvalidInput", "NotFound"].includes(code)
      ? error
      : new Unfinished(error, TO_CONTINUE);
  });
  if (!done) {
    const stop = new Stop(`Stopped at this worker's cap, with ${amount(items, "item")} so far.`, EXIT.capped);
    throw new Unfinished(stop, TO_CONTINUE);
  }
  if (flags.quiet) return;
  process.stderr.write(
    `The job "${name}" has ${amount(items, "item")} from ${table} in ${shown(to)} (complete)\n`,
  );
}

async function open(name: string, source: Source, flags: WorkFlags): Promise<Job<Item>> {
  const ledger = await openLedger({ ...flags, region: source.connection.options.region });
  const { openJob } = await import("segscan/jobs");
  return openJob(ledger, name, source.input, {
    ...readingOptions(source),
    consumer: flags.consumer,
    leaseMs: flags.lease && Math.ceil(flags.lease),
    maxAttempts: flags.maxDeliveries,
    stopAfter: { ms: flags.maxTime, readUnits: flags.maxReadUnits },
    signal: abortOnSignals(),
  });
}
