// One HTTP exchange over `fetch`.
import { SegscanError } from "../error.ts";
import type { Pool } from "../pool.ts";
import type { ConnectionOptions } from "../types.ts";
import { explain, type Init, type Limit, Reply } from "./reply.ts";

const PART_BYTES = 256 * 1024;

export async function exchange(
  fetch: ConnectionOptions["fetch"] = globalThis.fetch,
  url: string,
  init: Init,
  limit: Limit,
  pool: Pool,
): Promise<Reply> {
  try {
    // A redirect would take the signed request to another host.
    const response = await fetch(url, { redirect: "manual", ...acceptable(init) });
    // A reply that was rebuilt by a wrapper has no URL. CORS hides Content-Encoding, and so do some Deno versions.
    const showsEncoding = Boolean(response.url) && response.type !== "cors" && !("Deno" in globalThis);
    const reply = new Reply(
      response.status,
      showsEncoding,
      (name) => response.headers.get(name) ?? undefined,
    );
    if (response.body) await readBody(response.body, reply, init.signal, limit, pool);
    return reply;
  } catch (cause) {
    throw cause instanceof SegscanError ? cause : explain(cause, url);
  }
}

/** Whether the global one is the runtime's own. */
export const isFetchPlain = (): boolean => String(globalThis.fetch).includes("[native code]");

let takesCacheOption: boolean | undefined;

/** Workers with an early compatibility date refuse the `cache` option. */
function acceptable(init: Init): Init {
  if (!init.cache) return init;
  const { cache, ...rest } = init;
  try {
    takesCacheOption ??= Boolean(new Request("http://localhost/", { cache }));
  } catch {
    takesCacheOption = false;
  }
  return takesCacheOption ? init : rest;
}

/** workerd's default reader gives 4 KB at a time, at great cost. */
interface WorkerdReader extends ReadableStreamBYOBReader {
  readAtLeast(bytes: number, view: Uint8Array): Promise<ReadableStreamReadResult<Uint8Array>>;
}

function openBody(body: ReadableStream<Uint8Array>, expected: number, pool: Pool) {
  if ("readAtLeast" in (globalThis.ReadableStreamBYOBReader?.prototype ?? {})) {
    try {
      const reader = body.getReader({ mode: "byob" }) as WorkerdReader;
      // One read fills the buffer, and a small one then meets the end.
      let size = expected || PART_BYTES;
      const read = () => {
        const part = reader.readAtLeast(size, pool.take(size));
        if (expected) size = 4096;
        return part;
      };
      return { reader, read, pool };
    } catch {
      // A stream that a custom `fetch` made itself.
    }
  }
  const reader = body.getReader();
  return { reader, read: () => reader.read() };
}

async function readBody(
  body: ReadableStream<Uint8Array>,
  reply: Reply,
  signal: AbortSignal,
  limit: Limit,
  spares: Pool,
): Promise<void> {
  const declared = Number(reply.header("content-length"));
  const { reader, read, pool } = openBody(body, reply.header("content-encoding") ? 0 : declared, spares);
  reply.pool = pool;
  // A custom `fetch` may not tie the body to the signal, and an unread body holds its connection.
  const cancel = () => reader.cancel().catch(() => {});
  signal.addEventListener("abort", cancel);
  try {
    if (signal.aborted) throw signal.reason;
    if (declared > limit.bytes) throw limit.error();
    for (let part = await read(); !part.done; part = await read()) {
      reply.append(part.value);
      if (reply.length > limit.bytes) throw limit.error();
    }
  } catch (error) {
    await cancel();
    throw error;
  }
}
