// The part that one worker is writing for one shard. Its pages may come from several of the shard's segments, so
// that small segments do not make small files. One write records the part and the cursors of them all.
import { codeOf } from "../../error.ts";
import { CHECKPOINT_MS, finishPart } from "../../write/run.ts";
import type { PartWriter, Written } from "../../write/sink.ts";
import type { Lines } from "../../write/source.ts";
import { type Lease, type Leases, leaseLost, type Mark } from "../worker/leases.ts";

/** A part as the ledger keeps it. The parts that count are those which a shard leads to. */
export interface Link<Part> {
  part: Part;
  earlier: string | null;
}

export interface Destination {
  open(name: string): PartWriter<Written>;
  keep(name: string, link: Link<Written>): Promise<void>;
  /** Is told that files may be left which do not count. */
  litter(): void;
}

/** Only within `exclusively` may its other methods be called. */
export class Pile {
  /** How many lanes may still add to it. */
  feeders = 0;
  readonly #destination: Destination;
  readonly #leases: Leases;
  #turn: Promise<unknown> = Promise.resolve();
  /** Every segment with anything unrecorded. */
  readonly #marks = new Map<Lease, Mark>();
  #part:
    | { writer: PartWriter<Written>; name: string; lead: Lease; items: number; isFull: boolean }
    | undefined;
  #since = 0;
  #opened = 0;

  constructor(destination: Destination, leases: Leases) {
    [this.#destination, this.#leases] = [destination, leases];
  }

  /** If `use` fails, the part is given up, since it may hold half a page. */
  exclusively(use: () => Promise<void>): Promise<void> {
    const used = this.#turn.then(async () => {
      if ([...this.#marks.keys()].some(({ control }) => control.signal.aborted)) await this.#spoil();
      try {
        await use();
      } catch (error) {
        await this.#spoil().catch(() => {});
        throw error;
      }
    });
    this.#turn = used.catch(() => {});
    return used;
  }

  async write(lease: Lease, { bytes, count, release }: Lines): Promise<void> {
    if (!this.#marks.has(lease)) this.mark({ lease, next: "keep" });
    const name = `${lease.segment}-${lease.token}-${this.#opened}`;
    if (!this.#part) {
      this.#part = { writer: this.#destination.open(name), name, lead: lease, items: 0, isFull: false };
      this.#opened++;
    }
    const part = this.#part;
    part.items += count;
    part.isFull = (await this.#whileHeld(() => part.writer.write(bytes))) || part.isFull;
    release();
  }

  /** At the end of a page. A mark without progress keeps that of the last. */
  mark(mark: Mark): void {
    if (this.#marks.size === 0) this.#since = Date.now();
    this.#marks.set(mark.lease, {
      ...mark,
      progress: mark.progress ?? this.#marks.get(mark.lease)?.progress,
    });
  }

  get isDue(): boolean {
    return this.#part?.isFull || (this.#marks.size > 0 && Date.now() - this.#since >= CHECKPOINT_MS);
  }

  async record(): Promise<void> {
    const open = this.#part;
    this.#part = undefined;
    if (open) {
      const part = await this.#whileHeld(() => finishPart(open.writer, open.items));
      await this.#destination.keep(open.name, { part, earlier: open.lead.lastPart });
    }
    const marks = [...this.#marks.values()].map((mark) => ({
      ...mark,
      part: mark.lease === open?.lead ? open.name : undefined,
    }));
    // A part that is refused may count all the same, if the reply to a first try was lost. So it stays for now.
    if (!(await this.#leases.record(marks))) return this.#spoil();
    if (open) open.lead.lastPart = open.name;
    this.#marks.clear();
  }

  /** A stale worker's upload may have been cleared away by the commit, which is no failure of the job. */
  async #whileHeld<T>(write: () => Promise<T>): Promise<T> {
    try {
      return await write();
    } catch (error) {
      if (codeOf(error) === "BudgetTooSmall") throw error;
      for (const lease of this.#marks.keys()) {
        if (!(await this.#leases.isHeld(lease).catch(() => true))) throw leaseLost(lease);
      }
      throw error;
    }
  }

  /** Every segment in the part goes back to its last record. */
  async #spoil(): Promise<void> {
    const [leases, open] = [[...this.#marks.keys()], this.#part];
    this.#marks.clear();
    this.#part = undefined;
    if (leases.length > 0) this.#destination.litter();
    for (const lease of leases) lease.control.abort(leaseLost(lease));
    await open?.writer.abort().catch(() => {});
    await Promise.all(leases.map((lease) => this.#leases.release(lease)));
  }
}
