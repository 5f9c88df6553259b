// Data that pylance writes, and a web server for it.
import assert from "node:assert/strict";
import { createReadStream, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { isDeepStrictEqual } from "node:util";
import { ExactNumber } from "segscan";
import { lacks, python } from "../../scripts/programs.mjs";
import { startServer } from "../support/mock.mjs";
import { exec, scratch } from "../support/packed.mjs";

export const skip = lacks.python();
export const VERSIONS = ["2.0", "2.1", "2.2"];

export const folder = scratch();
export const pathOf = (name) => join(folder, `${name}.lance`);

const made = new Map();

/** Runs a function of datasets.py, once. */
export function make(...call) {
  const script = fileURLToPath(new URL("datasets.py", import.meta.url));
  const run = async () => exec(await python(), ["-B", script, folder, ...call.map(String)]);
  if (!made.has(call.join())) made.set(call.join(), run());
  return made.get(call.join());
}

const REVIVERS = {
  bigint: BigInt,
  number: Number,
  exact: (text) => new ExactNumber(text),
  bytes: (hex) => new Uint8Array(Buffer.from(hex, "hex")),
  date: ([ms, nanoseconds]) => Object.assign(new Date(ms), nanoseconds > 0 && { nanoseconds }),
  int8: (values) => Int8Array.from(values),
  int16: (values) => Int16Array.from(values),
  int32: (values) => Int32Array.from(values),
  int64: (values) => BigInt64Array.from(values, BigInt),
  uint8: (values) => Uint8Array.from(values),
  uint16: (values) => Uint16Array.from(values),
  uint32: (values) => Uint32Array.from(values),
  uint64: (values) => BigUint64Array.from(values, BigInt),
  halffloat: (values) => Float32Array.from(values),
  float: (values) => Float32Array.from(values),
  double: (values) => Float64Array.from(values),
};

function revive(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(revive);
  if (value.$) return REVIVERS[value.$](revive(value.value));
  for (const name in value) value[name] = revive(value[name]);
  return value;
}

/** The rows that pylance read. */
export function expectedRows(name) {
  const columns = revive(JSON.parse(readFileSync(join(folder, `${name}.json`), "utf8")));
  return columns[0][1].map((_, row) =>
    Object.fromEntries(columns.map(([name, values]) => [name, values[row]])),
  );
}

/** Fails at the first value that differs, since the difference of whole tables takes minutes to print. */
export function assertRows(actual, expected, what = "") {
  assert.equal(actual.length, expected.length, `the number of rows ${what}`);
  const row = expected.findIndex((wanted, at) => !isDeepStrictEqual(actual[at], wanted));
  if (row < 0) return;
  for (const [name, value] of Object.entries(expected[row])) {
    assert.deepEqual({ what, row, [name]: actual[row][name] }, { what, row, [name]: value });
  }
  assert.deepEqual(actual[row], expected[row]);
}

/** Serves `folder` with ranges, to any origin, until the test `t` ends. */
export function serveFolder(t) {
  return startServer(t, (request, response) => {
    response.setHeader("access-control-allow-origin", "*");
    response.setHeader("access-control-allow-headers", "range");
    response.setHeader("access-control-expose-headers", "content-range, etag");
    if (request.method === "OPTIONS") return response.end();
    const path = join(folder, decodeURIComponent(new URL(request.url, "http://localhost").pathname));
    const { size } = fileAt(path) ?? {};
    if (size === undefined) return response.writeHead(404).end();
    const range = rangeOf(request.headers.range, size);
    response.writeHead(range.status, range.headers);
    createReadStream(path, { start: range.start, end: range.end - 1 }).pipe(response);
  });
}

function fileAt(path) {
  try {
    const stats = statSync(path);
    return stats.isFile() ? stats : undefined;
  } catch {
    return undefined;
  }
}

function rangeOf(header, size) {
  const [, first, last] = /^bytes=(\d*)-(\d*)$/.exec(header ?? "") ?? [];
  if (first === undefined) return { status: 200, start: 0, end: size, headers: { "content-length": size } };
  const [start, end] = first
    ? [Number(first), Math.min(Number(last) + 1, size)]
    : [Math.max(size - last, 0), size];
  const headers = { "content-length": end - start, "content-range": `bytes ${start}-${end - 1}/${size}` };
  return { status: 206, start, end, headers };
}

/**
 * `folder` as a site, behind a `fetch` that needs no server. `log` has each request. `gate(request)` may hold one
 * back, and `edit(path, bytes)` may give other contents for a file.
 */
export function fakeSite({ gate, edit = (_, bytes) => bytes } = {}) {
  const [log, files] = [[], new Map()];
  async function fetch(url, { headers, signal }) {
    const path = decodeURIComponent(new URL(url).pathname);
    if (!files.has(path)) files.set(path, fileAt(join(folder, path)) && readFileSync(join(folder, path)));
    const bytes = edit(path, files.get(path));
    const { start, end, ...init } = rangeOf(new Headers(headers).get("range"), bytes?.length ?? 0);
    const request = { path, start, end, signal };
    log.push(request);
    await gate?.(request);
    if (!bytes) return new Response(null, { status: 404 });
    return start < end || init.status === 200
      ? new Response(bytes.subarray(start, end), init)
      : new Response(null, { status: 416 });
  }
  return { fetch, log, urlOf: (name) => `http://127.0.0.1:1/${name}.lance` };
}

// The library keeps its instances private, so their memory is noted as they are made.
let newestMemory;
WebAssembly.Instance = class extends WebAssembly.Instance {
  constructor(...args) {
    super(...args);
    newestMemory = this.exports.memory;
  }
};

/** The memory of the last call, provided that no calls overlapped. It never shrinks. */
export const wasmBytes = () => newestMemory.buffer.byteLength;
