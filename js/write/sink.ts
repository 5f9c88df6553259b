// What a writer is to the code that drives it, be that one run (`run.ts`) or the workers of a job.
//
// Items go into parts, each durable by itself and unseen by readers. The driver records which parts count, and
// one commit shows them. Plans, parts and results are JSON, since they are recorded.
import type { Description } from "../origin.ts";
import type { Item, StopAfter } from "../types.ts";

export interface Sink<Plan = unknown, Part extends Written = Written, Result extends object = object> {
  /** The kind of writer and what it writes to. A run cannot be continued with another. */
  target: string;
  /** Where a run's progress is kept. */
  records: Records | undefined;
  /** How many bytes of lines `prepare` wants to see. */
  sampleBytes: number;
  /** Whether it applies an incremental export. */
  takesChanges?: boolean;
  /**
   * Whether what is written takes effect with no commit, as in a table. Order then matters, so a part must have
   * finished before the one that continues it is written.
   */
  isDirect?: boolean;
  /** It writes no faster than this, so a slice with `stopAfter.ms` is given no more than it has time for. */
  itemsPerSecond?: number | undefined;
  /** How much of a request budget the source may have, so that the rest can finish a part. */
  share(requests: number): Pick<StopAfter, "items"> & { requests: number };
  /** Checks the target, and settles what every slice and worker must agree on. Of several plans, one is kept. */
  prepare(run: Run): Promise<Plan>;
  /** `name` starts with the run's id, is never used twice, and holds only letters, digits and hyphens. */
  open(plan: Plan, name: string): PartWriter<Part>;
  /** Removes the run's files but for those of `keep`, and no other run's. */
  discard(plan: Plan, keep: Part[]): Promise<void>;
  /** May be repeated, also by several callers at once, and then changes nothing more. */
  commit(plan: Plan, parts: Part[]): Promise<Result>;
}

export interface Run {
  /** Random, and the same in all of the run's slices. */
  id: string;
  /** The user's name for it. */
  runId: string | undefined;
  source: Description & { isMapped: boolean };
  definition(): Promise<Item | undefined>;
  /** The first lines, which are written afterwards like any others. */
  sample: Uint8Array[];
}

export interface Written {
  items: number;
}

/** One call at a time. One part may be finishing while the next is written. */
export interface PartWriter<Part> {
  /** Takes whole typed lines, which it may not keep, and says whether the part is large enough to finish. */
  write(lines: Uint8Array): Promise<boolean>;
  /** Resolves once the part is durable. */
  finish(): Promise<Part>;
  /** After a failure. */
  abort(): Promise<void>;
}

/** Small texts in a store, under keys that are relative to the location. */
export interface Records {
  read(key: string): Promise<{ text: string; version: string } | undefined>;
  /** Replaces that version, or without one creates. Gives the new version, or `undefined` if another came first. */
  write(key: string, text: string, version: string | undefined): Promise<string | undefined>;
  remove(key: string): Promise<void>;
}
