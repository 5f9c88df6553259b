// The batches of one reader, and the rules for who may read them and when the cursor is known.

import { codeOf, SegscanError } from "./error.ts";
import type { Taken } from "./host.ts";
import type { Origin, ReaderCore } from "./origin.ts";
import type { Pool } from "./pool.ts";
import { Session } from "./session.ts";
import type { Stats } from "./types.ts";

/** `Format` in `src/scan/output.rs`. */
export type Format = "items" | "batches" | "plain" | "typed" | "csv" | "count" | "checksum";

export interface Output {
  format: Format;
  csv?: { columns: readonly string[] | undefined; escapeFormulas: boolean } | undefined;
  /** Whether objects are taken, and brought back to `convert`. */
  mapped?: boolean;
  /** Whether `handed` means that the consumer has finished with the items, so that a failure leaves a cursor. */
  confirms?: boolean;
  /** `Changes` in `src/stored/handout.rs`. */
  changes?: "only" | "writes" | undefined;
}

export class Feed {
  /** Set by a consumer that hands out items between calls: has it tell how many so far. */
  catchUp: () => void = () => {};
  /** Set by the same: has it hand out no more. */
  onStop: () => void = () => {};
  origin: Origin;
  #session: Session;
  #output: Output | undefined;
  #started = false;
  /** Unlike a stop, this can follow the clean end: the last `onProgress` may throw. */
  #abandoned: { reason: unknown } | undefined;
  #last: { stats: string; cursor: string | undefined } | undefined;
  #progressDue = false;
  readonly #hooks = { onProgress: () => this.#queueProgress(), onStop: () => this.onStop() };

  constructor(origin: Origin) {
    this.origin = origin;
    this.#session = new Session(origin, this.#hooks);
  }

  /** Before the first read, has a writer's checkpoint and budgets replace the user's. */
  async replace(origin: Origin): Promise<void> {
    this.throwIfStopped();
    // Closed first, so that the new session gets its instance.
    await this.#close();
    const ended = this.#session.stopped ?? this.#abandoned;
    if (ended) throw ended.reason;
    [this.#session, this.origin, this.#last] = [new Session(origin, this.#hooks), origin, undefined];
  }

  /** `undefined` once closed. */
  get core(): ReaderCore | undefined {
    return this.#session.core;
  }

  claim(output: Output): void {
    if (this.#output) throw alreadyRead();
    this.#output = output;
  }

  /** Starts work in the core before the first read. A stop that came earlier shows at that read. */
  prefetch(begin: (core: ReaderCore) => Promise<unknown>): void {
    if (this.core && !this.#session.stopped && !this.origin.options.signal?.aborted)
      this.#session.start(begin);
  }

  /** Whether a batch can be taken. The first call starts the scan, and `false` is its clean end. */
  async ready(): Promise<boolean> {
    if (this.#last && !this.#session.stopped) return false;
    if (!this.#started) {
      this.#started = true;
      this.#session.start((core) => core.run(JSON.stringify({ mapped: false, ...this.#output })));
    }
    return this.#session.call((core) => core.ready());
  }

  takeObjects(): Taken {
    return this.#session.live().takeObjects();
  }

  /** Without a pool, they have a buffer of their own, as users expect. */
  takeBytes(pool: Pick<Pool, "copy"> = { copy: (view) => view.slice() }): Uint8Array {
    return this.#session.live().takeBytes(pool);
  }

  convert(typedItems: Uint8Array): Uint8Array {
    return this.#session.live().convert(typedItems);
  }

  handed(count: number, dropped: number): void {
    this.#session.core?.handed(count, dropped);
  }

  throwIfStopped(): void {
    this.#session.live();
  }

  /** After the clean end. */
  async finish(): Promise<void> {
    await this.#close();
    if (this.#session.stopped) throw this.#session.stopped.reason;
    await this.origin.options.onProgress?.(this.stats());
  }

  /** After a failure, or when the consumer leaves. */
  async abandon(reason: unknown): Promise<void> {
    this.#abandoned ??= { reason };
    this.#session.stop(reason);
    await this.#close();
  }

  /** Leaves the closing to the consumer, who may yet confirm a batch. */
  async dispose(): Promise<void> {
    this.#session.stop(new SegscanError("Cancelled", "The reader was disposed of before its end"));
    await this.#session.settled();
  }

  cursor(): string | undefined {
    const ended = this.#session.stopped ?? this.#abandoned;
    if (ended && this.#started && !this.#output?.confirms) {
      // A loop meets this before the failure itself, when it takes a cursor after a byte stream's last line.
      throw new SegscanError(
        "CursorUnknown",
        `The stream ended with ${codeOf(ended.reason)}, so what its consumer finished is unknown. ` +
          "Continue from the last cursor taken inside the loop, or use forEachBatch",
        { cause: ended.reason },
      );
    }
    this.catchUp();
    return this.#last ? this.#last.cursor : this.#session.core?.cursor();
  }

  stats(): Stats {
    this.catchUp();
    if (!this.#last) return readStats(this.#session.core?.stats() as string, this.origin);
    const { waitingOn: _, ...stats } = readStats(this.#last.stats, this.origin);
    return { ...stats, bufferedBytes: 0 };
  }

  #close(): Promise<void> {
    return this.#session.close((core) => {
      this.catchUp();
      this.#last = { stats: core.stats(), cursor: core.cursor() };
    });
  }

  /** The core is on the stack, so the callback waits for a microtask. What it throws fails the scan. */
  #queueProgress(): void {
    const { onProgress } = this.origin.options;
    if (!onProgress || this.#progressDue) return;
    this.#progressDue = true;
    Promise.resolve()
      .then(() => {
        this.#progressDue = false;
        return this.#session.stopped || onProgress(this.stats());
      })
      .catch((error) => this.#session.stop(error));
  }
}

function readStats(json: string, { joinLabels }: Origin): Stats {
  const { done, totals, traffic, ...rest } = JSON.parse(json);
  rest.joins &&= Object.fromEntries(joinLabels.map((label, index) => [label, rest.joins[index]]));
  const present = Object.entries(rest).filter(([, value]) => value !== null);
  return { done, ...totals, ...traffic, ...Object.fromEntries(present) };
}

export function alreadyRead(): SegscanError {
  return new SegscanError("AlreadyRead", "A reader is read once: make a new one to read the items again");
}
