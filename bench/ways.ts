/** Every feature, through each interface that users call. */

import { rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { startEmbedded } from "../scripts/embedded.mjs";
import { open } from "./contenders/segscan.ts";
import { locationOf as lakeOf, WRITERS } from "./contenders/segscan-lake.ts";
import { locationOf as backupOf } from "./contenders/segscan-read-backup.ts";
import { backUp } from "./jobs/read-backup.ts";
import { RUNTIMES } from "./jobs/throughput.ts";
import { newLocation, s3Of, type Target } from "./protocol.ts";
import type { Table, TableSpec } from "./replay.ts";
import { commandLine } from "./runtimes/command-line.ts";
import { exporter } from "./runtimes/exporter.ts";
import { isProgram } from "./runtimes/process.ts";
import type { Session } from "./runtimes/runtime.ts";

export interface Way {
  label: string;
  /** Gives nothing where the runtime has no such interface. */
  start(runtime: keyof typeof RUNTIMES): Promise<Session | undefined>;
  /** What it needs of any table. */
  adapt?: (spec: TableSpec) => TableSpec;
  /** Writes the files that it reads. */
  prepare?: (table: Table) => Promise<unknown>;
}

type Needs = Pick<Way, "adapt" | "prepare">;

const library = (label: string, module: string, name: string, needs?: Needs): Way => ({
  label,
  start: (runtime) => RUNTIMES[runtime](module, name),
  ...needs,
});

const command = (label: string, args: Parameters<typeof commandLine>[1], needs?: Needs): Way => ({
  label: `segscan ${label}`,
  start: async (runtime) => (isProgram(runtime) ? commandLine(runtime, args) : undefined),
  ...needs,
});

const joined: Needs = { adapt: (spec) => ({ ...spec, refs: Infinity }) };
/** Every row costs a request, so full pages would take hours. */
const queried: Needs = { adapt: (spec) => ({ pageItems: 25, ...spec, refs: Infinity }) };
const backedUp: Needs = { prepare: backUp };

const written = new Set<string>();
const inLake = (format: keyof typeof WRITERS): Needs => ({
  async prepare({ target }) {
    const location = lakeOf(target, format);
    if (!written.has(location)) await WRITERS[format](open(target), location, { s3: s3Of(target) });
    written.add(location);
  },
});

const s3 = ({ endpoint }: Target) => ["--s3-endpoint-url", endpoint];
const toBucket = (target: Target) => [target.TableName, newLocation(), ...s3(target)];
const toItself = ({ TableName }: Target) => [TableName, TableName, "--allow-same-table", "--allow-non-empty"];
const SCRATCH_FILE = join(tmpdir(), `segscan-bench-${process.pid}.ndjson.gz`);

let ledger: ReturnType<typeof startEmbedded> | undefined;
const jobCommand = (verb: string, args: (target: Target) => string[]) =>
  command(`job ${verb}`, async (target) => {
    ledger ??= startEmbedded();
    const flags = ["--segments", "8", "--ledger-endpoint-url", (await ledger).connection.endpoint];
    return ["job", verb, crypto.randomUUID(), ...args(target), ...flags];
  });

export async function cleanUp() {
  rmSync(SCRATCH_FILE, { force: true });
  await (await ledger)?.close();
  ledger = undefined;
}

export const WAYS: Way[] = [
  library("items(), for await", "segscan", "items"),
  library("items(), getReader()", "segscan", "getReader"),
  library("items(), pipeTo()", "segscan", "pipeTo"),
  ...["batches", "forEachBatch", "toArray", "count", "checksum", "ndjson"].map((name) =>
    library(`${name}()`, "segscan", name),
  ),
  library("ndjson({ typed })", "segscan", "typed"),
  library("csv()", "segscan", "csv"),
  library("map().items()", "segscan", "mappedItems"),
  library("map().items(), getReader()", "segscan", "mappedReader"),
  library("map().ndjson()", "segscan", "mappedNdjson"),
  library("map().ndjson({ typed })", "segscan", "mappedTyped"),
  library("stopAfter, getReader()", "segscan", "slices"),
  library("query().items()", "segscan-query", "items"),
  library("query().ndjson()", "segscan-query", "ndjson"),
  library("scanSegment()", "segscan-query", "pages"),
  library("join, get", "segscan-join", "get", joined),
  library("join, two levels", "segscan-join", "nested", joined),
  library("join, query", "segscan-join", "query", queried),
  library("job.work()", "segscan-job", "work"),
  library("job, writeDelta", "segscan-job", "delta"),
  library("Worker, NDJSON", "segscan-route", "drained"),
  library("Worker, CSV", "segscan-route", "csv"),
  library("Worker, slices", "segscan-route", "slices"),
  {
    label: "Worker, export to R2",
    start: async (runtime) => (runtime === "workerd" ? exporter() : undefined),
  },
  library("writeBackup", "segscan-backup", "backup"),
  library("writeParquet", "segscan-lake", "parquet"),
  library("writeDelta", "segscan-lake", "delta"),
  library("writeLance", "segscan-lake", "lance"),
  library("writeTable", "segscan-restore", "restore"),
  library("readBackup", "segscan-read-backup", "items", backedUp),
  library("readBackup, ndjson()", "segscan-read-backup", "ndjson", backedUp),
  library("readBackup, entries()", "segscan-read-backup", "entries", backedUp),
  library("readBackup, changes()", "segscan-read-backup", "changes"),
  library("readLake, Parquet", "segscan-lake", "readParquet", inLake("parquet")),
  library("readLake, Delta", "segscan-lake", "readDelta", inLake("delta")),
  library("readLake, Lance", "segscan-lake", "readLance", inLake("lance")),
  library("openLance, read()", "segscan-lake", "lanceRows", inLake("lance")),
  command("scan", ({ TableName }) => ["scan", TableName]),
  command("scan, CSV", ({ TableName }) => ["scan", TableName, "--format", "csv"]),
  command("scan, to a gzip file", ({ TableName }) => ["scan", TableName, "--out", SCRATCH_FILE, "--force"]),
  command(
    "scan, joined",
    ({ TableName }) => [
      "scan",
      TableName,
      "--join",
      JSON.stringify({ found: { TableName, get: { pk: "{ref}" } } }),
    ],
    joined,
  ),
  command("query", ({ TableName }) => ["query", TableName, "--key", "pk = all"]),
  command("count", ({ TableName }) => ["count", TableName]),
  command("backup", (target) => ["backup", ...toBucket(target)]),
  ...Object.keys(WRITERS).map((format) =>
    command(`export, ${format}`, (target) => ["export", ...toBucket(target), "--format", format]),
  ),
  command(
    "restore",
    (target) => ["restore", backupOf(target), target.TableName, "--allow-non-empty", ...s3(target)],
    backedUp,
  ),
  command("copy", (target) => ["copy", ...toItself(target)]),
  command("verify", (target) => ["verify", backupOf(target), ...s3(target)], backedUp),
  jobCommand("backup", toBucket),
  jobCommand("export", (target) => [...toBucket(target), "--format", "delta"]),
  jobCommand("copy", toItself),
];
