/** A stand-in for S3, in the replay server's memory. A bucket's name says how it behaves: see `bucketName`. */

import type { IncomingMessage, ServerResponse } from "node:http";
import { setTimeout as sleep } from "node:timers/promises";

/** Manifests and records are smaller, and even a bucket that forgets keeps them. */
const LARGE_BYTES = 2 ** 18;

/** pylance wants one in every entry of a listing. */
const MODIFIED = "<LastModified>2027-01-01T00:00:00.000Z</LastModified>";

interface Stored {
  pieces: Buffer[];
  size: number;
  etag: string;
}

/** By bucket and key. */
const objects = new Map<string, Stored>();
const uploads = new Map<string, Stored[]>();
let lastId = 0;

async function receive(request: IncomingMessage, forgets: boolean): Promise<Stored> {
  const stored: Stored = { pieces: [], size: 0, etag: `"${++lastId}"` };
  for await (const piece of request) {
    stored.size += piece.length;
    if (forgets && stored.size > LARGE_BYTES) stored.pieces = [];
    else stored.pieces.push(piece);
  }
  return stored;
}

function list(bucket: string, query: URLSearchParams): string {
  const [prefix, after] = [query.get("prefix") ?? "", query.get("start-after") ?? ""];
  const entries = new Set<string>();
  for (const path of [...objects.keys()].sort()) {
    const key = path.slice(bucket.length + 1);
    if (!path.startsWith(`${bucket}/${prefix}`) || key <= after) continue;
    const end = query.has("delimiter") ? key.indexOf("/", prefix.length) + 1 : 0;
    entries.add(
      end
        ? `<CommonPrefixes><Prefix>${key.slice(0, end)}</Prefix></CommonPrefixes>`
        : `<Contents><Key>${key}</Key><Size>${objects.get(path)?.size}</Size>${MODIFIED}</Contents>`,
    );
  }
  return `<ListBucketResult><IsTruncated>false</IsTruncated>${[...entries].join("")}</ListBucketResult>`;
}

function read(object: Stored, range: string | undefined, response: ServerResponse) {
  if (object.pieces.length !== 1) object.pieces = [Buffer.concat(object.pieces)];
  const bytes = object.pieces[0] as Buffer;
  if (bytes.length < object.size) return refuse(response, 400, "Forgotten");
  response.setHeader("etag", object.etag);
  const [, from, to] = /^bytes=(\d*)-(\d*)$/.exec(range ?? "") ?? [];
  if (!from && !to) return response.end(bytes);
  const start = from ? Number(from) : Math.max(bytes.length - Number(to), 0);
  const part = bytes.subarray(start, from && to ? Number(to) + 1 : undefined);
  if (part.length === 0) return refuse(response, 416, "InvalidRange");
  response.statusCode = 206;
  response.setHeader("content-range", `bytes ${start}-${start + part.length - 1}/${bytes.length}`);
  response.end(part);
}

function refuse(response: ServerResponse, status: number, code: string) {
  response.writeHead(status).end(`<Error><Code>${code}</Code><Message>${code}</Message></Error>`);
}

export async function serveBucket(request: IncomingMessage, response: ServerResponse) {
  const { pathname, searchParams: query } = new URL(request.url ?? "", "http://bucket");
  const path = decodeURIComponent(pathname.slice(1));
  const [bucket = ""] = path.split("/");
  const [kind, latencyMs] = bucket.split("-");
  const body = await receive(request, kind === "forgets");
  if (Number(latencyMs)) await sleep(Number(latencyMs));
  const { method, headers } = request;
  const [old, id] = [objects.get(path), query.get("uploadId") ?? ""];
  const parts = uploads.get(id);
  if (query.has("list-type")) return response.end(list(bucket, query));
  if (method === "GET" || method === "HEAD")
    return old ? read(old, headers.range, response) : refuse(response, 404, "NoSuchKey");
  if (method === "DELETE") {
    if (!uploads.delete(id)) objects.delete(path);
    return response.writeHead(204).end();
  }
  if (query.has("uploads")) {
    uploads.set(String(++lastId), []);
    return response.end(
      `<InitiateMultipartUploadResult><UploadId>${lastId}</UploadId></InitiateMultipartUploadResult>`,
    );
  }
  if (parts && method === "POST") {
    const size = parts.reduce((sum, part) => sum + part.size, 0);
    objects.set(path, { pieces: parts.flatMap(({ pieces }) => pieces), size, etag: body.etag });
    uploads.delete(id);
    return response.end(
      `<CompleteMultipartUploadResult><ETag>${body.etag}</ETag></CompleteMultipartUploadResult>`,
    );
  }
  if (headers["if-match"] ? headers["if-match"] !== old?.etag : headers["if-none-match"] && old) {
    return refuse(response, 412, "PreconditionFailed");
  }
  if (parts) parts[Number(query.get("partNumber")) - 1] = body;
  else objects.set(path, body);
  response.setHeader("etag", body.etag).end();
}
