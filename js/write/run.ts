// Drives a writer from a reader, in one call or in slices that continue each other.
import { codeOf, invalidInput, SegscanError } from "../error.ts";
import { type Budget, tooSmall } from "./budget.ts";
import { hash, Progress, randomName } from "./progress.ts";
import type { PartWriter, Run, Sink, Written } from "./sink.ts";
import type { Checkpoint, Lines, Source } from "./source.ts";
import type { WriteOptions, WriteReceipt } from "./types.ts";

/** A slow source's part is finished after this long, which bounds what a crash repeats. */
export const CHECKPOINT_MS = 60_000;

/** One call of a writer. `budget` is the one whose `spend` the sink's hosts and store call. */
export class Slice<Plan, Part extends Written, Result extends object> {
  readonly #source: Source;
  readonly #sink: Sink<Plan, Part, Result>;
  readonly #options: WriteOptions;
  readonly #budget: Budget;
  /** Keeps this call's files apart from those of a call that died, or that only seems to have. */
  readonly #name = randomName().slice(0, 8);
  #progress!: Progress<Plan, Part, WriteReceipt<Result>>;
  #part: { writer: PartWriter<Part>; items: number; since: number } | undefined;
  #partsOpened = 0;
  #isCommitting = false;
  /** The last part's finish and checkpoint, which run beside the next part's writing. */
  #recording: Promise<void> = Promise.resolve();

