// One call's `stopAfter`, shared out among the readers of its segments.
import type { StopAfter } from "../../types.ts";
import type { Budget } from "../../write/budget.ts";
import type { Sink } from "../../write/sink.ts";

const NO_LIMIT = Number.POSITIVE_INFINITY;
/** A lane's last records and its handing back, with a lost swap or two. */
const REQUESTS_TO_LEAVE = 4;
/** A look, a shard's read, the header's and the swap. */
const REQUESTS_TO_TAKE = 4;
const REQUESTS_PER_LANE = 60;
/** How many segments' records a ledger lists at once, at the least. */
const SEGMENTS_PER_LIST = 16_000;

export class Allowance {
  /** Its `left` lacks the shares of the running lanes. */
  readonly budget: Budget;
  readonly until: number;
  /** How many segments may be held at once. */
  readonly lanes: number;
  #items: number;
  #readUnits: number;
  /** Requests that no reader gets. */
  #kept: number;
  readonly #forStatus: number;

  constructor(stopAfter: StopAfter, budget: Budget, concurrency: number, segments: number) {
    this.budget = budget;
    budget.left = stopAfter.requests ?? NO_LIMIT;
    this.until = Date.now() + (stopAfter.ms ?? NO_LIMIT);
    this.lanes = Math.max(Math.min(concurrency, Math.floor(budget.left / REQUESTS_PER_LANE)), 1);
    [this.#items, this.#readUnits] = [stopAfter.items ?? NO_LIMIT, stopAfter.readUnits ?? NO_LIMIT];
    this.#forStatus = 1 + Math.ceil(segments / SEGMENTS_PER_LIST);
    this.#kept = this.#forStatus + this.lanes * REQUESTS_TO_LEAVE;
  }

  /** Keeps back what a sink needs to finish each lane's part. */
  keepFor(sink: Pick<Sink, "share" | "itemsPerSecond">): void {
    const inTime = (Math.max(this.until - Date.now(), 1) * (sink.itemsPerSecond ?? NO_LIMIT)) / 1000;
    this.#items = Math.min(this.#items, Math.ceil(inTime));
    if (this.budget.left === NO_LIMIT) return;
    const each = Math.max(Math.floor((this.#free - REQUESTS_TO_TAKE) / this.lanes), 0);
    const { requests, items = NO_LIMIT } = sink.share(each);
    // One more is for the part's own record.
    this.#kept += (each - Math.max(requests, 0) + 1) * this.lanes;
    this.#items = Math.min(this.#items, items * this.lanes);
  }

  get isLate(): boolean {
    return Date.now() >= this.until;
  }

  /** Whether there is enough to start another reader with. */
  get hasShare(): boolean {
    return this.#free > 0 && this.#items > 0 && this.#readUnits > 0 && !this.isLate;
  }

  /** Whether one more request could leave too few to hand back. */
  get isExhausted(): boolean {
    return this.budget.left <= this.#forStatus + (this.lanes * REQUESTS_TO_LEAVE) / 2;
  }

  /** For one of `among` readers that are about to start. `undefined` if nothing is left. */
  share(among: number): StopAfter | undefined {
    if (!this.hasShare) return undefined;
    const limit = (value: number) => (value === NO_LIMIT ? undefined : value);
    const share = {
      ms: limit(Math.max(this.until - Date.now(), 1)),
      requests: limit(Math.ceil(this.#free / among)),
      items: limit(Math.ceil(this.#items / among)),
      readUnits: limit(this.#readUnits / among),
    };
    this.budget.left -= share.requests ?? 0;
    this.#items -= share.items ?? 0;
    this.#readUnits -= share.readUnits ?? 0;
    return share;
  }

  settle(share: StopAfter, used: { requests: number; items: number; readUnits: number }): void {
    this.budget.left += (share.requests ?? 0) - used.requests;
    this.#items += (share.items ?? 0) - used.items;
    this.#readUnits += (share.readUnits ?? 0) - used.readUnits;
  }

  get #free(): number {
    return this.budget.left - this.#kept;
  }
}
