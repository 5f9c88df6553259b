// The life of one use of the core: starting it, stopping it, and letting its instance go.
import { Host } from "./host.ts";
import type { Origin, ReaderCore } from "./origin.ts";

export class Session<Core extends ReaderCore = ReaderCore> {
  /** Gone once closed. */
  core: Core | undefined;
  /** Why the work was stopped from outside. */
  stopped: { reason: unknown } | undefined;
  readonly #origin: Origin<Core>;
  readonly #host: Host;
  #release: (() => void) | undefined;
  readonly #work = new Set<Promise<unknown>>();
  readonly #onStop: () => void;
  readonly #onAbort = () => this.stop(this.#origin.options.signal?.reason);

  constructor(origin: Origin<Core>, hooks: { onProgress?: () => void; onStop?: () => void } = {}) {
    this.#origin = origin;
    this.#onStop = hooks.onStop ?? (() => {});
    this.#host = new Host(origin, hooks.onProgress);
    ({ core: this.core, release: this.#release } = origin.open(this.#host));
  }

  /** Gives the core, unless the session has been stopped. */
  live(): Core {
    if (this.#origin.options.signal?.aborted) this.#onAbort();
    if (this.stopped || !this.core) throw this.stopped?.reason;
    return this.core;
  }

  /** Does work in the core, and gives its outcome. A stop overrides that, since it cut the work short. */
  call<T>(begin: (core: Core) => Promise<T>): Promise<T> {
    return this.start(begin).finally(() => this.live());
  }

  /** Starts work in the core, which the signal stops and `settled` waits for. */
  start<T>(begin: (core: Core) => Promise<T>): Promise<T> {
    const work = begin(this.live());
    this.#origin.options.signal?.addEventListener("abort", this.#onAbort);
    const forget = () => this.#work.delete(ended);
    const ended: Promise<unknown> = work.then(forget, forget);
    this.#work.add(ended);
    return work;
  }

  /** Aborts every request and sleep. The first reason stands. */
  stop(reason: unknown): void {
    if (this.stopped || !this.core) return;
    this.stopped = { reason };
    this.#halt();
    this.#onStop();
  }

  /** Resolves when nothing runs any more. */
  async settled(): Promise<void> {
    this.#halt();
    await Promise.all(this.#work);
    await this.#host.idle();
  }

  /** Waits for the work to end, lets `last` look at the core, and frees it. */
  async close(last?: (core: Core) => void): Promise<void> {
    await this.settled();
    const [core, release] = [this.core, this.#release];
    if (!core) return;
    last?.(core);
    if (this.#origin.connection) this.#origin.connection.skewMs = core.skew();
    this.core = this.#release = undefined;
    core.free();
    if (!this.stopped) release?.();
  }

  #halt(): void {
    this.#origin.options.signal?.removeEventListener("abort", this.#onAbort);
    this.core?.stop();
  }
}

/** Makes one call in a session of its own. */
export async function callOnce<Core extends ReaderCore, T>(
  origin: Origin<Core>,
  call: (core: Core) => Promise<T>,
): Promise<T> {
  const session = new Session(origin);
  try {
    return await session.call(call);
  } finally {
    await session.close();
  }
}
