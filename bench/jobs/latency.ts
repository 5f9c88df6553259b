/** Wall time on a network, with every contender at the same number of segments. */

import { options } from "../options.ts";
import type { Replay } from "../replay.ts";
import { atLeast, figure, startTable } from "../report.ts";
import { entrant, PEERS, RUNTIMES, race } from "./throughput.ts";

const SEGMENTS = 16;

export async function latency(replay: Replay) {
  const [latencyMs, pages, rounds] = [options.latencyMs ?? 30, SEGMENTS * 4, options.rounds ?? 2];
  for (const runtime of options.runtimes) {
    const peers = PEERS.filter((peer) => peer !== "shelf" || runtime === "node");
    const entrants = [...peers, "segscan" as const].map((contender) => entrant(contender, "items"));
    const row = startTable(
      `Wall time in ${runtime}`,
      `Wall ms per MB as items; ${pages} pages, ${SEGMENTS} segments, ${latencyMs} ms latency, best of ${rounds}.`,
      ["shape", ...entrants.map(({ label }) => label), "speed-up over the SDK", "speed-up over fastest peer"],
    );
    for (const shape of options.shapes ?? (["small", "orders", "single-table"] as const)) {
      const spec = { shape, pages, latencyMs, segments: SEGMENTS };
      const results = await race(replay, RUNTIMES[runtime], entrants, spec, rounds);
      const wall = (label: string) => results.get(label)?.wall ?? Number.NaN;
      row([
        shape,
        ...entrants.map(({ label }) => figure(wall(label))),
        atLeast(wall("sdk") / wall("segscan"), 4),
        atLeast(Math.min(...peers.map(wall)) / wall("segscan"), 2),
      ]);
    }
  }
}
