/** A table to Delta beside Python's usual way, and what a commit costs as the log grows. */

import { execFile } from "node:child_process";
import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { readLake, writeDelta } from "segscan/lake";
import { python } from "../../scripts/programs.mjs";
import { BENCH, compile } from "../bundle.ts";
import { open } from "../contenders/segscan.ts";
import { best, type Cost } from "../measure.ts";
import { options } from "../options.ts";
import { SEGMENTS } from "../protocol.ts";
import { expectItems, pagesFor, type Replay, type Table } from "../replay.ts";
import { atLeast, atMost, figure, formatCost, startTable } from "../report.ts";
import { isolateMemory } from "./isolate.ts";

async function inFolder<T>(use: (folder: string) => Promise<T>): Promise<T> {
  const folder = await mkdtemp(join(tmpdir(), "segscan-bench-"));
  return use(folder).finally(() => rm(folder, { recursive: true }));
}

const run = (program: string, script: string, table: Table) =>
  inFolder(async (folder): Promise<Cost> => {
    const args = [script, JSON.stringify(table.target), folder, String(SEGMENTS)];
    const { cpu, wall } = JSON.parse((await promisify(execFile)(program, args)).stdout);
    expectItems(table, await readLake(folder).count());
    return { cpu: cpu / table.megabytes, wall: wall / table.megabytes };
  });

export async function delta(replay: Replay) {
  const [rounds, pages] = [options.rounds ?? 3, pagesFor(options.megabytes ?? 90)];
  const row = startTable(
    "Table to Delta",
    `CPU (and wall) ms per MB, to local files, imports left out; ${pages} pages, best of ${rounds}.`,
    ["shape", "boto3, deltalake", "segscan", "CPU ratio"],
  );
  const script = await compile("contenders/segscan-delta");
  for (const shape of options.shapes ?? (["small", "orders"] as const)) {
    const table = await replay.table({ shape, pages, latencyMs: options.latencyMs });
    const costs: [Cost[], Cost[]] = [[], []];
    for (let round = 0; round < rounds; round++) {
      costs[0].push(await run(await python(), join(BENCH, "contenders/boto3_delta.py"), table));
      costs[1].push(await run(process.execPath, script, table));
    }
    const [base, ours] = [best(costs[0]), best(costs[1])];
    row([shape, formatCost(base), formatCost(ours), atLeast(base.cpu / ours.cpu, 10)]);
  }
}

/** Two tables of different ages take turns, for a whole interval between checkpoints. */
export async function deltaCommits(replay: Replay) {
  const { target } = await replay.table({ shape: "small", pages: SEGMENTS, pageItems: 1 });
  const row = startTable(
    "Delta commits",
    "Wall ms for a whole small append to local files, as the mean of 20 with their two checkpoints.",
    ["from commit 10", "from commit 1,000", "ratio"],
  );
  const append = async (folder: string) => {
    const start = performance.now();
    await writeDelta(open(target), folder, { mode: "append" });
    return performance.now() - start;
  };
  await inFolder(async (folder) => {
    const [young, old] = [join(folder, "young"), join(folder, "old")];
    for (let version = 0; version < 1000; version++) await append(old);
    for (let version = 0; version < 10; version++) await append(young);
    let [early, late] = [0, 0];
    for (let turn = 0; turn < 20; turn++) {
      early += (await append(young)) / 20;
      late += (await append(old)) / 20;
    }
    row([figure(early), figure(late), atMost(late / early, 1.5)]);
  });
}

export const deltaMemory = (replay: Replay) => isolateMemory(replay, "Delta", "segscan-lake", "delta");
