import type { Target } from "../protocol.ts";

/** A process that runs one contender and nothing else, so that none sees another's JIT state or garbage. */
export interface Session {
  /** Scans once. CPU time is the whole process's: user and system, on all threads. */
  run(target: Target): Promise<{ items: number; cpuMs: number }>;
  /** The most MB that it has had resident so far. */
  peak(): Promise<number>;
  /** How long its start took, where that is over before the first run. */
  loadMs?: number;
  stop(): Promise<void>;
}

/** Starts a session for the `Scan` that `contenders/<module>.ts` exports as `name`. */
export type Runtime = (module: string, name: string) => Promise<Session>;
