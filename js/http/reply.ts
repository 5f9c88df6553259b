// What comes of an HTTP exchange, whichever way it took.
import { inBrowser } from "../connection.ts";
import { SegscanError } from "../error.ts";
import type { Pool } from "../pool.ts";

/** A 1 MB page of the most wasteful legal values takes about 63 MiB as JSON. */
export const PAGE_LIMIT: Limit = {
  bytes: 64 * 2 ** 20,
  error: () => new SegscanError("BadResponse", "The reply is larger than 64 MiB, which no DynamoDB page is"),
};

export interface Limit {
  bytes: number;
  error(): SegscanError;
}

export type Init = RequestInit & { signal: AbortSignal };

/** `Reply` in `src/wasm/host/host.rs`. */
export class Reply {
  readonly status: number;
  readonly showsEncoding: boolean;
  length = 0;
  readonly header: (name: string) => string | undefined;
  /** Where the parts go once they have been moved, if they are ours. */
  pool: Pool | undefined;
  #parts: Uint8Array[] = [];

  constructor(status: number, showsEncoding: boolean, header: Reply["header"]) {
    this.status = status;
    this.showsEncoding = showsEncoding;
    this.header = header;
  }

  append(part: Uint8Array): void {
    this.length += part.length;
    this.#parts.push(part);
  }

  moveTo(body: Uint8Array): void {
    let at = 0;
    for (const part of this.#parts.splice(0)) {
      body.set(part, at);
      at += part.length;
      this.pool?.give(part);
    }
  }
}

export function explain(cause: unknown, url: string): SegscanError {
  const { message = String(cause), cause: deeper, name } = Object(cause) as Partial<Error>;
  if (/too many (subrequests|api requests)/i.test(message)) {
    const mend = "Set stopAfter.requests below the limit, and continue from the cursor";
    return new SegscanError("PlatformLimit", `The platform allows no more requests (${message}). ${mend}`, {
      cause,
    });
  }
  if (name === "NotCapable") return new SegscanError("PlatformLimit", message, { cause });
  // A query may be a signature.
  const [place = url] = url.split("?");
  const detail = ((deeper instanceof Error && deeper.message) || message).replaceAll(url, place);
  const hint = inBrowser()
    ? ". If the endpoint is up, check that it allows this page's origin (CORS), on errors too"
    : "";
  return new SegscanError("NetworkError", `The request to ${place} failed: ${detail}${hint}`, { cause });
}
