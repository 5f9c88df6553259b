/** Every writer, and the reader of what it wrote, in each runtime. */

import { open } from "../contenders/segscan.ts";
import { locationOf, WRITERS } from "../contenders/segscan-lake.ts";
import { options } from "../options.ts";
import { s3Of } from "../protocol.ts";
import { pagesFor, type Replay, type Table } from "../replay.ts";
import { figure, startTable } from "../report.ts";
import { backUp, storing } from "./read-backup.ts";
import { RUNTIMES, race } from "./throughput.ts";

const WAYS = [
  ["writeBackup", "backup", "backup"],
  ["writeParquet", "lake", "parquet"],
  ["writeDelta", "lake", "delta"],
  ["writeLance", "lake", "lance"],
  ["writeTable", "restore", "restore"],
  ["readBackup", "read-backup", "items"],
  ["readLake, Parquet", "lake", "readParquet"],
  ["readLake, Delta", "lake", "readDelta"],
  ["readLake, Lance", "lake", "readLance"],
] as const;

const stored = new Set<string>();

async function storeAll(table: Table) {
  const { target } = table;
  if (stored.has(target.TableName)) return;
  stored.add(target.TableName);
  await backUp(table);
  for (const format of ["parquet", "delta", "lance"] as const) {
    await WRITERS[format](open(target), locationOf(target, format), { s3: s3Of(target) });
  }
}

export async function everyStored(replay: Replay) {
  const entrants = WAYS.map(
    ([label, module, name]) => ({ label, contender: "segscan", module: `segscan-${module}`, name }) as const,
  );
  const [rounds, large] = [options.rounds ?? 2, { pages: pagesFor(options.megabytes ?? 100) }];
  for (const shape of options.shapes ?? ["orders" as const]) {
    for (const size of options.megabytes ? [large] : [{ pages: 1, pageItems: 10 }, large]) {
      const spec = { shape, ...size };
      const { items, megabytes } = await replay.table(spec);
      const columns = [];
      for (const runtime of options.runtimes) {
        columns.push(await race(storing(replay, storeAll), RUNTIMES[runtime], entrants, spec, rounds));
      }
      const [scale, unit] = size === large ? [1, "per MB"] : [megabytes, "in all"];
      const note = `Client CPU ms ${unit}, with the scan or as items(); best of ${rounds}.`;
      const row = startTable(`Writers and readers, ${items} items of ${shape}`, note, [
        "way",
        ...options.runtimes,
      ]);
      for (const { label } of entrants) {
        row([label, ...columns.map((results) => figure(scale * (results.get(label)?.cpu ?? Number.NaN)))]);
      }
    }
  }
}
