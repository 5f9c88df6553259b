/** A stand-in for DynamoDB that replays rendered pages. A table's name says what it holds. */

import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import { constants, crc32, deflateRawSync } from "node:zlib";
import { serveBucket } from "./bucket.ts";
import { renderExport } from "./exported.ts";
import { batchGetReply, type JoinInput, queryReply, renderTails } from "./joined.ts";
import { SEGMENTS } from "./protocol.ts";
import { PAGE_BYTES, parseTableName, type ServerUsage, type TableSpec } from "./replay.ts";
import { render } from "./shapes.ts";

interface Input extends JoinInput {
  TableName: string;
  Segment?: number;
  TotalSegments?: number;
  Select?: string;
  ExclusiveStartKey?: { pk: { S: string } };
  ReturnConsumedCapacity?: string;
}

/** The start of a reply, with its CRC, so that a request only pays for the few bytes that follow. */
const prefix = (bytes: Buffer) => ({ bytes, crc: crc32(bytes) });
type Prefix = ReturnType<typeof prefix>;

const GZIP_HEADER = Buffer.from([0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 3]);
const NO_ITEMS = prefix(Buffer.from('{"Count":0,"Items":[]'));
const cache = new Map<string, unknown>();
/** Stands for the page's number in a `ref`, so that one rendering gives every page its own keys. */
const PAGE_MARK = "@@@@@@";
let gzippedReplies = 0;
let openRequests = 0;
let peakRequests = 0;

function cached<T>(key: string, make: () => T): T {
  if (!cache.has(key)) cache.set(key, make());
  return cache.get(key) as T;
}

const itemsPerPage = ({ shape, pageItems }: TableSpec) =>
  pageItems ||
  cached(shape, () => {
    const count = shape === "huge" ? 1 : 200;
    return Math.ceil((PAGE_BYTES * count) / Buffer.byteLength(render(shape, 1, count).join()));
  });

function plainPrefix(table: TableSpec, page: number): Prefix {
  const [{ shape, refs }, segment] = [table, page % (table.segments || SEGMENTS)];
  const count = itemsPerPage(table);
  const key = `${shape}/${count}/${segment}/${refs}`;
  const text = () => {
    const items = render(shape, segment + 1, count).map((item, i) =>
      refs ? `{"ref":{"S":"${PAGE_MARK}#${(segment * count + i) % refs}"},${item.slice(1)}` : item,
    );
    return `{"Count":${count},"Items":[${items.join()}]`;
  };
  if (refs !== Infinity) return cached(key, () => prefix(Buffer.from(text())));
  const parts = cached(key, () => text().split(PAGE_MARK));
  return prefix(Buffer.from(parts.join(String(page).padStart(PAGE_MARK.length, "0"))));
}

/** One gzip member: the prefix is flushed to a byte boundary, so the suffix can be deflated alone. */
function gzip(start: Prefix, suffix: Buffer): [Prefix, Buffer] {
  const deflated = cached(`gzip/${start.crc}`, () =>
    prefix(
      Buffer.concat([GZIP_HEADER, deflateRawSync(start.bytes, { finishFlush: constants.Z_SYNC_FLUSH })]),
    ),
  );
  const trailer = Buffer.alloc(8);
  trailer.writeUInt32LE(crc32(suffix, start.crc));
  trailer.writeUInt32LE(start.bytes.length + suffix.length, 4);
  return [deflated, Buffer.concat([deflateRawSync(suffix), trailer])];
}

function send(response: ServerResponse, start: Prefix, suffix: Buffer) {
  response.setHeader("content-type", "application/x-amz-json-1.0");
  response.setHeader("content-length", start.bytes.length + suffix.length);
  response.setHeader("x-amz-crc32", crc32(suffix, start.crc));
  response.setHeader("x-amzn-requestid", "REPLAY");
  response.write(start.bytes);
  response.end(suffix);
}

const sendText = (response: ServerResponse, text: string) =>
  send(response, prefix(Buffer.alloc(0)), Buffer.from(text));
const sendJson = (response: ServerResponse, value: object) => sendText(response, JSON.stringify(value));

/** Page `n` belongs to segment `n % TotalSegments`, and a key names the page that follows it. */
function scan(input: Input, table: TableSpec, response: ServerResponse, acceptsGzip: boolean) {
  const {
    TableName,
    Segment = 0,
    TotalSegments = 1,
    ExclusiveStartKey,
    ReturnConsumedCapacity = "NONE",
  } = input;
  const page = ExclusiveStartKey ? Number(ExclusiveStartKey.pk.S.slice("PAGE#".length)) : Segment;
  if (page % TotalSegments !== Segment) throw new Error("The start key is not in this segment");
  const exists = page < table.pages;
  const next = page + TotalSegments;
  const count = exists ? itemsPerPage(table) : 0;
  const counted = () => prefix(Buffer.from(`{"Count":${count}`));
  const start = input.Select === "COUNT" ? counted() : exists ? plainPrefix(table, page) : NO_ITEMS;
  const rest = JSON.stringify({
    ...(ReturnConsumedCapacity !== "NONE" && {
      ConsumedCapacity: { TableName, CapacityUnits: exists ? 128 : 0.5 },
    }),
    ...(next < table.pages && { LastEvaluatedKey: { pk: { S: `PAGE#${next}` } } }),
    ScannedCount: count,
  });
  const suffix = Buffer.from(`,${rest.slice(1)}`);
  if (!table.gzip || !acceptsGzip) return send(response, start, suffix);
  gzippedReplies++;
  response.setHeader("content-encoding", "gzip");
  send(response, ...gzip(start, suffix));
}

