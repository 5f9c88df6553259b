/** A scan written to S3 as one Parquet file, beside the SDK with hyparquet-writer; and its size beside pyarrow's. */

import { execFileSync } from "node:child_process";
import { mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { readBackup } from "segscan/backup";
import { writeParquet } from "segscan/lake";
import { python } from "../../scripts/programs.mjs";
import { BENCH } from "../bundle.ts";
import { options } from "../options.ts";
import { printProfiles } from "../profile.ts";
import { pagesFor, type Replay } from "../replay.ts";
import { atLeast, atMost, figure, formatCost, startTable } from "../report.ts";
import { render, type Shape } from "../shapes.ts";
import { isolateMemory } from "./isolate.ts";
import { RUNTIMES, race } from "./throughput.ts";

const SHAPES = options.shapes ?? (["small", "orders", "vectors", "text"] as const);
const megabytes = options.megabytes ?? 90;
const rounds = options.rounds ?? 3;

export async function parquet(replay: Replay) {
  const entrants = (["sdk", "segscan"] as const)
    .filter((contender) => options.contenders.includes(contender))
    .map((contender) => ({
      label: contender,
      contender,
      module: contender === "sdk" ? "sdk-parquet" : "segscan-lake",
      name: "parquet",
    }));
  for (const runtime of options.runtimes.filter((name) => name !== "chromium")) {
    const row = startTable(
      `Table to Parquet in ${runtime}`,
      `Client CPU (and wall) ms per MB scanned, with Snappy, best of ${rounds}. hyparquet-writer stores nested values as JSON, and segscan as columns.`,
      ["shape", "sdk, hyparquet-writer", "segscan", "CPU speed-up"],
    );
    for (const shape of SHAPES) {
      const spec = { shape, pages: pagesFor(megabytes), latencyMs: options.latencyMs };
      const results = await race(replay, RUNTIMES[runtime], entrants, spec, rounds);
      const [sdk, ours] = [results.get("sdk"), results.get("segscan")];
      const costs = [sdk, ours].map((cost) => (cost ? formatCost(cost) : ""));
      row([shape, ...costs, sdk && ours ? atLeast(sdk.cpu / ours.cpu, 4) : ""]);
    }
    printProfiles();
  }
}

/** The replay server repeats its pages, which would flatter a dictionary. */
function* distinctLines(shape: Shape) {
  for (let [seed, bytes] = [1, 0]; bytes < megabytes * 1e6; seed++) {
    const lines = render(shape, seed, 200)
      .map((item) => `{"Item":${item}}\n`)
      .join("");
    bytes += lines.length;
    yield lines;
  }
}

export async function parquetSize() {
  const row = startTable("Size of Parquet files", `MB for ${megabytes} MB of items, with Snappy.`, [
    "shape",
    "pyarrow",
    "segscan",
    "ratio",
  ]);
  const folder = await mkdtemp(join(tmpdir(), "segscan-bench-"));
  const [typed, plain] = [join(folder, "typed.json"), join(folder, "plain.json")];
  try {
    for (const shape of SHAPES) {
      await writeFile(typed, distinctLines(shape));
      await writeFile(plain, readBackup(typed).ndjson());
      const { bytes = 0 } = await writeParquet(readBackup(typed), join(folder, "ours.parquet"));
      const theirs = Number(execFileSync(await python(), [join(BENCH, "contenders/pyarrow_size.py"), plain]));
      row([shape, figure(theirs / 1e6), figure(bytes / 1e6), atMost(bytes / theirs, 1.2)]);
    }
  } finally {
    await rm(folder, { recursive: true });
  }
}

export const parquetMemory = (replay: Replay) => isolateMemory(replay, "Parquet", "segscan-lake", "parquet");
