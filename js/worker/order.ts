// What a client may decide about a download: the query parameters, and the cursor in a POST's body.
import type { Reader, ScanInput } from "segscan";
import { flag, names, oneOf, Parameters, upTo } from "./parameters.ts";
import { Refusal } from "./problems.ts";
import type { Settings } from "./settings.ts";

export interface Order {
  input: ScanInput;
  segments: number | undefined;
  concurrency: number | undefined;
  readUnitsPerSecond: number | undefined;
  items: number | undefined;
  format: "ndjson" | "csv";
  encode(reader: Reader<unknown>): ReadableStream<Uint8Array>;
}

/** Twice what Cloudflare lets a reply's headers hold. */
const MAX_CURSOR_BYTES = 256 * 1024;

export function parseOrder(TableName: string, query: URLSearchParams, settings: Settings): Order {
  const given = new Parameters(query);
  const format = given.take("format", oneOf("ndjson", "csv")) ?? "ndjson";
  const csv = format === "csv" && {
    columns: given.take("columns", names),
    escapeFormulas: given.take("escapeFormulas", flag),
  };
  const typed = csv ? undefined : given.take("typed", flag);
  const order: Order = {
    input: given.takeInput(TableName),
    segments: given.take("segments", upTo(settings.maxSegments)),
    concurrency: given.take("concurrency", upTo(settings.maxConcurrency)),
    readUnitsPerSecond: given.take("readUnitsPerSecond", upTo(settings.readUnitsPerSecond)),
    items: given.take("stopAfter.items", upTo(Number.POSITIVE_INFINITY)),
    format,
    encode: (reader) => (csv ? reader.csv(csv) : reader.ndjson({ typed })),
  };
  given.refuseOthers(format);
  return order;
}

/** An empty body asks for the first slice. */
export async function readCursor({ body }: Request): Promise<string | undefined> {
  if (!body) return undefined;
  const [reader, utf8] = [body.getReader(), new TextDecoder()];
  let cursor = "";
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    if (cursor.length + part.value.length > MAX_CURSOR_BYTES) {
      await reader.cancel();
      throw new Refusal(413, "InvalidCursor", "The body must be a cursor, of at most 256 KiB");
    }
    cursor += utf8.decode(part.value);
  }
  return cursor || undefined;
}