function describe(TableName: string, table: TableSpec) {
  let TableSizeBytes = 0;
  for (let page = 0; page < table.pages; page++) TableSizeBytes += plainPrefix(table, page).bytes.length;
  const KeySchema = [{ AttributeName: "pk", KeyType: "HASH" }];
  const AttributeDefinitions = [{ AttributeName: "pk", AttributeType: "S" }];
  const ItemCount = table.pages * itemsPerPage(table);
  return { Table: { TableName, KeySchema, AttributeDefinitions, TableSizeBytes, ItemCount } };
}

/** `/exports/TABLE/FILE` is a file of the table's export, and `/changes/TABLE/FILE` of an incremental one. */
async function sendExported({ url = "", headers }: IncomingMessage, response: ServerResponse) {
  const [, kind, name = "", ...path] = url.split("/");
  const table = parseTableName(name);
  const files = cached(`${kind}/${name}`, () => renderExport(table, itemsPerPage(table), kind === "changes"));
  const file = files.get(path.join("/"));
  if (table.latencyMs) await sleep(table.latencyMs);
  if (!file) return response.writeHead(404).end();
  const [, first, last] = /^bytes=(\d+)-(\d+)$/.exec(headers.range ?? "") ?? [];
  const [start, end] = [Number(first ?? 0), Math.min(Number(last ?? Infinity) + 1, file.length)];
  const range = first ? { "content-range": `bytes ${start}-${end - 1}/${file.length}` } : {};
  response.writeHead(first ? 206 : 200, { ...range, "content-length": end - start, etag: '"replay"' });
  response.end(file.subarray(start, end));
}

function takeUsage(): ServerUsage {
  const { user, system } = process.cpuUsage();
  const usage = { gzippedReplies, cpuMs: (user + system) / 1000, peakRequests };
  peakRequests = 0;
  return usage;
}

async function handle(request: IncomingMessage, response: ServerResponse) {
  response.setHeader("access-control-allow-origin", "*");
  response.setHeader("access-control-expose-headers", "x-amzn-requestid, date, etag, content-range");
  if (request.method === "OPTIONS") {
    response.setHeader(
      "access-control-allow-headers",
      request.headers["access-control-request-headers"] ?? "*",
    );
    response.setHeader("access-control-allow-methods", "*");
    response.setHeader("access-control-max-age", 86400);
    return response.end();
  }
  if (/^\/(exports|changes)\//.test(request.url ?? "")) return sendExported(request, response);
  if (request.url !== "/") return serveBucket(request, response);
  if (request.method === "GET") return sendJson(response, takeUsage());
  const input = (await json(request)) as Input;
  const name = input.TableName ?? Object.keys(input.RequestItems ?? {})[0];
  const table = parseTableName(name);
  const operation = String(request.headers["x-amz-target"]).split(".")[1];
  if (operation === "DescribeTable") return sendJson(response, describe(input.TableName, table));
  peakRequests = Math.max(peakRequests, ++openRequests);
  if (table.latencyMs) await sleep(table.latencyMs);
  openRequests--;
  const tails = () => cached(`tails/${table.shape}`, () => renderTails(table.shape));
  if (operation === "BatchGetItem") return sendText(response, batchGetReply(input, name, tails()));
  if (operation === "BatchWriteItem") {
    return sendJson(response, {
      ConsumedCapacity: [{ TableName: name, CapacityUnits: 25 }],
      UnprocessedItems: {},
    });
  }
  // Outside a join, a query's one key has the whole table.
  if (operation === "Query" && table.refs) return sendText(response, queryReply(input, name, tails()));
  if (operation !== "Scan" && operation !== "Query") throw new Error(`${operation} is not replayed`);
  scan(input, table, response, /\bgzip\b/.test(request.headers["accept-encoding"] ?? ""));
}

// Connections stay open while their client waits for its next turn.
const server = createServer({ keepAliveTimeout: 0 }, (request, response) =>
  handle(request, response).catch(({ message }) => {
    response.statusCode = 400;
    sendJson(response, { __type: "com.amazon.coral.validate#ValidationException", message });
  }),
);
server.listen(0, "127.0.0.1", () => process.send?.((server.address() as AddressInfo).port));
process.on("disconnect", () => process.exit());
