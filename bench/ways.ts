/** Every feature, through each interface that users call. */

import { tmpdir } from "node:os";
import { join } from "node:path";
import { open } from "./contenders/segscan.ts";
import { locationOf as lakeOf, WRITERS } from "./contenders/segscan-lake.ts";
import { locationOf as backupOf } from "./contenders/segscan-read-backup.ts";
import { backUp } from "./jobs/read-backup.ts";
import { RUNTIMES } from "./jobs/throughput.ts";
import { bucketName, s3Of, type Target } from "./protocol.ts";
import type { Table, TableSpec } from "./replay.ts";
import { commandLine } from "./runtimes/command-line.ts";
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

const command = (label: string, args: (target: Target) => string[], needs?: Needs): Way => ({
  label: `segscan ${label}`,
  start: (runtime) => commandLine(runtime, args),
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
const toBucket = (target: Target) => [
  target.TableName,
  `s3://${bucketName({ forgets: true })}/${crypto.randomUUID()}`,
  ...s3(target),
];
export const SCRATCH_FILE = join(tmpdir(), `segscan-bench-${process.pid}.ndjson.gz`);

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
  library("map().ndjson()", "segscan", "mappedNdjson"),
  library("map().ndjson({ typed })", "segscan", "mappedTyped"),
  library("join, get", "segscan-join", "get", joined),
  library("join, two levels", "segscan-join", "nested", joined),
  library("join, query", "segscan-join", "query", queried),
  library("job.work()", "segscan-job", "work"),
  library("Worker's route", "segscan-route", "drained"),
  library("writeBackup", "segscan-backup", "backup"),
  library("writeParquet", "segscan-lake", "parquet"),
  library("writeDelta", "segscan-lake", "delta"),
  library("writeLance", "segscan-lake", "lance"),
  library("writeTable", "segscan-restore", "restore"),
  library("readBackup", "segscan-read-backup", "items", backedUp),
  library("readLake, Parquet", "segscan-lake", "readParquet", inLake("parquet")),
  library("readLake, Delta", "segscan-lake", "readDelta", inLake("delta")),
  library("readLake, Lance", "segscan-lake", "readLance", inLake("lance")),
  library("openLance, read()", "segscan-lake", "lanceRows", inLake("lance")),
  command("scan", ({ TableName }) => ["scan", TableName]),
  command("scan, CSV", ({ TableName }) => ["scan", TableName, "--format", "csv"]),
  command("scan, to a gzip file", ({ TableName }) => ["scan", TableName, "--out", SCRATCH_FILE, "--force"]),
  command("backup", (target) => ["backup", ...toBucket(target)]),
  ...Object.keys(WRITERS).map((format) =>
    command(`export, ${format}`, (target) => ["export", ...toBucket(target), "--format", format]),
  ),
  command(
    "restore",
    (target) => ["restore", backupOf(target), target.TableName, "--allow-non-empty", ...s3(target)],
    backedUp,
  ),
  command("verify", (target) => ["verify", backupOf(target), ...s3(target)], backedUp),
];
