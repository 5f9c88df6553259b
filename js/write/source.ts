// Any reader as a writer sees it: a description, and typed lines with checkpoints.
import { invalidInput } from "../error.ts";
import type { Description } from "../origin.ts";
import { Pool } from "../pool.ts";
import { TAP, type Tap } from "../reader.ts";
import type { Item, StopAfter } from "../types.ts";
import type { Budget } from "./budget.ts";

/** For the lines of a page or two. */
const SPARE_BYTES = 3 * 2 ** 20;

export interface Lines {
  bytes: Uint8Array;
  count: number;
  /** Gives the buffer back, once the bytes have been written. */
  release(): void;
}

/** The place after some lines. `cursor` is `undefined` after the last. */
export interface Checkpoint {
  cursor: string | undefined;
}

export class Source {
  /**
   * After the lines given so far, if those end a page. A page that is continued in its middle is replayed when
   * the table has changed, and an item could then be written twice.
   */
  checkpoint: Checkpoint | undefined;
  readonly stopAfter: StopAfter;
  /** The one in the reader's options. */
  readonly userSignal: AbortSignal | undefined;
  readonly #signal: AbortSignal | undefined;
  readonly #tap: Tap;
  readonly #budget: Budget;
  readonly #pool = new Pool(SPARE_BYTES);
  /** The parts of a page. While a budget may cut it short, they wait here for its end. */
  #held: Lines[] = [];
  #heldEnd: Checkpoint | undefined;
  #mayStop = false;
  #count = 0;
  #settle = () => {};

  constructor(reader: unknown, budget: Budget, signal?: AbortSignal) {
    const tap = Object(reader)[TAP];
    if (!tap)
      throw invalidInput("A writer takes a reader, such as scan(…) itself, and not one of its streams");
    this.#tap = tap.call(reader);
    [this.#budget, this.#signal] = [budget, signal];
    this.userSignal = this.#tap.feed.origin.options.signal;
    this.stopAfter = this.#tap.feed.origin.options.stopAfter ?? {};
  }

  async describe(): Promise<Description & { isMapped: boolean }> {
    this.#tap.feed.throwIfStopped();
    const description = await this.#tap.feed.origin.describe(this.#budget.spend, this.#signal);
    // Files remember a `map` that their items went through.
    return { ...description, isMapped: this.#tap.isMapped || Object(description).isMapped === true };
  }

  definition(): Promise<Item | undefined> {
    return this.#tap.feed.origin.definition(this.#budget.spend, this.#signal);
  }

  /** Starts at `cursor`, or else where the user said. Its requests are taken from the budget. */
  async open(cursor: string | undefined, stopAfter: StopAfter): Promise<void> {
    const { feed } = this.#tap;
    await feed.replace(feed.origin.from(cursor ?? feed.origin.options.cursor, stopAfter));
    this.#mayStop = Object.values(stopAfter).some((limit) => limit !== undefined);
    this.#count = this.#handed();
    if (stopAfter.requests === undefined) return;
    const budget = this.#budget;
    let [unspent, before] = [stopAfter.requests, feed.stats().requests];
    budget.left -= unspent;
    budget.borrow = () => {
      const lent = feed.core?.yieldRequest() ?? false;
      if (lent) unspent--;
      return lent;
    };
    this.#settle = () => {
      budget.borrow = () => false;
      budget.left += unspent - (feed.stats().requests - before);
    };
  }

  /** `undefined` at the clean end, after which `checkpoint` has a value unless no page was finished. */
  async next(): Promise<Lines | undefined> {
    const { feed } = this.#tap;
    while (this.#held.length === 0 || (this.#mayStop && !this.#heldEnd)) {
      const bytes = await this.#tap.next(this.#pool);
      this.#heldEnd = feed.core?.isMidPage() ? undefined : { cursor: feed.cursor() };
      if (bytes) {
        const count = this.#handed() - this.#count;
        this.#count += count;
        this.#held.push({ bytes, count, release: () => this.#pool.give(bytes) });
      } else if (this.#held.length === 0 || !this.#heldEnd) {
        await feed.finish();
        this.#settle();
        this.checkpoint = this.#heldEnd ?? this.checkpoint;
        return undefined;
      }
    }
    const lines = this.#held.shift();
    this.checkpoint = this.#held.length === 0 ? this.#heldEnd : undefined;
    return lines;
  }

  /** Stops the reading, unless it has ended, and waits for that. */
  close(reason: unknown): Promise<void> {
    const { feed } = this.#tap;
    return feed.core ? feed.abandon(reason) : Promise.resolve();
  }

  #handed(): number {
    const { items, dropped } = this.#tap.feed.stats();
    return items - dropped;
  }
}
