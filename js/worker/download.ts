// One reply's scan, from taking a place to giving it back. Nothing here is seen by another request.
import { type Reader, type ScanOptions, SegscanError, type Stats, scan } from "segscan";
import { Meter } from "./meter.ts";
import type { Order } from "./order.ts";
import { BUFFER_BYTES, type Place, release, renew, takePlace } from "./places.ts";
import { Refusal } from "./problems.ts";
import type { Settings } from "./settings.ts";

const USUAL_SEGMENTS = 8;
const HEARTBEAT_MS = 1000;
/** A client that reads nothing for this long has gone, whether or not the runtime says so. */
const IDLE_MS = 60_000;
/** No scan gets this far, and near 2^53 the total would stop growing. */
const MAX_CURSOR_UNITS = 1e14;

export class Download {
  readonly settings: Settings;
  readonly order: Order;
  /** Set while it is the client that is waited for. */
  idleSince: number | undefined;
  readonly #began = Date.now();
  readonly #stopper = new AbortController();
  readonly #place: Place;
  readonly #rate: number;
  readonly #heartbeat: ReturnType<typeof setInterval>;
  #deadline: ReturnType<typeof setTimeout> | undefined;

  /** A download has one share of the buffer and the capacity, or as many as the rate that it asks for needs. */
  constructor(request: Request, order: Order, settings: Settings) {
    const { readUnitsPerSecond, maxDownloads } = settings;
    const shares = Math.ceil(((order.readUnitsPerSecond ?? 0) * maxDownloads) / readUnitsPerSecond) || 1;
    request.signal.throwIfAborted();
    this.settings = settings;
    this.order = order;
    this.#rate = (readUnitsPerSecond * shares) / maxDownloads;
    this.#place = takePlace(Math.floor(BUFFER_BYTES / maxDownloads) * shares);
    // A dropped request's timers go with it, and then its place lapses.
    this.#heartbeat = setInterval(() => {
      const isIdle = Date.now() - (this.idleSince ?? Number.POSITIVE_INFINITY) > IDLE_MS;
      if (isIdle || !renew(this.#place)) this.end(new Refusal(408, "Stalled", "The download stalled"));
    }, HEARTBEAT_MS);
    // Holding the request keeps its signal from being collected.
    request.signal.addEventListener("abort", () => this.end(request.signal.reason));
  }

  /** Aborted once the download has ended, in whatever way. */
  get signal(): AbortSignal {
    return this.#stopper.signal;
  }

  get bufferBytes(): number {
    return this.#place.bytes;
  }

  open(own: ScanOptions): Reader<unknown> {
    const { settings, order } = this;
    const options: ScanOptions = {
      ...settings.connection,
      maxBufferBytes: this.bufferBytes,
      ...own,
      segments: order.segments ?? (own.cursor ? undefined : Math.min(USUAL_SEGMENTS, settings.maxSegments)),
      concurrency: order.concurrency ?? settings.maxConcurrency,
      readUnitsPerSecond: order.readUnitsPerSecond ?? this.#rate,
      signal: this.signal,
      onProgress: (stats) => {
        this.#place.paidAt = this.#began + (meter.read(stats) / this.#rate) * 1000;
        own.onProgress?.(stats);
      },
    };
    const reader = blamingSettings(settings, () => scan(order.input, options));
    const start = reader.stats();
    checkStart(start, settings);
    const meter = new Meter(start, Boolean(own.cursor));
    return reader;
  }

  endAfter(ms: number, reason: () => unknown): void {
    // Longer delays overflow, and fire at once.
    if (ms < 2 ** 31) this.#deadline = setTimeout(() => this.end(reason()), ms);
  }

  /** Stops the scan, if it still runs, and gives the place back. */
  end(reason?: unknown): void {
    clearInterval(this.#heartbeat);
    clearTimeout(this.#deadline);
    release(this.#place);
    this.#stopper.abort(reason);
  }
}

/** A cursor comes from the client, so what it says is held to the settings. */
function checkStart({ segments, readUnits }: Stats, { maxSegments }: Settings): void {
  if (segments > maxSegments) {
    throw new SegscanError("InvalidCursor", `The cursor has more segments than the ${maxSegments} allowed`);
  }
  if (Math.abs(readUnits) > MAX_CURSOR_UNITS)
    throw new SegscanError("InvalidCursor", "The cursor is damaged");
}

/** `scan()` refuses a bad connection as it does bad input, but that is not the client's fault. */
export function blamingSettings<T>({ connection }: Settings, open: () => T): T {
  try {
    return open();
  } catch (error) {
    try {
      scan({ TableName: "any" }, connection);
    } catch (cause) {
      if (!(cause instanceof SegscanError)) throw cause;
      const refusal = new Refusal(
        500,
        "NotConfigured",
        "The region, endpoint or credentials are missing or wrong",
      );
      throw Object.assign(refusal, { cause });
    }
    throw error;
  }
}
