/** A backup read from S3, beside the same read with the SDK, zlib and readline. */

import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { createGzip } from "node:zlib";
import { readBackup, writeBackup } from "segscan/backup";
import { open } from "../contenders/segscan.ts";
import { locationOf } from "../contenders/segscan-read-backup.ts";
import { options } from "../options.ts";
import { printProfiles } from "../profile.ts";
import { s3Of } from "../protocol.ts";
import { expectItems, pagesFor, type Replay, type Table } from "../replay.ts";
import { atLeast, figure, formatCost, startTable, verdict } from "../report.ts";
import { isolateMemory } from "./isolate.ts";
import { RUNTIMES, race } from "./throughput.ts";

const GOALS = { items: 3, ndjson: 5 };
const MOST_WAITING_PERCENT = 10;
const rounds = options.rounds ?? 3;

/** A finished run returns at once, so each table is written once. */
export const backUp = ({ target }: Table, latencyMs = 0) =>
  writeBackup(open(target), locationOf(target, latencyMs), { s3: s3Of(target), runId: "bench" });

async function saveAsOneFile({ target }: Table) {
  const lines = Readable.from(open(target).ndjson({ typed: true }));
  const body = await buffer(lines.pipe(createGzip({ level: 1 })));
  await fetch(`${locationOf(target).replace("s3:/", target.endpoint)}.json.gz`, { method: "PUT", body });
}

/** A replay whose every table has been put into the bucket. */
const storing = (replay: Replay, store: (table: Table) => Promise<unknown>): Replay => ({
  ...replay,
  async table(spec) {
    const table = await replay.table(spec);
    await store(table);
    return table;
  },
});

export async function readBackups(replay: Replay) {
  for (const runtime of options.runtimes.filter((name) => name !== "chromium")) {
    for (const [name, goal] of Object.entries(GOALS)) {
      const peer = runtime === "workerd" ? "sdk-web-read-backup" : "sdk-read-backup";
      const entrants = (
        [
          { label: "sdk", contender: "sdk", module: peer, name },
          { label: "segscan", contender: "segscan", module: "segscan-read-backup", name },
        ] as const
      ).filter(({ contender }) => options.contenders.includes(contender));
      const row = startTable(
        `Reading a backup as ${name} in ${runtime}`,
        `Client CPU (and wall) ms per uncompressed MB, best of ${rounds}. Only segscan checks MD5s and keeps the order.`,
        ["shape", ...entrants.map(({ label }) => label), "CPU speed-up", "throughput"],
      );
      for (const shape of options.shapes ?? (["small", "orders", "vectors", "text"] as const)) {
        const spec = { shape, pages: pagesFor(options.megabytes ?? 90) };
        const results = await race(storing(replay, backUp), RUNTIMES[runtime], entrants, spec, rounds);
        const [sdk, ours] = [results.get("sdk"), results.get("segscan")];
        row([
          shape,
          ...entrants
            .map(({ label }) => results.get(label))
            .map((cost) => (cost ? formatCost(cost) : "failed")),
          ...(sdk && ours ? [atLeast(sdk.cpu / ours.cpu, goal), atLeast(sdk.wall / ours.wall, goal)] : []),
        ]);
      }
      printProfiles();
    }
  }
}

export async function readAhead(replay: Replay) {
  const latencyMs = options.latencyMs ?? 50;
  const row = startTable(
    `Waiting for a store with ${latencyMs} ms of latency, in Node`,
    "The consumer does no work. Waiting is for chunks; the time to the first item includes finding the manifests.",
    ["backup", "readAhead", "run, ms", "first item, ms", "waiting, ms", "longest, ms", "share of the run"],
  );
  for (const shape of options.shapes ?? ["orders" as const]) {
    const table = await replay.table({ shape, pages: pagesFor(options.megabytes ?? 1000) });
    await backUp(table, latencyMs);
    for (const [output, readAhead] of [
      ["items", 0],
      ["items", undefined],
      ["ndjson", undefined],
    ] as const) {
      const reader = readBackup(locationOf(table.target, latencyMs), { s3: s3Of(table.target), readAhead });
      const start = performance.now();
      let firstMs = 0;
      for await (const _ of reader[output]()) firstMs ||= performance.now() - start;
      const runMs = performance.now() - start;
      const { items, totalWaitMs, longestWaitMs } = reader.stats();
      expectItems(table, items);
      const percent = (100 * totalWaitMs) / runMs;
      const share = `${figure(percent)}%`;
      row([
        `${shape}, ${output}(), ${Math.round(table.megabytes)} MB`,
        String(readAhead ?? "default"),
        ...[runMs, firstMs, totalWaitMs, longestWaitMs].map(figure),
        readAhead === 0
          ? share
          : verdict(`${share} (< ${MOST_WAITING_PERCENT})`, percent < MOST_WAITING_PERCENT),
      ]);
    }
  }
}

export async function readBackupMemory(replay: Replay) {
  await isolateMemory(storing(replay, backUp), "reading a backup", "segscan-read-backup", "items");
  await isolateMemory(storing(replay, backUp), "reading a backup as NDJSON", "segscan-read-backup", "ndjson");
  await isolateMemory(
    storing(replay, saveAsOneFile),
    "reading one file",
    "segscan-read-backup",
    "itemsOfOneFile",
  );
}
