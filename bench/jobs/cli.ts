/** The command line beside `ndjson()`, each as a whole process. */

import { compile } from "../bundle.ts";
import { best, type Cost, sample } from "../measure.ts";
import { options } from "../options.ts";
import { pagesFor, type Replay } from "../replay.ts";
import { atMost, formatCost, startTable } from "../report.ts";
import { commandLine, wholeProcess } from "../runtimes/command-line.ts";

export async function cli(replay: Replay) {
  const rounds = options.rounds ?? 3;
  const pages = pagesFor(options.megabytes ?? 500);
  const host = [await compile("hosts/once"), await compile("contenders/segscan"), "ndjson"];
  const library = await wholeProcess("node", (target) => [...host, JSON.stringify(target)]);
  const command = await commandLine("node", ({ TableName }) => ["scan", TableName]);
  const row = startTable(
    "Command line",
    `CPU (and wall) ms per MB, start-up included; ${pages} pages, best of ${rounds}.`,
    ["shape", "ndjson()", "segscan scan", "cost over ndjson()"],
  );
  for (const shape of options.shapes ?? ["orders" as const]) {
    const table = await replay.table({ shape, pages, latencyMs: options.latencyMs });
    const costs: [Cost[], Cost[]] = [[], []];
    for (let round = 0; round < rounds; round++) {
      costs[0].push(await sample(library, table));
      costs[1].push(await sample(command, table));
    }
    const [base, ours] = [best(costs[0]), best(costs[1])];
    row([shape, formatCost(base), formatCost(ours), atMost(ours.cpu / base.cpu, 1.3)]);
  }
}
