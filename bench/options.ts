import { parseArgs } from "node:util";
import { type Shape, shapes } from "./shapes.ts";

const RUNTIMES = ["node", "workerd", "deno", "bun", "chromium"] as const;
const JOBS = [
  "items",
  "ndjson",
  "csv",
  "cursor",
  "interfaces",
  "shapes",
  "latency",
  "scale",
  "join",
  "backup",
  "backup-memory",
  "parquet",
  "parquet-size",
  "parquet-memory",
  "read-backup",
  "read-ahead",
  "read-backup-memory",
  "restore",
  "restore-memory",
  "delta",
  "delta-commits",
  "delta-memory",
  "worker",
  "cli",
  "memory",
  "group",
  "lance-take",
  "lance-read",
  "lance-memory",
  "lance-write",
  "lance-write-memory",
  "jobs",
  "crowd",
  "size",
  "startup",
] as const;
const CONTENDERS = ["floor", "sdk", "shelf", "aws4fetch", "loop", "segscan"] as const;
export const SHAPES = Object.keys(shapes) as Shape[];

const USAGE = `npm run bench -- [flags]    Lists are separated by commas.

  --runtime LIST    ${RUNTIMES.join(", ")} (default: node, workerd)
  --job LIST        ${JOBS.join(", ")} (default: all)
  --shape LIST      ${SHAPES.join(", ")} (default: by job)
  --contender LIST  ${CONTENDERS.join(", ")} (default: all)
  --way REGEX       the rows of interfaces and shapes (default: all)
  --gzip LIST       off, on (default: off, and also on for orders unless --shape is given)
  --size MB         of the table (default: 22; shapes 11; join 45; interfaces 100; cli 500; memory 2000, or 400 joined)
  --rounds N        (default: 3; cursor and startup 9)
  --latency MS      before each reply (default: 0; join 20)
  --profile         write a V8 CPU profile of segscan in Node, and list its hottest functions

  npm run bench -- --runtime node --job items --shape orders --contender segscan,loop`;

const text = { type: "string" } as const;
const flag = { type: "boolean" } as const;
const { values } = parseArgs({
  options: {
    ...{ runtime: text, job: text, shape: text, contender: text, way: text, gzip: text },
    ...{ size: text, rounds: text, latency: text, profile: flag, help: flag },
  },
});

function exit(message: string, code: number): never {
  console.error(message);
  process.exit(code);
}

const list = <T extends string>(name: keyof typeof values, known: readonly T[]) =>
  values[name]
    ?.toString()
    .split(",")
    .map((given) => known.find((k) => k === given) ?? exit(`--${name} takes ${known.join(", ")}`, 2));

function integer(name: keyof typeof values, least: number) {
  if (values[name] === undefined) return undefined;
  const value = Number(values[name]);
  return Number.isInteger(value) && value >= least
    ? value
    : exit(`--${name} takes an integer from ${least}`, 2);
}

if (values.help) exit(USAGE, 0);

export const options = {
  runtimes: list("runtime", RUNTIMES) ?? RUNTIMES.slice(0, 2),
  jobs: list("job", JOBS) ?? JOBS,
  shapes: list("shape", SHAPES),
  contenders: list("contender", CONTENDERS) ?? CONTENDERS,
  ways: new RegExp(values.way ?? ""),
  gzip: list("gzip", ["off", "on"])?.map((mode) => mode === "on"),
  megabytes: integer("size", 1),
  rounds: integer("rounds", 1),
  latencyMs: integer("latency", 0),
  profile: values.profile,
};
