// The one way in which every writer is called.
import { type Rule, rule } from "../check.ts";
import { connectionRules } from "../connection.ts";
import { SegscanError } from "../error.ts";
import type { Instances } from "../instances.ts";
import { Work } from "../work.ts";
import { Budget } from "./budget.ts";
import { Slice } from "./run.ts";
import type { Sink, Written } from "./sink.ts";
import { Source } from "./source.ts";
import type { WriteOptions, WriteReceipt } from "./types.ts";

/** After an abort, a store that does not answer is given this long. */
const CLEAN_UP_MS = 3000;

export const writeRules: Record<keyof WriteOptions, Rule> = {
  // Percent-encoded, it must fit a file's name.
  runId: rule(
    "a string of 1 to 200 characters (fewer where they are not ASCII)",
    (id) =>
      typeof id === "string" && id !== "" && !/\p{Cs}/u.test(id) && encodeURIComponent(id).length <= 240,
  ),
  signal: connectionRules.signal,
};

/** A registered symbol, since jobs are another entry of the package. */
export const JOB = /* @__PURE__ */ Symbol.for("segscan.job");

/** What a job has under that symbol. It drives the sink itself. */
export interface JobDriver {
  signal: AbortSignal | undefined;
  run<Plan, Part extends Written, Result extends object>(
    sink: Sink<Plan, Part, Result>,
    options: WriteOptions,
    budget: Budget,
  ): Promise<WriteReceipt<Result>>;
}

/**
 * `makeSink` has each of its requests, to a store or a table, call `spend` first. The reader's signal aborts the
 * writer too.
 */
export async function write<
  Glue extends { interrupt(): void },
  Plan,
  Part extends Written,
  Result extends object,
>(
  reader: unknown,
  options: WriteOptions,
  instances: Instances<Glue>,
  makeSink: (
    work: Work<Glue>,
    spend: () => void,
  ) => Sink<Plan, Part, Result> | Promise<Sink<Plan, Part, Result>>,
): Promise<WriteReceipt<Result>> {
  options.signal?.throwIfAborted();
  const [work, budget] = [new Work(instances), new Budget()];
  const sink = await makeSink(work, budget.spend);
  const controller = new AbortController();
  const job: JobDriver = Object(reader)[JOB];
  const source = job ? undefined : new Source(reader, budget, controller.signal);
  const signals = [options.signal, source ? source.userSignal : job.signal];
  let grace: ReturnType<typeof setTimeout> | undefined;
  const abort = () => {
    const aborted = signals.find((signal) => signal?.aborted);
    if (!aborted) return;
    controller.abort(aborted.reason);
    source?.close(aborted.reason);
    grace ??= setTimeout(() => {
      budget.close();
      work.interrupt();
    }, CLEAN_UP_MS);
  };
  for (const signal of signals) signal?.addEventListener("abort", abort);
  abort();
  try {
    const settings = { ...options, signal: controller.signal };
    return await work.during(settings.signal, () =>
      source ? new Slice(source, sink, settings, budget).run() : job.run(sink, settings, budget),
    );
  } finally {
    for (const signal of signals) signal?.removeEventListener("abort", abort);
    clearTimeout(grace);
    await source?.close(new SegscanError("Cancelled", "The writer has ended"));
  }
}