  constructor(source: Source, sink: Sink<Plan, Part, Result>, options: WriteOptions, budget: Budget) {
    [this.#source, this.#sink, this.#options, this.#budget] = [source, sink, options, budget];
  }

  async run(): Promise<WriteReceipt<Result>> {
    const [sink, { runId }] = [this.#sink, this.#options];
    this.#budget.left = this.#source.stopAfter.requests ?? Number.POSITIVE_INFINITY;
    const description = await this.#source.describe();
    if (description.isChanges && (!sink.takesChanges || description.isMapped)) {
      throw invalidInput(
        "An incremental export holds changes: only changes() and writeTable, without map, read it",
      );
    }
    const progress = new Progress<Plan, Part, WriteReceipt<Result>>(
      sink.records,
      runId,
      sink.target,
      await hash(JSON.stringify([description.identity, description.isMapped])),
    );
    this.#progress = progress;
    this.#options.signal?.throwIfAborted();
    await progress.load();
    if (progress.state.receipt) return progress.state.receipt;
    try {
      if (!progress.state.isRead) await this.#copy(description);
      if (progress.state.isRead) return await this.#commit();
    } catch (error) {
      if (progress.isOvertaken) return this.#giveWay(error);
      const canGoOn = runId !== undefined || (sink.isDirect && !progress.state.isRead);
      if (codeOf(error) !== "BudgetTooSmall" || !progress.hasAdvanced || !canGoOn) throw error;
    } finally {
      // Nothing can continue it. A commit that has failed may yet have taken effect.
      if (runId === undefined && progress.state.plan !== undefined && !this.#isCommitting) {
        await sink.discard(this.#plan, []).catch(() => {});
      }
    }
    const { items, cursor } = progress.state;
    return { done: false, items, ...(sink.isDirect && runId === undefined && { cursor }) };
  }

  async #copy(description: Run["source"]): Promise<void> {
    const [source, sink, progress] = [this.#source, this.#sink, this.#progress];
    let hasEnded = false;
    const next = async () => {
      const lines = hasEnded ? undefined : await source.next();
      hasEnded = !lines;
      return lines && { ...lines, checkpoint: source.checkpoint };
    };
    // A budget that no slice could use is refused before the run begins.
    this.#sourceBudgets();
    // Without a sample to wait for, a target that will not do is refused before anything is read.
    if (progress.state.plan === undefined && sink.sampleBytes === 0) await this.#prepare(description, []);
    await this.#openSource();
    const sample: (Lines & { checkpoint: Checkpoint | undefined })[] = [];
    try {
      if (progress.state.plan === undefined) {
        for (let bytes = 0; bytes < sink.sampleBytes && !hasEnded; ) {
          const lines = await next();
          if (lines) bytes += sample[sample.push(lines) - 1]?.bytes.length ?? 0;
        }
        // A plan that was made from no items would hold for all that come later.
        if (sample.length === 0 && !source.checkpoint) throw noPage();
        await this.#prepare(description, sample);
      }
      // Its requests are all in its own share, and taking the source's would end the slice early.
      if (sink.isDirect) this.#budget.borrow = () => false;
      for (let lines = sample.shift() ?? (await next()); lines; lines = sample.shift() ?? (await next())) {
        const isDue = await this.#write(lines);
        if (isDue && lines.checkpoint?.cursor !== undefined) await this.#record(lines.checkpoint);
      }
      if (!source.checkpoint) throw noPage();
      await this.#record(source.checkpoint);
      await this.#recording;
    } catch (error) {
      await source.close(error);
      await this.#recording.catch(() => {});
      await this.#part?.writer.abort().catch(() => {});
      throw error;
    }
  }

  async #prepare(source: Run["source"], sample: Lines[]): Promise<void> {
    const { runId, signal } = this.#options;
    const run = { id: this.#progress.state.id, runId, source, definition: () => this.#source.definition() };
    signal?.throwIfAborted();
    const plan = await this.#sink.prepare({ ...run, sample: sample.map(({ bytes }) => bytes) });
    signal?.throwIfAborted();
    await this.#progress.begin(plan);
  }

  async #openSource(): Promise<void> {
    const { cursor } = this.#progress.state;
    try {
      await this.#source.open(cursor, this.#sourceBudgets());
    } catch (cause) {
      if (cursor === undefined || codeOf(cause) !== "InvalidCursor") throw cause;
      const message = `The run "${this.#options.runId}" cannot go on with this source: ${Object(cause).message}`;
      throw new SegscanError("Conflict", message, { cause });
    }
  }

  /** Another call has taken the run on. If it has already cleared away what does not count, we clear away ours. */
  async #giveWay(conflict: unknown): Promise<WriteReceipt<Result>> {
    const progress = this.#progress;
    try {
      await progress.load();
      if (progress.state.isRead) await this.#sink.discard(this.#plan, await progress.parts());
    } catch {}
    if (progress.state.receipt) return progress.state.receipt;
    throw conflict;
  }

  #sourceBudgets() {
    const stopAfter = { ...this.#source.stopAfter };
    const inTime = Math.ceil(
      ((stopAfter.ms ?? Number.NaN) * (this.#sink.itemsPerSecond ?? Number.NaN)) / 1000,
    );
    if (inTime < (stopAfter.items ?? Number.POSITIVE_INFINITY)) stopAfter.items = inTime;
    if (!Number.isFinite(this.#budget.left)) return { ...stopAfter, requests: undefined };
    const { requests, items } = this.#sink.share(this.#budget.left);
    if (requests < 1 || items === 0) throw tooSmall();
    return {
      ...stopAfter,
      requests,
      items: items ? Math.min(items, stopAfter.items ?? items) : stopAfter.items,
    };
  }

  /** Says whether the part should be finished. */
  async #write({ bytes, count, release }: Lines): Promise<boolean> {
    this.#options.signal?.throwIfAborted();
    const name = () =>
      `${this.#progress.state.id}-${this.#name}-${String(this.#partsOpened++).padStart(5, "0")}`;
    this.#part ??= { writer: this.#sink.open(this.#plan, name()), items: 0, since: Date.now() };
    this.#part.items += count;
    const isFull = await this.#part.writer.write(bytes);
    release();
    return isFull || (this.#options.runId !== undefined && Date.now() - this.#part.since >= CHECKPOINT_MS);
  }

  async #record(checkpoint: Checkpoint): Promise<void> {
    await this.#recording;
    this.#options.signal?.throwIfAborted();
    const part = this.#part;
    this.#part = undefined;
    this.#recording = (async () => {
      const written = part && (await finishPart(part.writer, part.items));
      this.#options.signal?.throwIfAborted();
      await this.#progress.advance(checkpoint, written);
    })();
    // It is awaited later. Until then, a failure must not be left unhandled, nor the source left reading.
    this.#recording.catch((error) => this.#source.close(error));
    if (this.#sink.isDirect) await this.#recording;
  }

  async #commit(): Promise<WriteReceipt<Result>> {
    const [sink, progress, { runId, signal }] = [this.#sink, this.#progress, this.#options];
    const parts = await progress.parts();
    if (runId !== undefined) await sink.discard(this.#plan, parts);
    signal?.throwIfAborted();
    this.#isCommitting = true;
    const receipt = {
      ...(await sink.commit(this.#plan, parts)),
      done: true as const,
      items: progress.state.items,
    };
    await progress.finish(receipt);
    return receipt;
  }

  get #plan(): Plan {
    return this.#progress.state.plan as Plan;
  }
}

const noPage = () => tooSmall("raise the budget, or lower Limit so that a page fits into it");

/** Checks that the part holds every item that it was given. */
export async function finishPart<Part extends Written>(
  writer: PartWriter<Part>,
  items: number,
): Promise<Part> {
  try {
    const part = await writer.finish();
    if (part.items === items) return part;
    throw new SegscanError("Corrupt", `A writer was given ${items} items, but wrote ${part.items}`);
  } catch (error) {
    await writer.abort().catch(() => {});
    throw error;
  }
}
