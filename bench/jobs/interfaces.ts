/** What every way of calling segscan costs in each runtime: by the size of the table, and by its shape. */

import { best, type Cost, sample } from "../measure.ts";
import { options, SHAPES } from "../options.ts";
import { pagesFor, type Replay, type TableSpec } from "../replay.ts";
import { fail, figure, geometricMean, startTable } from "../report.ts";
import type { Session } from "../runtimes/runtime.ts";
import { cleanUp, WAYS, type Way } from "../ways.ts";

type Measure = (spec: TableSpec, rounds: number) => Promise<Cost & { megabytes: number; peak: number }>;

/** Each cell has a process of its own. */
async function fill(
  replay: Replay,
  title: string,
  note: string,
  cell: (measure: Measure) => Promise<string>,
) {
  const measurer =
    (way: Way, session: Session): Measure =>
    async (spec, rounds) => {
      const table = await replay.table(way.adapt?.(spec) ?? spec);
      await way.prepare?.(table);
      const costs = [];
      for (let round = 0; round < rounds; round++) costs.push(await sample(session, table));
      return { ...best(costs), megabytes: table.megabytes, peak: await session.peak() };
    };
  const row = startTable(title, note, ["way", ...options.runtimes]);
  for (const way of WAYS.filter(({ label }) => options.ways.test(label))) {
    const cells = [];
    for (const runtime of options.runtimes) {
      const session = await way.start(runtime);
      try {
        cells.push(session ? await cell(measurer(way, session)) : "");
      } catch (error) {
        fail(`${way.label} in ${runtime}`, error);
        cells.push("failed");
      }
      await session?.stop();
    }
    row([way.label, ...cells]);
  }
  await cleanUp();
}

export async function interfaces(replay: Replay) {
  const [pages, rounds] = [pagesFor(options.megabytes ?? 100), options.rounds ?? 2];
  for (const shape of options.shapes ?? ["orders" as const]) {
    const note = `Client CPU ms per MB for ${pages} pages (best of ${rounds}) and for ten times as many (once), and in brackets for a whole run of 10 items. Then peak resident MB at the two sizes.`;
    await fill(replay, `Interfaces, ${shape}`, note, async (measure) => {
      const tiny = await measure({ shape, pages: 1, pageItems: 10 }, 2);
      const small = await measure({ shape, pages }, rounds);
      const large = await measure({ shape, pages: 10 * pages }, 1);
      return `${figure(small.cpu)}, ${figure(large.cpu)} (${(tiny.cpu * tiny.megabytes).toFixed(0)}); ${small.peak.toFixed(0)}, ${large.peak.toFixed(0)}`;
    });
  }
}

export async function everyShape(replay: Replay) {
  const [pages, rounds] = [pagesFor(options.megabytes ?? 11), options.rounds ?? 1];
  const specs = (options.shapes ?? SHAPES).map((shape): TableSpec => ({ shape, pages }));
  const note = `Client CPU ms per MB for ${pages} pages, best of ${rounds}: the geometric mean over the shapes, the worst of them, and orders in gzip replies.`;
  await fill(replay, "Shapes", note, async (measure) => {
    const gzipped = await measure({ shape: "orders", pages, gzip: true }, rounds + 2);
    const costs = [];
    for (const spec of specs) costs.push({ shape: spec.shape, ...(await measure(spec, rounds)) });
    const worst = costs.reduce((one, other) => (other.cpu > one.cpu ? other : one));
    const mean = geometricMean(costs.map(({ cpu }) => cpu));
    return `${figure(mean)}, ${worst.shape} ${figure(worst.cpu)}, ${figure(gzipped.cpu)}`;
  });
}
