/** What a contender holds in workerd, whose limit is per isolate, for a small table and a large one. */

import { setTimeout as sleep } from "node:timers/promises";
import { options } from "../options.ts";
import { expectItems, pagesFor, type Replay, type Table } from "../replay.ts";
import { atMost, figure, startTable, verdict } from "../report.ts";
import { inspectedWorkerd } from "../runtimes/workerd.ts";

const LIMIT_MB = 96;
/** The growth that still counts as flat: what is in flight at a sample varies by a page or a file. */
const FLAT = 1.15;
const SAMPLE_MS = 100;
/** A short run has few samples, and would miss peaks that it does reach. Each of its runs has a new isolate. */
const SMALL_RUNS = 4;

type Input = Pick<Table, "target" | "items">;

async function peaks(module: string, name: string, table: Input) {
  const session = await inspectedWorkerd(module, name);
  try {
    const peak = { wasm: 0, buffers: 0, heap: 0, total: 0 };
    const run = session.run(table.target);
    // It is awaited below, unless a sample fails first.
    run.catch(() => {});
    do {
      const { wasm, buffers, heap } = await session.memory();
      const now = { wasm, buffers, heap, total: wasm + buffers + heap };
      for (const kind of Object.keys(now) as (keyof typeof now)[])
        peak[kind] = Math.max(peak[kind], now[kind] / 1e6);
    } while (!(await Promise.race([run, sleep(SAMPLE_MS)])));
    expectItems(table, (await run).items);
    return peak;
  } finally {
    await session.stop();
  }
}

/** Prints the table's head. Gives a function that measures a small input and a large one, each with its label. */
export function memoryTable(title: string, module: string, name: string) {
  const row = startTable(
    `Memory of ${title} in workerd`,
    "Peak MB after collection, as its inspector tells.",
    ["table", ...["wasm", "buffers", "heap", "total", "growth over small table"]],
  );
  async function measure([label, input]: [string, Input], small?: number) {
    let peak = await peaks(module, name, input);
    for (let run = 1; !small && run < SMALL_RUNS; run++) {
      const other = await peaks(module, name, input);
      if (other.total > peak.total) peak = other;
    }
    const { wasm, buffers, heap, total } = peak;
    row([
      label,
      ...[wasm, buffers, heap].map(figure),
      verdict(`${figure(total)} (≤ ${LIMIT_MB})`, total <= LIMIT_MB),
      small ? atMost(total / small, FLAT) : "",
    ]);
    return total;
  }
  return async (small: [string, Input], large: [string, Input]) =>
    void (await measure(large, await measure(small)));
}

export async function isolateMemory(replay: Replay, title: string, module: string, name: string) {
  const compare = memoryTable(title, module, name);
  for (const shape of options.shapes ?? ["orders" as const]) {
    const labelled = async (megabytes: number): Promise<[string, Input]> => {
      const table = await replay.table({ shape, pages: pagesFor(megabytes) });
      return [`${shape}, ${Math.round(table.megabytes)} MB`, table];
    };
    await compare(await labelled(100), await labelled(options.megabytes ?? 2000));
  }
}
