// One HTTP exchange over node:http. Node's `fetch` takes several times the CPU for a request, and 25 ms to load.
import { Buffer } from "node:buffer";
import type { IncomingMessage } from "node:http";
import { promisify } from "node:util";
import { gunzip } from "node:zlib";
import { SegscanError } from "../error.ts";
import { exchange as overFetch } from "./fetch.ts";
import { explain, type Init, type Limit, Reply } from "./reply.ts";

const INFLATED_PART_BYTES = 256 * 1024;

export const exchange: typeof overFetch = (fetch, url, init, limit, pool) => {
  if (fetch || init.redirect === "follow" || !isFetchPlain()) return overFetch(fetch, url, init, limit, pool);
  return send(url, init, limit).catch((cause) => {
    throw cause instanceof SegscanError ? cause : explain(cause, url);
  });
};

/** Otherwise requests are meant to take its way: it is another runtime's, or has a proxy, a mock or TLS settings. */
export function isFetchPlain(): boolean {
  if (!String(globalThis.fetch).includes("internal/deps/undici")) return false;
  const dispatcher = Reflect.get(globalThis, Symbol.for("undici.globalDispatcher.2"));
  if (!dispatcher) return true;
  const options = Object.getOwnPropertySymbols(dispatcher).find(
    ({ description }) => description === "options",
  );
  return dispatcher.constructor.name === "Agent" && options !== undefined && !dispatcher[options].connect;
}

async function send(url: string, init: Init, limit: Limit): Promise<Reply> {
  const { message, parts } = await request(new URL(url), init, limit);
  const reply = new Reply(message.statusCode ?? 0, true, (name) => message.headers[name]?.toString());
  // A range of a compressed object cannot be inflated. The store says so.
  if (reply.header("content-encoding") === "gzip" && reply.status !== 206 && parts.length > 0) {
    const options = { maxOutputLength: limit.bytes, chunkSize: INFLATED_PART_BYTES };
    const inflated = await promisify(gunzip)(Buffer.concat(parts), options).catch((error) => {
      throw error.code === "ERR_BUFFER_TOO_LARGE" ? limit.error() : error;
    });
    reply.append(inflated);
  } else {
    for (const part of parts) reply.append(part);
  }
  return reply;
}

function request({ protocol, host, hostname, port, pathname, search }: URL, init: Init, limit: Limit) {
  const [{ method, signal }, body] = [init, init.body as string | Uint8Array | undefined];
  // A list of headers goes out as it is, which costs less than an object.
  const headers = ["host", host];
  for (const pair of Object.entries(init.headers as Record<string, string>)) headers.push(...pair);
  if (body !== undefined) headers.push("content-length", String(Buffer.byteLength(body)));
  const path = pathname + search;
  const options = {
    method,
    hostname: hostname.replace(/^\[|\]$/g, ""),
    port,
    path,
    headers: headers as never,
  };
  // Importing `node:http` would load all of `fetch` as well.
  const client =
    protocol === "https:" ? process.getBuiltinModule("node:https") : process.getBuiltinModule("node:http");

  return new Promise<{ message: IncomingMessage; parts: Buffer[] }>((resolve, reject) => {
    signal.throwIfAborted();
    const sent = client.request(options);
    const fail = (error: unknown) => {
      reject(error);
      sent.destroy();
    };
    signal.addEventListener("abort", () => fail(signal.reason));
    sent.on("error", fail).on("response", (message) => {
      const parts: Buffer[] = [];
      let length = 0;
      message.on("error", fail).on("end", () => resolve({ message, parts }));
      message.on("data", (part) => {
        parts.push(part);
        length += part.length;
        if (length > limit.bytes) fail(limit.error());
      });
      if (Number(message.headers["content-length"]) > limit.bytes) fail(limit.error());
    });
    sent.end(body);
  });
}
