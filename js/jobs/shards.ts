// Reads and changes a job's shards. What a change does is decided in `src/job/shard.rs`.
import type { Shards as Core, Search } from "#wasm/jobs";
import type { HeaderRecord } from "./header.ts";
import type { LedgerRecord } from "./ledgers/ledger.ts";
import { damaged, type Known, type Records } from "./records.ts";
import type { ConsumerInfo, PendingSegment, SegmentFailure } from "./types.ts";

/** `SHARD_SEGMENTS` in `src/job/shard.rs`. */
const SHARD_SEGMENTS = 16;
const MAX_KNOWN = 256;

export const shardOf = (segment: number): number => Math.floor(segment / SHARD_SEGMENTS);

/** These two are in `src/job/shard/report.rs`. */
export type Tally = Record<
  "finished" | "pending" | "failed" | "dropped" | "items" | "scanned" | "readUnits",
  number
>;

export interface Report {
  tally: Tally;
  pending: PendingSegment[];
  failures: SegmentFailure[];
  consumers: ConsumerInfo[];
  lastParts: string[];
}

interface Queued {
  /** `Command` in `src/wasm/jobs/shards.rs`. */
  command: object;
  resolve(answer: unknown): void;
  reject(error: unknown): void;
}

export class Shards {
  /** Is told what every read and write shows. */
  search: Search | undefined;
  /** Is called before each write of a shard, and may add commands to it. */
  beforeWrite: (index: number) => void = () => {};
  readonly #records: Records;
  readonly #header: HeaderRecord;
  readonly #core: Core;
  readonly #prefix: string;
  /** Where others write too, a swap from memory would mostly fail, and cost more than a read. */
  readonly #known = new Map<number, Known & { isShared: boolean }>();
  readonly #queues = new Map<number, Queued[]>();
  /** What has been written while a look is under way, which that look may not show. */
  #sinceLook: Map<number, Uint8Array | undefined> | undefined;

  constructor(records: Records, header: HeaderRecord, core: Core) {
    [this.#records, this.#header, this.#core] = [records, header, core];
    this.#prefix = `${header.value.id}/shard/`;
  }

  /** Commands for one shard are applied in order, and those that wait together share a write. */
  apply<T>(index: number, command: object): Promise<T> {
    return new Promise((resolve, reject) => {
      const queue = this.#queues.get(index) ?? [];
      queue.push({ command, resolve, reject });
      if (this.#queues.has(index)) return;
      this.#queues.set(index, queue);
      queueMicrotask(() => this.#drain(index, queue));
    });
  }

  async look(from: number, limit: number): Promise<void> {
    const after = from > 0 ? this.#key(from - 1) : undefined;
    const newer = new Map<number, Uint8Array | undefined>();
    this.#sinceLook = newer;
    const { records, isLast } = await this.#records.list({ prefix: this.#prefix, after, limit });
    this.#sinceLook = undefined;
    const indices = this.#indices(records);
    const values = records.map(({ value }) => value);
    this.search?.looked(from, indices, values, isLast, this.#records.now());
    for (const [index, value] of newer) this.search?.saw(index, value, this.#records.now());
    for (const [at, index] of indices.slice(0, MAX_KNOWN / 4).entries()) {
      if (!this.#queues.has(index) && !newer.has(index))
        this.#remember(index, { record: records[at], isShared: false });
    }
  }

  /** Of every shard that has a record, some at a time. */
  async *reports(): AsyncGenerator<Report & { indices: Uint32Array }> {
    for await (const records of this.#records.pages(this.#prefix)) {
      const [indices, values] = [this.#indices(records), records.map(({ value }) => value)];
      yield { ...JSON.parse(this.#core.report(indices, values, this.#records.now())), indices };
    }
  }

  async #drain(index: number, queue: Queued[]): Promise<void> {
    while (queue.length > 0) {
      const asked = queue.length;
      this.beforeWrite(index);
      // Renewals go first, so that a worker does not take over its own lease.
      const batch = [...queue.splice(asked), ...queue.splice(0)];
      try {
        const answers = await this.#write(index, JSON.stringify(batch.map(({ command }) => command)));
        for (const [at, { resolve }] of batch.entries()) resolve(answers[at]);
      } catch (error) {
        this.#known.delete(index);
        for (const { reject } of batch) reject(error);
      }
    }
    this.#queues.delete(index);
  }

  async #write(index: number, commands: string): Promise<unknown[]> {
    const [key, before] = [this.#key(index), this.#known.get(index)];
    const known = before && !before.isShared ? before : { record: await this.#records.get(key) };
    const { record, outcome, isShared } = await this.#records.update<string>(
      key,
      async (stored) => {
        // The shard may be missing because the job has been deleted.
        if (!stored) await this.#header.read();
        return this.#core.change(index, stored, commands, this.#records.now()) as [
          Uint8Array | undefined,
          string,
        ];
      },
      known,
    );
    const wasChanged = before !== undefined && before.record?.version !== known.record?.version;
    this.#remember(index, { record, isShared: isShared || wasChanged });
    this.search?.saw(index, record?.value, this.#records.now());
    this.#sinceLook?.set(index, record?.value);
    return JSON.parse(outcome);
  }

  #remember(index: number, known: Known & { isShared: boolean }): void {
    if (this.#known.size >= MAX_KNOWN) this.#known.clear();
    this.#known.set(index, known);
  }

  #key(index: number): string {
    return this.#prefix + String(index).padStart(5, "0");
  }

  #indices(records: LedgerRecord[]): Uint32Array {
    const indices = Uint32Array.from(records, ({ key }) => Number(key.slice(this.#prefix.length)));
    if (records.some(({ key }, at) => key !== this.#key(indices[at] as number))) throw damaged();
    return indices;
  }
}
