import "./environment.ts";
import { cpus } from "node:os";
import { backup, backupMemory } from "./jobs/backup.ts";
import { cli } from "./jobs/cli.ts";
import { delta, deltaCommits, deltaMemory } from "./jobs/delta.ts";
import { group } from "./jobs/group.ts";
import { everyShape, interfaces } from "./jobs/interfaces.ts";
import { crowd, jobs as sharedJobs } from "./jobs/jobs.ts";
import { join } from "./jobs/join.ts";
import { lanceMemory, lanceRead, lanceTake } from "./jobs/lance.ts";
import { lanceWrite, lanceWriteMemory } from "./jobs/lance-write.ts";
import { latency } from "./jobs/latency.ts";
import { memory } from "./jobs/memory.ts";
import { parquet, parquetMemory, parquetSize } from "./jobs/parquet.ts";
import { readAhead, readBackupMemory, readBackups } from "./jobs/read-backup.ts";
import { restore, restoreMemory } from "./jobs/restore.ts";
import { scale } from "./jobs/scale.ts";
import { size } from "./jobs/size.ts";
import { startup } from "./jobs/startup.ts";
import { throughput } from "./jobs/throughput.ts";
import { worker } from "./jobs/worker.ts";
import { options } from "./options.ts";
import { startReplay } from "./replay.ts";
import { fail } from "./report.ts";

const replay = await startReplay();
const jobs = {
  items: () => throughput(replay, "items"),
  ndjson: () => throughput(replay, "ndjson"),
  csv: () => throughput(replay, "csv"),
  cursor: () => throughput(replay, "cursor"),
  interfaces: () => interfaces(replay),
  shapes: () => everyShape(replay),
  latency: () => latency(replay),
  scale: () => scale(replay),
  join: () => join(replay),
  backup: () => backup(replay),
  "backup-memory": () => backupMemory(replay),
  parquet: () => parquet(replay),
  "parquet-size": parquetSize,
  "parquet-memory": () => parquetMemory(replay),
  "read-backup": () => readBackups(replay),
  "read-ahead": () => readAhead(replay),
  "read-backup-memory": () => readBackupMemory(replay),
  restore: () => restore(replay),
  "restore-memory": () => restoreMemory(replay),
  delta: () => delta(replay),
  "delta-commits": () => deltaCommits(replay),
  "delta-memory": () => deltaMemory(replay),
  worker: () => worker(replay),
  cli: () => cli(replay),
  memory: () => memory(replay),
  group,
  "lance-take": () => lanceTake(replay),
  "lance-read": () => lanceRead(replay),
  "lance-memory": () => lanceMemory(replay),
  "lance-write": () => lanceWrite(replay),
  "lance-write-memory": () => lanceWriteMemory(replay),
  jobs: () => sharedJobs(replay),
  crowd,
  size,
  startup: () => startup(replay),
};

console.log(
  `# segscan benchmark\n\n${cpus().length} × ${cpus()[0]?.model}, ${process.platform}, Node ${process.version}`,
);
for (const job of options.jobs) await jobs[job]().catch((error) => fail(job, error));
replay.stop();
