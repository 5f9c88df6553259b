import { openLance, readLake, writeDelta, writeLance, writeParquet } from "segscan/lake";
import { bucketName, newLocation, type Scan, s3Of, type Target } from "../protocol.ts";
import { open } from "./segscan.ts";

export const WRITERS = { parquet: writeParquet, delta: writeDelta, lance: writeLance };
type Format = keyof typeof WRITERS;

export const locationOf = ({ TableName }: Target, format: Format) =>
  `s3://${bucketName()}/${format}/${TableName}${format === "parquet" ? ".parquet" : ""}`;

const writing =
  (format: Format): Scan =>
  async (target) =>
    (await WRITERS[format](open(target), newLocation(), { s3: s3Of(target) })).items;

export const parquet = writing("parquet");
export const delta = writing("delta");
export const lance = writing("lance");

const reading =
  (format: Format): Scan =>
  async (target) => {
    let count = 0;
    const reader = readLake<{ pk?: string }>(locationOf(target, format), { s3: s3Of(target) });
    for await (const item of reader.items()) if (item.pk !== undefined) count++;
    return count;
  };

export const readParquet = reading("parquet");
export const readDelta = reading("delta");
export const readLance = reading("lance");

export const lanceRows: Scan = async (target) => {
  let count = 0;
  const dataset = await openLance<{ pk?: string }>(locationOf(target, "lance"), { s3: s3Of(target) });
  for await (const row of dataset.read()) if (row.pk !== undefined) count++;
  return count;
};
