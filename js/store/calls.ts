// `Calls` in `src/wasm/store/driver.rs`. Bytes come as views of wasm memory, which may move, so they are copied.
import { SegscanError } from "../error.ts";
import type { Host, Task } from "../host.ts";
import type { Reply } from "../http/reply.ts";
import { Pool } from "../pool.ts";
import type { Driver } from "./driver.ts";

/** The most that is taken of what was not asked for by range. */
const MAX_WHOLE_BYTES = 256 * 2 ** 20;
/** As in `src/store/upload.rs`. */
const PART_BYTES = 8 * 2 ** 20;

export class StoreCalls {
  readonly #host: Host;
  readonly #driver: Driver | undefined;
  readonly #bodies = new Pool(PART_BYTES);

  constructor(host: Host, driver: Driver | undefined) {
    [this.#host, this.#driver] = [host, driver];
  }

  /** `request` is `HttpRequest` in `src/store/http.rs`. */
  http(request: string, view: Uint8Array): Task<Reply> {
    const { method, url, headers, follows, expected } = JSON.parse(request);
    // A cache would serve old records.
    const init: RequestInit = { method, headers: Object.fromEntries(headers), cache: "no-store" };
    const isPooled = method === "PUT" && !this.#host.mayKeepBodies;
    const body = isPooled ? this.#bodies.copy(view) : view.slice();
    if (method === "PUT" || method === "POST") init.body = body;
    if (follows) init.redirect = "follow";
    const why = expected ? "its server ignores Range: serve it from one that does not" : "is read whole";
    const error = () => new SegscanError("Unsupported", `It is larger than 256 MiB, and ${why}`);
    const sent = this.#host.fetch(url, init, { bytes: Math.max(expected, MAX_WHOLE_BYTES), error });
    // After any other outcome, the body may still be on its way.
    const reuse = (reply: Reply | undefined) => reply?.status === 200 && this.#bodies.give(body);
    if (isPooled) sent.result.then(reuse, () => {});
    return sent;
  }

  call(method: keyof Driver, json: string, view: Uint8Array): Task<{ json: string; bytes: Uint8Array }> {
    const sent = view.slice();
    return this.#host.request(async () => {
      const call = JSON.parse(json, (_, value) => value ?? undefined);
      const answer = (await this.#driver?.[method](call, sent)) ?? null;
      const { bytes = new Uint8Array(), ...rest } = method === "get" ? Object(answer) : {};
      return { json: JSON.stringify(method === "get" ? answer && rest : answer), bytes };
    });
  }
}
