import { type Reader, type ScanOptions, scan } from "segscan";
import { CREDENTIALS, countLines, REGION, type Scan, type Target } from "../protocol.ts";

export const open = ({ endpoint, TableName, segments }: Target, options?: ScanOptions) =>
  scan<{ pk?: string }>(
    { TableName },
    { endpoint, segments, region: REGION, credentials: CREDENTIALS, ...options },
  );

export const items: Scan = async (target) => {
  let count = 0;
  for await (const item of open(target).items()) if (item.pk !== undefined) count++;
  return count;
};

async function drain(target: Target, format: "ndjson" | "csv", headerLines: number) {
  const reader = open(target);
  let lines = 0;
  for await (const chunk of reader[format]()) if (target.verify) lines += countLines(chunk);
  return target.verify ? lines - headerLines : reader.stats().items;
}

export const ndjson: Scan = (target) => drain(target, "ndjson", 0);
export const csv: Scan = (target) => drain(target, "csv", 1);

async function readBatches(target: Target, withCursor: boolean) {
  const reader = open(target);
  let count = 0;
  for await (const batch of reader.batches()) {
    count += batch.length;
    if (withCursor) reader.cursor();
  }
  return count;
}

export const batches: Scan = (target) => readBatches(target, false);
export const cursor: Scan = (target) => readBatches(target, true);

export const first: Scan = async (target) => {
  const { done } = await open(target).items()[Symbol.asyncIterator]().next();
  return done ? 0 : 1;
};

export async function countReads(stream: ReadableStream) {
  const reader = stream.getReader();
  let count = 0;
  while (!(await reader.read()).done) count++;
  return count;
}

export const getReader: Scan = (target) => countReads(open(target).items());
export const mappedReader: Scan = (target) =>
  countReads(
    open(target)
      .map((item) => item)
      .items(),
  );

export const pipeTo: Scan = async (target) => {
  let count = 0;
  await open(target)
    .items()
    .pipeTo(new WritableStream({ write: () => void count++ }));
  return count;
};

/** A deadline has the clock read for each item. */
export const slices: Scan = async (target) => {
  let [count, cursor]: [number, string?] = [0];
  do {
    const reader = open(target, { cursor, stopAfter: { ms: 15_000, requests: 45 } });
    count += await countReads(reader.items());
    cursor = reader.cursor();
  } while (cursor);
  return count;
};

export const forEachBatch: Scan = async (target) => (await open(target).forEachBatch(() => {})).items;
export const toArray: Scan = async (target) => (await open(target).toArray()).length;
export const count: Scan = (target) => open(target).count();
export const checksum: Scan = async (target) => (await open(target).checksum()).items;

export async function discard(reader: Reader<object>, stream: ReadableStream) {
  await stream.pipeTo(new WritableStream());
  return reader.stats().items;
}

export const typed: Scan = (target) => {
  const reader = open(target);
  return discard(reader, reader.ndjson({ typed: true }));
};

export const mappedItems: Scan = async (target) => {
  let count = 0;
  for await (const _ of open(target)
    .map((item) => item)
    .items())
    count++;
  return count;
};

export const mappedNdjson: Scan = (target) => {
  const reader = open(target).map((item) => item);
  return discard(reader, reader.ndjson());
};

export const mappedTyped: Scan = (target) => {
  const reader = open(target).map((item) => item);
  return discard(reader, reader.ndjson({ typed: true }));
};
