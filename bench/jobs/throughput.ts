/** CPU and wall time per MB, for each output, beside the peers. */

import { best, type Cost, sample } from "../measure.ts";
import { options, SHAPES } from "../options.ts";
import { printProfiles, profiledNode } from "../profile.ts";
import { pagesFor, type Replay, type TableSpec } from "../replay.ts";
import { atLeast, atMost, fail, figure, formatCost, geometricMean, startTable } from "../report.ts";
import { chromium } from "../runtimes/chromium.ts";
import { bun, deno, node } from "../runtimes/process.ts";
import type { Runtime, Session } from "../runtimes/runtime.ts";
import { workerd } from "../runtimes/workerd.ts";
import type { Shape } from "../shapes.ts";

interface Entrant {
  label: string;
  contender: (typeof options.contenders)[number];
  module: string;
  name: string;
}

/** How segscan's CPU time must compare with the least among `rivals`: a speed-up, or a cost. */
interface Goal {
  label: string;
  rivals: readonly string[];
  speedUp?: number;
  cost?: number;
  /** The goal for the geometric mean over the shapes that it applies to, when that differs. */
  mean?: number;
  applies?: (shape: Shape) => boolean;
}

interface Job {
  entrants: Entrant[];
  goals: Goal[];
  shapes: Shape[];
  rounds: number;
}

export const RUNTIMES = { node: node(), workerd, deno, bun, chromium };
export const PEERS = ["sdk", "shelf", "aws4fetch", "loop"] as const;
const structured = (shape: Shape) => shape !== "text";

export const entrant = (contender: Entrant["contender"], name: string): Entrant => ({
  label: contender,
  contender,
  module: contender,
  name,
});

const againstPeers = (name: string, overSdk: number, meanOverSdk: number, overFastest: number): Job => ({
  entrants: (["floor", ...PEERS, "segscan"] as const).map((contender) => entrant(contender, name)),
  goals: [
    {
      label: "speed-up over the SDK",
      rivals: ["sdk"],
      speedUp: overSdk,
      mean: meanOverSdk,
      applies: structured,
    },
    { label: "speed-up over fastest peer", rivals: PEERS, speedUp: overFastest, applies: structured },
    { label: "cost over fastest peer", rivals: PEERS, cost: 1.2 },
    ...(name === "ndjson" ? [{ label: "cost over the floor", rivals: ["floor"], cost: 2 }] : []),
  ],
  shapes: SHAPES,
  rounds: 3,
});

const JOBS = {
  items: againstPeers("items", 4, 5, 2),
  ndjson: againstPeers("ndjson", 10, 15, 5),
  csv: {
    entrants: [{ ...entrant("sdk", "csv"), module: "sdk-csv" }, entrant("segscan", "csv")],
    goals: [{ label: "speed-up over the SDK", rivals: ["sdk"], speedUp: 5, applies: structured }],
    shapes: ["small", "orders", "vectors"],
    rounds: 3,
  },
  cursor: {
    entrants: [{ ...entrant("segscan", "batches"), label: "no cursor" }, entrant("segscan", "cursor")],
    goals: [{ label: "cost over no cursor", rivals: ["no cursor"], cost: 1.05 }],
    shapes: ["orders"],
    // The difference looked for is smaller than the noise of a few rounds.
    rounds: 9,
  },
} satisfies Record<string, Job>;

/** `serverLoad` is the share of a core that the server used in the fastest round. */
type Results = Map<string, Cost & { gzipped: boolean; serverLoad: number; peakRequests: number }>;

