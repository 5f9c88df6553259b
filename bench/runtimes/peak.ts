import { readFileSync } from "node:fs";

/** The most MB that a process has had resident, garbage included. `NaN` once it has ended, and without Linux. */
export function peakOf(pid: number | string | undefined): number {
  try {
    return Number(/VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, "utf8"))?.[1]) * 1.024e-3;
  } catch {
    return Number.NaN;
  }
}
