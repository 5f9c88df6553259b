// Exports as AWS lays them out, made without segscan, and ways to serve them.
import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { startServer } from "../support/mock.mjs";
import { scratch } from "../support/packed.mjs";

export const md5 = (bytes) => createHash("md5").update(bytes).digest("base64");
export const typedLines = (items) => items.map((Item) => `${JSON.stringify({ Item })}\n`).join("");

/** Items `from` to `to`, with `padding` characters that hardly compress. */
export function things(from, to, padding = 0) {
  const pad = (n) =>
    createHash("shake128", { outputLength: (padding * 3) >> 2 })
      .update(`${n}`)
      .digest("base64");
  return Array.from({ length: to - from }, (_, at) => ({
    pk: { S: `k${from + at}` },
    n: { N: `${from + at}` },
    ...(padding > 0 && { pad: { S: pad(from + at) } }),
  }));
}

export const ID = "01700000000000-a1b2c3d4";
export const HOME = `nightly/AWSDynamoDB/${ID}`;

/**
 * Gives `{ key: bytes }` from the bucket's root. A chunk is a list of items, or `{ bytes, count }` as it is stored.
 * `edit(entries)` changes the files manifest before its MD5 is taken.
 */
export function exportOf(chunks, { id = ID, summary = {}, edit = () => {}, extension = "md5" } = {}) {
  const home = `nightly/AWSDynamoDB/${id}`;
  const data = summary.exportType === "INCREMENTAL_EXPORT" ? "nightly/AWSDynamoDB/data" : `${home}/data`;
  const files = { [`${home}/_started`]: "" };
  const entries = chunks.map((chunk, index) => {
    const { bytes, count } = Array.isArray(chunk)
      ? { bytes: gzipSync(typedLines(chunk)), count: chunk.length }
      : chunk;
    const key = `${data}/part${index}.json.gz`;
    files[key] = bytes;
    return { itemCount: count, md5Checksum: md5(bytes), etag: "0-1", dataFileS3Key: key };
  });
  const itemCount = entries.reduce((sum, entry) => sum + entry.itemCount, 0);
  edit(entries);
  const manifests = {
    files: entries.map((entry) => `${JSON.stringify(entry)}\n`).join(""),
    summary: JSON.stringify({
      version: "2020-06-30",
      exportArn: `arn:aws:dynamodb:us-east-1:123456789012:table/Things/export/${id}`,
      tableArn: "arn:aws:dynamodb:us-east-1:123456789012:table/Things",
      s3Bucket: "exports",
      s3Prefix: "nightly",
      s3SseKmsKeyId: null,
      manifestFilesS3Key: `${home}/manifest-files.json`,
      billedSizeBytes: 0,
      itemCount,
      outputFormat: "DYNAMODB_JSON",
      ...summary,
    }),
  };
  for (const [name, text] of Object.entries(manifests)) {
    Object.assign(files, {
      [`${home}/manifest-${name}.json`]: text,
      [`${home}/manifest-${name}.${extension}`]: md5(text),
    });
  }
  return files;
}

export const gzipped = (lines) => ({
  bytes: gzipSync(lines.map((line) => `${line}\n`).join("")),
  count: lines.length,
});

const root = scratch();
let folders = 0;

/** Writes `{ key: bytes }` into a new folder, and gives the path of `key` in it. */
export function onDisk(files, key = HOME) {
  const dir = join(root, `${++folders}`);
  for (const [name, bytes] of Object.entries(files)) {
    mkdirSync(dirname(join(dir, name)), { recursive: true });
    writeFileSync(join(dir, name), bytes);
  }
  return join(dir, key);
}

export const fileOf = (bytes, name = "items.json") => onDisk({ [name]: bytes }, name);

/** A web site with range reads. `before(request)` may hold a reply back, or give a status for it. */
export async function onWeb(t, files, before = () => {}) {
  const requests = [];
  const origin = await startServer(t, async ({ url, headers }, response) => {
    const [, start = 0, last = Number.POSITIVE_INFINITY] = /(\d+)-(\d+)/.exec(headers.range ?? "") ?? [];
    const request = { key: decodeURIComponent(url.slice(1)), start: Number(start) };
    requests.push(request);
    const status = (await before(request)) ?? (request.key in files ? undefined : 404);
    if (status) return response.writeHead(status).end();
    const whole = Buffer.from(files[request.key]);
    if (!headers.range) return response.end(whole);
    if (request.start >= whole.length)
      return response.writeHead(416, { "content-range": `bytes */${whole.length}` }).end();
    const body = whole.subarray(request.start, Number(last) + 1);
    const range = `bytes ${request.start}-${request.start + body.length - 1}/${whole.length}`;
    response.writeHead(206, { "content-range": range, etag: `"${md5(whole)}"` }).end(body);
  });
  return {
    origin,
    url: `${origin}/${HOME}`,
    requests,
    data: () => requests.filter(({ key }) => key.includes("/data/")),
  };
}

/** The `n` of each item, in the order given. */
export const order = (items) => items.map(({ n }) => n);
