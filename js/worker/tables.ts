// The route `/tables/NAME`.
import { Download } from "./download.ts";
import { parseOrder, readCursor } from "./order.ts";
import { badRequest, noSuchTable, Refusal } from "./problems.ts";
import type { Settings } from "./settings.ts";
import { slice } from "./slice.ts";
import { stream } from "./stream.ts";

const CONTENT_TYPES = { ndjson: "application/x-ndjson", csv: "text/csv; charset=utf-8" };

export async function serveTable(request: Request, name: string, settings: Settings): Promise<Response> {
  const isSlice = request.method === "POST";
  if (!isSlice && request.method !== "GET") {
    throw new Refusal(405, "MethodNotAllowed", "GET streams, and POST gives a slice", { allow: "GET, POST" });
  }
  const table = settings.tables.find((table) => name === table || name === encodeURIComponent(table));
  if (table === undefined) throw noSuchTable();
  const order = parseOrder(table, new URL(request.url).searchParams, settings);
  if (order.items && !isSlice) throw badRequest("stopAfter.items is for POST: a stream is the whole scan");
  const cursor = isSlice ? await readCursor(request) : undefined;

  const download = new Download(request, order, settings);
  try {
    const response = await (isSlice ? slice(download, cursor) : stream(download));
    const file = `${table.replace(/[^\w.-]/g, "_")}.${order.format}`;
    response.headers.set("content-type", CONTENT_TYPES[order.format]);
    response.headers.set("content-disposition", `attachment; filename="${file}"`);
    return response;
  } catch (error) {
    download.end(error);
    throw error;
  }
}
