// One HTTP exchange over `fetch`.
import { SegscanError } from "../error.ts";
import type { Pool } from "../pool.ts";
import type { ConnectionOptions } from "../types.ts";
import { explain, type Init, type Limit, Reply } from "./reply.ts";

const PART_BYTES = 256 * 1024;
const inDeno = () => "Deno" in globalThis;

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
    const showsEncoding = Boolean(response.url) && response.type !== "cors" && !inDeno();
    const reply = new Reply(
      response.status,
      showsEncoding,
      (name) => response.headers.get(name) ?? undefined,
    );
    if (response.body) await readBody(response, reply, init.signal, limit, pool);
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

interface FillingReader extends ReadableStreamBYOBReader {
  /** workerd's own. */
  readAtLeast?(bytes: number, view: Uint8Array): Promise<ReadableStreamReadResult<Uint8Array>>;
}

/** The default reader gives 4 KB at a time in workerd, and in Deno when it inflates, at great cost. */
function openBody(response: Response, expected: number, pool: Pool) {
  const body = response.body as ReadableStream<Uint8Array>;
  const inWorkerd = "readAtLeast" in (globalThis.ReadableStreamBYOBReader?.prototype ?? {});
  // A wrapper's own stream may close without answering a read that brought its buffer.
  if (inWorkerd || (inDeno() && response.url)) {
    try {
      const reader: FillingReader = body.getReader({ mode: "byob" });
      // One read fills the buffer, and a small one then meets the end.
      let size = expected || PART_BYTES;
      const read = () => {
        const [min, view] = [size, pool.take(size)];
        if (expected) size = 4096;
        return reader.readAtLeast?.(min, view) ?? reader.read(view, { min });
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
  response: Response,
  reply: Reply,
  signal: AbortSignal,
  limit: Limit,
  spares: Pool,
): Promise<void> {
  const declared = Number(reply.header("content-length"));
  const { reader, read, pool } = openBody(response, reply.header("content-encoding") ? 0 : declared, spares);
  reply.pool = pool;
  // A custom `fetch` may not tie the body to the signal, and an unread body holds its connection.
  const cancel = () => reader.cancel().catch(() => {});
  signal.addEventListener("abort", cancel);
  try {
    if (signal.aborted) throw signal.reason;
    if (declared > limit.bytes) throw limit.error();
    for (let isDone = false; !isDone; ) {
      const { done, value } = await read();
      // A buffer that the end left half full comes with `done`.
      if (value) reply.append(value);
      if (reply.length > limit.bytes) throw limit.error();
      isDone = done;
    }
  } catch (error) {
    await cancel();
    throw error;
  }
}