/** Gives each entrant a fresh process and a warm-up, then lets them take turns. */
export async function race(
  replay: Replay,
  runtime: Runtime,
  entrants: Entrant[],
  spec: TableSpec,
  rounds: number,
) {
  const table = await replay.table(spec);
  const warmUp = await replay.table({ ...spec, pages: pagesFor(0) });
  const sessions = new Map<string, Session>();
  const results: Results = new Map();
  const drop = (label: string, error: unknown) => {
    fail(`${label} on ${spec.shape}`, error);
    results.delete(label);
  };
  for (const { label, module, name } of entrants) {
    try {
      const profiled = options.profile && label === "segscan" && runtime === RUNTIMES.node;
      const session = await (profiled ? profiledNode(`${name}-${table.target.TableName}`) : runtime)(
        module,
        name,
      );
      sessions.set(label, session);
      const before = await replay.usage();
      await sample(session, warmUp, true);
      results.set(label, {
        cpu: Infinity,
        wall: Infinity,
        gzipped: (await replay.usage()).gzippedReplies > before.gzippedReplies,
        serverLoad: 0,
        peakRequests: 0,
      });
    } catch (error) {
      drop(label, error);
    }
  }
  for (let round = 0; round < rounds; round++) {
    for (const [label, session] of round % 2 ? [...sessions].reverse() : sessions) {
      const soFar = results.get(label);
      if (!soFar) continue;
      try {
        const [before, start] = [await replay.usage(), performance.now()];
        const cost = await sample(session, table);
        const { cpuMs, peakRequests } = await replay.usage();
        if (cost.wall < soFar.wall) soFar.serverLoad = (cpuMs - before.cpuMs) / (performance.now() - start);
        soFar.peakRequests = Math.max(soFar.peakRequests, peakRequests);
        Object.assign(soFar, best([soFar, cost]));
      } catch (error) {
        drop(label, error);
      }
    }
  }
  for (const session of sessions.values()) await session.stop();
  return results;
}

/** The speed-up or the cost. */
function ratio({ rivals, speedUp, applies }: Goal, results: Results, shape: Shape) {
  const ours = results.get("segscan")?.cpu;
  const theirs = Math.min(...rivals.map((label) => results.get(label)?.cpu ?? Infinity));
  if (!ours || theirs === Infinity || applies?.(shape) === false) return undefined;
  return speedUp ? theirs / ours : ours / theirs;
}

/** The goals are set for uncompressed replies, so gzip gets a ratio and no verdict. */
function judge({ speedUp, cost = 1 }: Goal, ratio: number | undefined, gzip = false) {
  if (ratio === undefined) return "";
  if (gzip) return `${figure(ratio)}×`;
  return speedUp ? atLeast(ratio, speedUp) : atMost(ratio, cost);
}

function judgeMean(goal: Goal, all: [Shape, Results][]) {
  const mean = geometricMean(all.flatMap(([shape, results]) => ratio(goal, results, shape) ?? []));
  return judge({ ...goal, speedUp: goal.mean ?? goal.speedUp }, mean || undefined);
}

export async function throughput(replay: Replay, name: keyof typeof JOBS) {
  const job: Job = JOBS[name];
  const rounds = options.rounds ?? job.rounds;
  const pages = pagesFor(options.megabytes ?? 22);
  for (const runtime of options.runtimes) {
    const entrants = job.entrants.filter(
      ({ contender }) =>
        options.contenders.includes(contender) && (contender !== "shelf" || runtime === "node"),
    );
    if (entrants.length === 0) continue;
    const row = startTable(
      `${name} in ${runtime}`,
      `Client CPU (and wall) ms per uncompressed MB; ${pages} pages, best of ${rounds}. † did not ask for gzip.`,
      ["shape", ...entrants.map(({ label }) => label), ...job.goals.map(({ label }) => label)],
    );
    const forMean: [Shape, Results][] = [];
    for (const shape of options.shapes ?? job.shapes) {
      for (const gzip of options.gzip ?? (shape === "orders" && !options.shapes ? [false, true] : [false])) {
        const spec = { shape, pages, gzip, latencyMs: options.latencyMs };
        const results = await race(replay, RUNTIMES[runtime], entrants, spec, rounds);
        if (structured(shape) && !gzip) forMean.push([shape, results]);
        const cells = entrants.map(({ label }) => {
          const result = results.get(label);
          if (!result) return "failed";
          return `${formatCost(result)}${gzip && !result.gzipped ? " †" : ""}`;
        });
        row([
          gzip ? `${shape}, gzip` : shape,
          ...cells,
          ...job.goals.map((goal) => judge(goal, ratio(goal, results, shape), gzip)),
        ]);
      }
    }
    if (forMean.length > 1) {
      row([
        "structured, mean",
        ...entrants.map(() => ""),
        ...job.goals.map((goal) => judgeMean(goal, forMean)),
      ]);
    }
    printProfiles();
  }
}
