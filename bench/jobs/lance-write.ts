/** A scan written to S3 as a Lance dataset, beside the same as a Parquet file. */

import { options } from "../options.ts";
import { printProfiles } from "../profile.ts";
import { pagesFor, type Replay } from "../replay.ts";
import { atLeast, figure, formatCost, startTable } from "../report.ts";
import { isolateMemory } from "./isolate.ts";
import { RUNTIMES, race } from "./throughput.ts";

const MODULE = "segscan-lake";

export async function lanceWrite(replay: Replay) {
  const rounds = options.rounds ?? 3;
  const entrants = [
    { label: "parquet", contender: "segscan", module: MODULE, name: "parquet" } as const,
    { label: "segscan", contender: "segscan", module: MODULE, name: "lance" } as const,
  ];
  for (const runtime of options.runtimes.filter((name) => name !== "chromium")) {
    const row = startTable(
      `Table to Lance in ${runtime}`,
      `Client CPU (and wall) ms per MB scanned, best of ${rounds}. Parquet is compressed, so Lance uploads more.`,
      ["shape", "writeParquet", "writeLance", "CPU speed-up", "throughput"],
    );
    for (const shape of options.shapes ?? (["small", "orders", "vectors", "text"] as const)) {
      const spec = { shape, pages: pagesFor(options.megabytes ?? 90), latencyMs: options.latencyMs };
      const results = await race(replay, RUNTIMES[runtime], entrants, spec, rounds);
      const [parquet, lance] = entrants.map(({ label }) => results.get(label));
      row([
        shape,
        ...[parquet, lance].map((cost) => (cost ? formatCost(cost) : "failed")),
        ...(parquet && lance
          ? [atLeast(parquet.cpu / lance.cpu, 1), `${figure(parquet.wall / lance.wall)}×`]
          : []),
      ]);
    }
    printProfiles();
  }
}

export const lanceWriteMemory = (replay: Replay) => isolateMemory(replay, "writeLance", MODULE, "lance");
