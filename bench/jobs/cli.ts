/** The command line beside `ndjson()`, each as a whole process. */

import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import type { Readable } from "node:stream";
import { text } from "node:stream/consumers";
import { BENCH, compile } from "../bundle.ts";
import { best, type Cost } from "../measure.ts";
import { options } from "../options.ts";
import { countLines } from "../protocol.ts";
import { expectItems, pagesFor, type Replay, type Table } from "../replay.ts";
import { atMost, formatCost, startTable } from "../report.ts";
import { runNode } from "../runtimes/process.ts";

/** Output goes to the null device, unless its lines are to be counted. */
async function run(args: string[], table: Table, verify = false): Promise<Cost> {
  const usage = await compile("hosts/usage");
  const start = performance.now();
  const child = spawn(process.execPath, [usage, ...args], {
    stdio: ["ignore", verify ? "pipe" : "ignore", "pipe"],
  });
  let lines = 0;
  child.stdout?.on("data", (chunk) => {
    lines += countLines(chunk);
  });
  const [[code], errors] = await Promise.all([once(child, "close"), text(child.stderr as Readable)]);
  if (code !== 0) throw new Error(errors);
  if (verify) expectItems(table, lines);
  return {
    cpu: Number(errors.split("CPU ").at(-1)) / table.megabytes,
    wall: (performance.now() - start) / table.megabytes,
  };
}

export async function cli(replay: Replay) {
  const rounds = options.rounds ?? 3;
  const pages = pagesFor(options.megabytes ?? 500);
  const host = [await compile("hosts/once"), await compile("contenders/segscan"), "ndjson"];
  const row = startTable(
    "Command line",
    `CPU (and wall) ms per MB, start-up included; ${pages} pages, best of ${rounds}.`,
    ["shape", "ndjson()", "segscan scan", "cost over ndjson()"],
  );
  for (const shape of options.shapes ?? ["orders" as const]) {
    const table = await replay.table({ shape, pages, latencyMs: options.latencyMs });
    const { TableName, endpoint } = table.target;
    const library = [...host, JSON.stringify(table.target)];
    const command = [join(BENCH, "../dist/cli.js"), "scan", TableName, "--endpoint-url", endpoint];
    expectItems(table, (await runNode<{ items: number }>(...library)).items);
    await run(command, table, true);
    const costs: [Cost[], Cost[]] = [[], []];
    for (let round = 0; round < rounds; round++) {
      costs[0].push(await run(library, table));
      costs[1].push(await run(command, table));
    }
    const [base, ours] = [best(costs[0]), best(costs[1])];
    row([shape, formatCost(base), formatCost(ours), atMost(ours.cpu / base.cpu, 1.3)]);
  }
}
