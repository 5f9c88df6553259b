import { compile } from "../bundle.ts";
import { options } from "../options.ts";
import type { Target } from "../protocol.ts";
import type { Replay } from "../replay.ts";
import { atMost, figure, startTable } from "../report.ts";
import { isProgram, type ProgramName, runProgram } from "../runtimes/process.ts";
import type { Runtime } from "../runtimes/runtime.ts";
import { RUNTIMES } from "./throughput.ts";

interface Timing {
  items: number;
  import?: number;
  start: number;
}

async function inProcess(runtime: ProgramName, contender: string, target: Target): Promise<Timing> {
  const scripts = [await compile("hosts/once"), await compile(`contenders/${contender}`)];
  const { items, sinceImport, endedAt, startedAt } = await runProgram<
    Record<"items" | "sinceImport" | "endedAt", number>
  >(runtime, ...scripts, "first", JSON.stringify(target));
  return { items, import: sinceImport, start: endedAt - startedAt };
}

async function inSession(runtime: Runtime, contender: string, target: Target): Promise<Timing> {
  const session = await runtime(contender, "first");
  try {
    const asked = performance.now();
    const { items } = await session.run(target);
    return { items, start: (session.loadMs ?? Number.NaN) + performance.now() - asked };
  } finally {
    await session.stop();
  }
}

export async function startup(replay: Replay) {
  const rounds = options.rounds ?? 9;
  const { target } = await replay.table({ shape: "orders", pages: 1, pageItems: 10 });
  const row = startTable(
    "Start-up",
    `Wall ms to the first item of a 10-item table; best of ${rounds}. The start is that of the process, and in Chromium of the page.`,
    ["from", "sdk", "segscan", "cost over the SDK"],
  );
  for (const runtime of options.runtimes) {
    const timings = { sdk: [] as Timing[], segscan: [] as Timing[] };
    for (let round = 0; round < rounds; round++) {
      for (const [name, runs] of Object.entries(timings)) {
        const timing = await (isProgram(runtime)
          ? inProcess(runtime, name, target)
          : inSession(RUNTIMES[runtime], name, target));
        if (timing.items !== 1) throw new Error(`${name} gave no item`);
        runs.push(timing);
      }
    }
    for (const since of ["import", "start"] as const) {
      const least = (runs: Timing[]) => Math.min(...runs.map((run) => run[since] ?? Number.NaN));
      const [sdk, ours] = [least(timings.sdk), least(timings.segscan)];
      if (ours) row([`${since}, ${runtime}`, figure(sdk), figure(ours), atMost(ours / sdk, 0.5)]);
    }
  }
}
