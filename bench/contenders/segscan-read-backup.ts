import { readBackup } from "segscan/backup";
import { bucketName, countLines, type Scan, s3Of, type Target } from "../protocol.ts";
import { countReads } from "./segscan.ts";

export const locationOf = ({ TableName }: Target, latencyMs = 0) =>
  `s3://${bucketName({ latencyMs })}/${TableName}`;

const open = (target: Target, ending = "") =>
  readBackup<{ pk?: string }>(locationOf(target) + ending, { s3: s3Of(target) });

async function countItems(reader: ReturnType<typeof open>) {
  let count = 0;
  for await (const item of reader.items()) if (item.pk !== undefined) count++;
  return count;
}

export const items: Scan = (target) => countItems(open(target));
export const itemsOfOneFile: Scan = (target) => countItems(open(target, ".json.gz"));

export const ndjson: Scan = async (target) => {
  const reader = open(target);
  let lines = 0;
  for await (const chunk of reader.ndjson()) if (target.verify) lines += countLines(chunk);
  return target.verify ? lines : reader.stats().items;
};

export const entries: Scan = (target) => countReads(open(target).entries({ keys: ["pk"] }));
export const changes: Scan = ({ endpoint, TableName }) =>
  countReads(readBackup(`${endpoint}/changes/${TableName}`).changes());
