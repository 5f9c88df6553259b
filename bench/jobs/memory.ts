import { compile } from "../bundle.ts";
import type { MemorySample } from "../hosts/memory.ts";
import { options } from "../options.ts";
import { expectItems, pagesFor, type Replay } from "../replay.ts";
import { atMost, figure, startTable, verdict } from "../report.ts";
import { runProgram } from "../runtimes/process.ts";

const KINDS = ["wasm", "held", "heap", "rss"] as const;
const PLAIN = { module: "segscan", refs: 0, size: 2000, pauseMsPerPage: 10, limitMb: 64 };
const SCANS = [
  ...["items", "ndjson", "csv"].map((output) => ({ ...PLAIN, output })),
  {
    module: "segscan-join",
    output: "items",
    // No key repeats, so the cache fills.
    refs: Infinity,
    size: 400,
    // A joined page takes longer to arrive, and the consumer must still be the slower.
    pauseMsPerPage: 100,
    // The defaults of `maxBufferBytes` and `joinCacheBytes`.
    limitMb: ((32 + 16) * 2 ** 20) / 1e6,
  },
];
/** The growth that still counts as flat: how full the buffer is at a sample varies by a page or two. */
const FLAT = 1.15;

const peak = (samples: MemorySample[], read: (sample: MemorySample) => number) =>
  Math.max(...samples.map(read)) / 1e6;

export async function memory(replay: Replay) {
  const host = ["--expose-gc", await compile("hosts/memory")];
  const row = startTable(
    "Memory with a slow consumer, in Node",
    "Peak MB after collection, in the first → second half of the scan. Growth is of wasm, buffers and heap.",
    ["scan", "wasm", "wasm + buffers", "heap", "RSS", "within limit", "growth over small scan"],
  );
  for (const shape of options.shapes ?? ["orders" as const]) {
    for (const { module, output, refs, size, pauseMsPerPage, limitMb } of SCANS) {
      let baseline: number | undefined;
      for (const megabytes of [100, options.megabytes ?? size]) {
        const table = await replay.table({ shape, pages: pagesFor(megabytes), refs });
        const { items, samples } = await runProgram<{ items: number; samples: MemorySample[] }>(
          "node",
          ...host,
          await compile(`contenders/${module}`),
          output,
          JSON.stringify(table),
          String(pauseMsPerPage),
        );
        expectItems(table, items);
        const halves = [samples.slice(0, samples.length / 2), samples.slice(samples.length / 2)];
        const held = peak(samples, ({ held }) => held);
        const live = peak(samples, ({ held, heap }) => held + heap);
        row([
          `${shape}, ${refs ? "joined " : ""}${output}(), ${Math.round(table.megabytes)} MB`,
          ...KINDS.map((kind) =>
            halves.map((half) => figure(peak(half, (sample) => sample[kind]))).join(" → "),
          ),
          verdict(`${figure(held)} (< ${figure(limitMb)})`, held < limitMb),
          baseline ? atMost(live / baseline, FLAT) : "",
        ]);
        baseline = live;
      }
    }
  }
}
