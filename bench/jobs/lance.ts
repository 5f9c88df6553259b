/** Random access to Lance, and a full read, beside pylance and beside hyparquet on the same rows as Parquet. */

import { execFile } from "node:child_process";
import { createReadStream, existsSync, mkdirSync, readdirSync, renameSync, rmSync, statSync } from "node:fs";
import { request } from "node:http";
import { join, sep } from "node:path";
import { promisify } from "node:util";
import { python } from "../../scripts/programs.mjs";
import { BENCH, OUT } from "../bundle.ts";
import { best, type Cost } from "../measure.ts";
import { options } from "../options.ts";
import { bucketName, type Target } from "../protocol.ts";
import type { Replay } from "../replay.ts";
import { atLeast, atMost, formatCost, startTable } from "../report.ts";
import { node, processSession } from "../runtimes/process.ts";
import type { Session } from "../runtimes/runtime.ts";
import { memoryTable } from "./isolate.ts";
import { RUNTIMES } from "./throughput.ts";

const SCRIPT = join(BENCH, "embeddings.py");
const ROWS_PER_MB = 625;
const TAKEN = 100;
/** Takes that are not counted: they open the dataset and the connections, and load the pages' indices. */
const WARM_UPS = 3;

interface Rows {
  items: number;
  target: Target;
}

/** Writes the rows unless an earlier run has, and puts them into a bucket. */
async function prepare(replay: Replay, items: number): Promise<Rows> {
  const folder = join(OUT, `embeddings-${items}`);
  if (!existsSync(folder)) {
    rmSync(`${folder}.partial`, { recursive: true, force: true });
    mkdirSync(`${folder}.partial`, { recursive: true });
    await promisify(execFile)(await python(), [SCRIPT, "write", `${folder}.partial`, String(items)]);
    renameSync(`${folder}.partial`, folder);
  }
  const { target } = await replay.table({ shape: "small", pages: 8 });
  const TableName = `${bucketName({ latencyMs: options.latencyMs ?? 20 })}/${items}`;
  for (const path of readdirSync(folder, { recursive: true, encoding: "utf8" })) {
    if (!statSync(join(folder, path)).isFile()) continue;
    const url = `${target.endpoint}/${TableName}/${path.replaceAll(sep, "/")}`;
    await new Promise((resolve, reject) => {
      const put = request(url, { method: "PUT" }, (reply) => reply.resume().on("end", resolve));
      createReadStream(join(folder, path)).pipe(put.on("error", reject));
    });
  }
  return { items, target: { ...target, TableName } };
}

/** The best of the runs that count, in milliseconds. */
async function time(session: Session, targets: Target[], items: number, warmUps = 0): Promise<Cost> {
  const costs: Cost[] = [];
  try {
    for (const target of targets) {
      const start = performance.now();
      const result = await session.run(target);
      if (result.items !== items) throw new Error(`Saw ${result.items} of ${items} rows`);
      costs.push({ cpu: result.cpuMs, wall: performance.now() - start });
    }
  } finally {
    await session.stop();
  }
  return best(costs.slice(warmUps));
}

async function takes({ items, target }: Rows) {
  const row = startTable(
    `Taking ${TAKEN} random rows of ${items.toLocaleString("en")} from Lance`,
    "CPU (wall) ms, with other rows each time. Ratios are of wall time. hyparquet runs in Node.",
    ["runtime", "segscan", "pylance", "hyparquet", "of pylance's time", "over hyparquet"],
  );
  const targets = Array.from({ length: WARM_UPS + (options.rounds ?? 15) }, () => ({
    ...target,
    indices: Array.from({ length: TAKEN }, () => Math.floor(Math.random() * items)),
  }));
  const native = processSession(await python(), [
    SCRIPT,
    "take",
    `s3://${target.TableName}/rows.lance`,
    target.endpoint,
  ]);
  const pylance = await time(native, targets, TAKEN, WARM_UPS);
  const parquet = await time(await node()("hyparquet-rows", "take"), targets.slice(0, 3), TAKEN, 1);
  for (const name of options.runtimes) {
    const own = await time(await RUNTIMES[name]("segscan-lance", "take"), targets, TAKEN, WARM_UPS);
    const ratios = [atMost(own.wall / pylance.wall, 1), atLeast(parquet.wall / own.wall, 10)];
    row([name, ...[own, pylance, parquet].map(formatCost), ...ratios]);
  }
}

async function fullReads({ items, target }: Rows) {
  const row = startTable(
    `Reading all ${items.toLocaleString("en")} rows from Lance`,
    "CPU (wall) ms. The ratio is of wall time. hyparquet runs in Node.",
    ["runtime", "segscan", "hyparquet", "over hyparquet"],
  );
  const parquet = await time(await node()("hyparquet-rows", "read"), [target], items);
  for (const name of options.runtimes) {
    const own = await time(await RUNTIMES[name]("segscan-lance", "read"), [target], items);
    row([name, formatCost(own), formatCost(parquet), atLeast(parquet.wall / own.wall, 2)]);
  }
}

const prepared = new Map<number, Promise<Rows>>();

function rowsOf(replay: Replay, share = 1): Promise<Rows> {
  const items = Math.round((options.megabytes ?? 1600) * ROWS_PER_MB * share);
  if (!prepared.has(items)) prepared.set(items, prepare(replay, items));
  return prepared.get(items) as Promise<Rows>;
}

export const lanceTake = async (replay: Replay) => takes(await rowsOf(replay));
export const lanceRead = async (replay: Replay) => fullReads(await rowsOf(replay));

export async function lanceMemory(replay: Replay) {
  const labelled = (rows: Rows): [string, Rows] => [`${rows.items.toLocaleString("en")} rows`, rows];
  const compare = memoryTable("a full read of Lance", "segscan-lance", "read");
  await compare(labelled(await rowsOf(replay, 0.2)), labelled(await rowsOf(replay)));
}
