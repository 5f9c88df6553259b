/** A replayed table as one of AWS's exports, with a data file for each page. */

import { createHash } from "node:crypto";
import { gzipSync } from "node:zlib";
import { SEGMENTS } from "./protocol.ts";
import type { TableSpec } from "./replay.ts";
import { render } from "./shapes.ts";

const asItem = (item: string) => `{"Item":${item}}\n`;
const asChange = (item: string) =>
  `{"Metadata":{"WriteTimestampMicros":{"N":"1798761600000000"}},"Keys":${JSON.stringify({ pk: JSON.parse(item).pk })},"NewImage":${item}}\n`;

/** Gives each file by its name. Data files repeat, so a large export costs the server no more than a small one. */
export function renderExport(
  { shape, pages }: TableSpec,
  itemCount: number,
  isIncremental: boolean,
): Map<string, Buffer> {
  const chunks = Array.from({ length: SEGMENTS }, (_, at) => {
    const lines = render(shape, at + 1, itemCount).map(isIncremental ? asChange : asItem);
    const bytes = gzipSync(lines.join(""));
    return { bytes, md5Checksum: createHash("md5").update(bytes).digest("base64") };
  });
  const files = new Map<string, Buffer>();
  let manifest = "";
  for (let page = 0; page < pages; page++) {
    const { bytes, md5Checksum } = chunks[page % SEGMENTS] as (typeof chunks)[0];
    const dataFileS3Key = `data/${page}.json.gz`;
    files.set(dataFileS3Key, bytes);
    manifest += `${JSON.stringify({ itemCount, md5Checksum, dataFileS3Key })}\n`;
  }
  const summary = {
    manifestFilesS3Key: "manifest-files.json",
    itemCount: itemCount * pages,
    outputFormat: "DYNAMODB_JSON",
    exportType: isIncremental ? "INCREMENTAL_EXPORT" : "FULL_EXPORT",
  };
  return files
    .set("manifest-files.json", Buffer.from(manifest))
    .set("manifest-summary.json", Buffer.from(JSON.stringify(summary)));
}
