// The world as the core sees it: `JsHost` in `src/wasm/host/host.rs`. No method may throw, since Rust cannot unwind.
import { exchange, isFetchPlain } from "#http";
import { type Connection, checkCredentials } from "./connection.ts";
import { Tape } from "./decode.ts";
import { SegscanError } from "./error.ts";
import { PAGE_LIMIT, type Reply } from "./http/reply.ts";
import { Pool } from "./pool.ts";
import { type CallSpan, startSpan } from "./tracing.ts";
import type { ConnectionOptions, CredentialsProvider, Tracer } from "./types.ts";

/** `result` always settles, also after `cancel`: the core frees its callbacks only then. */
export interface Task<T> {
  result: Promise<T | undefined>;
  cancel(): void;
}

/** Longer delays overflow, and fire at once. */
const MAX_TIMER_MS = 2 ** 31 - 1;
/** How long to wait for a `fetch` that ignores its signal. */
const GRACE_MS = 1000;

/** Four pages. Replies come in bursts, but each is copied out as soon as it is whole. */
const SPARE_REPLY_BYTES = 6 * 2 ** 20;

const THROWN = "Thrown";

/** Carries what a user's callback threw through the core, which then throws it as itself. */
export const thrownByUser = (cause: unknown): SegscanError => new SegscanError(THROWN, "", { cause });

export interface Taken {
  tape: Tape;
  /** When `stopAfter.ms` ends. */
  until: number | undefined;
}

export interface HostSetup {
  options: ConnectionOptions;
  /** Files, R2 and web sites need none. */
  connection?: Connection | undefined;
  /** Is called before each request, and throws to refuse it. */
  spend?: (() => void) | undefined;
  onStoreRetry?: (() => void) | undefined;
}

export class Host {
  readonly #setup: HostSetup;
  readonly #replies = new Pool(SPARE_REPLY_BYTES);
  #requests = new Set<Promise<unknown>>();
  readonly progress: () => void;

  constructor(setup: HostSetup, progress = () => {}) {
    this.#setup = setup;
    this.progress = progress;
  }

  /** For a second connection, whose requests are paid for and waited for with this one's. */
  beside(setup: HostSetup): Host {
    const host = new Host({ ...setup, spend: this.#setup.spend });
    host.#requests = this.#requests;
    return host;
  }

  sleep(ms: number): Task<void> {
    const { promise: slept, resolve } = Promise.withResolvers<void>();
    const timer = setTimeout(resolve, Math.min(Math.max(Math.ceil(ms), 0), MAX_TIMER_MS));
    return task(slept, () => clearTimeout(timer));
  }

  send(url: string, headers: string, body: string): Task<Reply> {
    return this.fetch(url, { method: "POST", headers: Object.fromEntries(JSON.parse(headers)), body });
  }

  fetch(url: string, init: RequestInit, limit = PAGE_LIMIT): Task<Reply> {
    const { fetch } = this.#setup.options;
    return this.request((signal) => exchange(fetch, url, { ...init, signal }, limit, this.#replies));
  }

  /** A `fetch` that is not the runtime's own may keep the bodies that it is given. */
  get mayKeepBodies(): boolean {
    return this.#setup.options.fetch !== undefined || !isFetchPlain();
  }

  /** One attempt at a service or a store, which is paid for and which `idle` waits for. */
  request<T>(attempt: (signal: AbortSignal) => Promise<T>): Task<T> {
    const controller = new AbortController();
    const reply = (async () => {
      this.#setup.spend?.();
      return attempt(controller.signal);
    })();
    const forget = () => this.#requests.delete(request);
    const request: Promise<unknown> = reply.then(forget, forget);
    this.#requests.add(request);
    return task(reply, () => this.#requests.has(request) && controller.abort());
  }

  credentials(forceRefresh: boolean): Task<string> {
    const connection = this.#setup.connection as Connection;
    const { provider } = connection;
    const ask = async () => (provider as CredentialsProvider)({ forceRefresh });
    const keys = ask().then(checkCredentials, (cause) => {
      const message = `The credentials provider failed: ${Object(cause).message ?? "it gave no reason"}`;
      throw new SegscanError("CredentialsError", message, { cause });
    });
    const remembered = keys.then((keys) => {
      connection.credentials = keys;
      return JSON.stringify(keys);
    });
    return task(remembered, () => {});
  }

  storeRetried(): void {
    this.#setup.onStoreRetry?.();
  }

  get traces(): boolean {
    return this.#setup.options.tracer !== undefined;
  }

  span(call: string): CallSpan {
    return startSpan(this.#setup.options.tracer as Tracer, this.#setup.connection?.region, call);
  }

  error(fields: string, cause: unknown): unknown {
    const { code, message, ...details } = JSON.parse(fields);
    return code === THROWN ? cause : new SegscanError(code, message, { ...details, cause });
  }

  objects(tape: Uint8Array, until: number | undefined): Taken {
    return { tape: new Tape(tape, this.#setup.options.numbers), until };
  }

  /** Resolves once the aborted requests have ended. */
  async idle(): Promise<void> {
    if (this.#requests.size === 0) return;
    const grace = this.sleep(GRACE_MS);
    await Promise.race([Promise.all(this.#requests), grace.result]);
    grace.cancel();
  }
}

export function task<T>(work: Promise<T>, abort: () => void): Task<T> {
  let cancel = abort;
  const result = new Promise<T | undefined>((resolve, reject) => {
    // The core reads the fields of a `SegscanError` from whatever a task rejects with.
    work.then(resolve, (cause) =>
      reject(
        cause instanceof SegscanError
          ? cause
          : new SegscanError("InvalidInput", "A callback gave something unusable", { cause }),
      ),
    );
    cancel = () => {
      abort();
      resolve(undefined);
    };
  });
  return { result, cancel };
}
