// The operators' verbs. They need the ledger, and nothing of the table that is read.
import { Argument, type Command, InvalidArgumentError } from "commander";
import type { JobControl, PendingFilter } from "segscan/jobs";
import { duration, nonEmpty } from "../arguments.ts";
import { codeOf, Stop, usageError } from "../exit.ts";
import { addConnectionFlags, MAX_SEGMENTS } from "../flags.ts";
import { print } from "../output/stream.ts";
import { amount } from "../report/units.ts";
import { addJobCommand, type LedgerFlags, openLedger } from "./ledger.ts";
import { age, exitCodeOf, showStatus, toTable } from "./show.ts";

interface VerbFlags extends LedgerFlags {
  json?: boolean;
  consumer?: string;
  minIdle?: number;
  all?: boolean;
  force?: boolean;
}

/** What `--json` prints, and what is printed without it. */
type Answer = [json: unknown, text: string];
type Verb<Args extends unknown[]> = (job: JobControl, flags: VerbFlags, ...args: Args) => Promise<Answer>;
type Segments = number[] | undefined;

const MAX_SEGMENTS_NAMED = 20;
const SEGMENTS = "such as 3,7,10-20";

function segmentList(text: string): number[] {
  const chosen = new Set<number>();
  for (const part of text.split(",")) {
    const [, first, last = first] = /^(\d+)(?:-(\d+))?$/.exec(part) ?? [];
    if (!(Number(first) <= Number(last) && Number(last) < MAX_SEGMENTS)) {
      throw new InvalidArgumentError(`Give segments' numbers from 0, ${SEGMENTS}.`);
    }
    for (let segment = Number(first); segment <= Number(last); segment++) chosen.add(segment);
  }
  return [...chosen];
}

const segmentsArgument = (name: string, description = SEGMENTS) =>
  new Argument(name, description).argParser(segmentList);

export function addOperatorCommands(parent: Command): void {
  function add<Args extends unknown[]>(name: string, description: string, verb: Verb<Args>): Command {
    const command = addJobCommand(parent, name, description);
    addConnectionFlags(command);
    command.optionsGroup("Options:").option("--json", "print the library's answer as JSON");
    return command.action(async (jobName: string) => {
      const flags = command.opts<VerbFlags>();
      const job = await find(jobName, flags);
      const [json, text] = await verb(job, flags, ...(command.processedArgs.slice(1) as Args));
      await print(flags.json ? JSON.stringify(json) : text);
    });
  }
  const addFilter = (command: Command) =>
    command
      .addArgument(segmentsArgument("[segments]", `only these, ${SEGMENTS}`))
      .option("--consumer <name>", "only those that this worker holds", nonEmpty)
      .option("--min-idle <time>", "only those idle for 90s, 15m, ..., or handed back", duration);

  add("status", "Show progress, lag and failures. Exits with 0 only when the job is complete.", status);
  addFilter(add("pending", "List the segments that have been delivered and are unfinished.", pending));
  add("consumers", "List the workers that have held segments.", consumers);
  addFilter(
    add("claim", "Take pending segments from their workers, and keep them for another.", claim).argument(
      "<to>",
      "that worker's --consumer",
      nonEmpty,
    ),
  );
  add("retry", "Let failed and dropped segments go on from their cursors.", retry).addArgument(
    segmentsArgument("[segments]", `${SEGMENTS} (default: all of them)`),
  );
  add("drop", "Give up segments. The job cannot be complete without them.", drop).addArgument(
    segmentsArgument("<segments>"),
  );
  add("rewind", "Have segments delivered again from their start. Not for a writer's job.", rewind)
    .addArgument(segmentsArgument("[segments]"))
    .option("--all", "every segment");
  add("remove-consumer", "Forget a worker, and hand back its segments.", removeConsumer).argument(
    "<consumer>",
    "its name",
    nonEmpty,
  );
  add("delete", "Remove the job from the ledger. What it has written stays.", remove).option(
    "--force",
    "even if it is not complete, which stops its workers",
  );
}

async function find(name: string, flags: VerbFlags): Promise<JobControl> {
  const [ledger, { findJob }] = await Promise.all([openLedger(flags), import("segscan/jobs")]);
  return findJob(ledger, name).catch((error) => {
    if (codeOf(error) !== "NotFound") throw error;
    throw new Stop(
      `${error.message}.\nCheck the name, and that --ledger, --region and --profile lead to it.`,
    );
  });
}

const filterOf = ({ consumer, minIdle }: VerbFlags, segments: Segments): PendingFilter => ({
  consumer,
  minIdleMs: minIdle && Math.ceil(minIdle),
  segments,
});

function changed(verb: string, segments: number[], more = ""): Answer {
  const named =
    segments.slice(0, MAX_SEGMENTS_NAMED).join(",") + (segments.length > MAX_SEGMENTS_NAMED ? ",..." : "");
  return [segments, `${verb} ${amount(segments.length, "segment")}${named && `: ${named}${more}`}`];
}

async function status(job: JobControl): Promise<Answer> {
  const found = await job.status();
  process.exitCode = exitCodeOf(found);
  return [found, showStatus(found)];
}

async function pending(job: JobControl, flags: VerbFlags, segments: Segments): Promise<Answer> {
  const found = await job.pending(filterOf(flags, segments));
  const rows = found.map((one) => [
    one.segment,
    one.consumer ?? "-",
    age(one.idleMs),
    one.attempts,
    one.items,
  ]);
  return [found, toTable([["SEGMENT", "CONSUMER", "IDLE", "ATTEMPTS", "ITEMS"], ...rows])];
}

async function consumers(job: JobControl): Promise<Answer> {
  const found = await job.consumers();
  const rows = found.map((one) => [one.name, one.pending, age(one.idleMs), age(one.inactiveMs)]);
  return [found, toTable([["CONSUMER", "PENDING", "IDLE", "INACTIVE"], ...rows])];
}

const claim: Verb<[string, Segments]> = async (job, flags, to, segments) =>
  changed("Claimed", await job.claim(to, filterOf(flags, segments)));

const retry: Verb<[Segments]> = async (job, _, segments) => changed("Reopened", await job.retry(segments));

const drop: Verb<[number[]]> = async (job, _, segments) =>
  changed("Dropped", await job.drop(segments), "\nThe job cannot be complete until they are retried.");

async function rewind(job: JobControl, { all = false }: VerbFlags, segments: Segments): Promise<Answer> {
  if (all === (segments !== undefined)) throw usageError("Give either segments or --all.");
  return changed("Rewound", await job.rewind(segments));
}

const removeConsumer: Verb<[string]> = async (job, _, consumer) =>
  changed("Handed back", await job.removeConsumer(consumer));

async function remove(job: JobControl, { force }: VerbFlags): Promise<Answer> {
  // A job whose deletion was cut short has no status.
  const isDone = () =>
    job.status().then(
      ({ done }) => done,
      (error) => codeOf(error) === "NotFound" || Promise.reject(error),
    );
  if (!force && !(await isDone())) {
    throw new Stop(`The job "${job.name}" is not complete. Add --force to give it up.`);
  }
  await job.delete();
  return [{ deleted: job.name }, `Deleted the job "${job.name}"`];
}
