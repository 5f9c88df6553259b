/// <reference lib="esnext.disposable" preserve="true" />
import { callable, fields, flag, rule } from "./check.ts";
import { codeOf, SegscanError } from "./error.ts";
import type { Feed, Format, Output } from "./feed.ts";
import { ItemSupply } from "./items.ts";
import { chain, isPromise, type Mapper, mapBatch } from "./mapping.ts";
import { plainLines, typedArray } from "./marshall.ts";
import type { Pool } from "./pool.ts";
import { toStream } from "./stream.ts";
import type { CsvOptions, Receipt, Stats } from "./types.ts";

const utf8 = new TextEncoder();

/**
 * A registered symbol, since each entry of the package has its own copy of this file.
 * @internal
 */
export const TAP = /* @__PURE__ */ Symbol.for("segscan.tap");

/**
 * How a job reaches the feed of a segment's reader.
 * @internal
 */
export const FEED = /* @__PURE__ */ Symbol.for("segscan.feed");

/**
 * A writer's hold on a reader. `js/write/source.ts` is its one user.
 * @internal
 */
export interface Tap {
  feed: Feed;
  isMapped: boolean;
  /** Typed lines, or `undefined` at the clean end. */
  next(pool: Pool): Promise<Uint8Array | undefined>;
}

const columnNames = rule(
  "a list of different names",
  (names) =>
    Array.isArray(names) &&
    names.length > 0 &&
    new Set(names.filter((name) => typeof name === "string")).size === names.length,
);

/** Items that can be read once, in one of several forms. Nothing is sent until the first read. */
export class Reader<T> implements AsyncDisposable {
  readonly #feed: Feed;
  readonly #map: Mapper | undefined;

  /** @internal */
  constructor(feed: Feed, map?: Mapper) {
    this.#feed = feed;
    this.#map = map;
  }

  /**
   * A page's items stay together and in order, and pages mix as they arrive.
   * @example for await (const order of scan({ TableName: "Orders" }).items()) console.log(order);
   */
  items(): ReadableStream<T> {
    this.#feed.claim({ format: "items" });
    return toStream(this.#feed, new ItemSupply<T>(this.#feed, this.#map));
  }

  /** One page's items each, and never empty. */
  batches(): ReadableStream<T[]> {
    this.#feed.claim({ format: "batches" });
    return toStream(this.#feed, { next: () => this.#nextBatch() });
  }

  /**
   * Plain JSON lines, or with `typed` the lossless `{"Item":{…}}` lines of AWS's export.
   * @example new Response(scan({ TableName: "Orders" }).ndjson())
   */
  ndjson(options: { typed?: boolean | undefined } = {}): ReadableStream<Uint8Array> {
    fields({ typed: flag })(options, "options");
    return this.#bytes(options.typed ? "typed" : "plain");
  }

  /** RFC 4180 rows under a header, which a resumed scan does not repeat. */
  csv(options: CsvOptions = {}): ReadableStream<Uint8Array> {
    fields({ columns: columnNames, escapeFormulas: flag })(options, "options");
    return this.#bytes("csv", {
      columns: options.columns?.slice(),
      escapeFormulas: options.escapeFormulas ?? true,
    });
  }

  /**
   * Calls `fn` with one batch at a time. A batch counts once `fn` has resolved, so after any failure
   * `cursor()` covers finished batches only.
   * @example const { done, cursor } = await scan(input, { stopAfter: { ms: 15_000 } }).forEachBatch(save);
   */
  async forEachBatch(fn: (items: T[]) => unknown): Promise<Receipt> {
    callable(fn, "The argument of forEachBatch()");
    const stats = await this.#drain({ format: "batches", confirms: true }, () => this.#nextBatch(fn));
    return { done: stats.done, items: stats.items - stats.dropped, cursor: this.cursor() };
  }

  /** Rejects with `Incomplete` when `stopAfter` ends the run. */
  async toArray(): Promise<T[]> {
    const batches: T[][] = [];
    await this.#drain({ format: "batches" }, () => this.#nextBatch((batch) => batches.push(batch)));
    return this.#whole(batches.flat());
  }

  /** Counts on the server where it can. With a cursor, the count includes earlier runs. */
  async count(): Promise<number> {
    const next = this.#map ? () => this.#nextBatch() : () => this.#nextBytes("count");
    const { items, dropped } = await this.#drain({ format: this.#map ? "batches" : "count" }, next);
    return this.#whole(items - dropped);
  }

  /** The same for the same items, whatever their order and spelling. With a cursor, it includes earlier runs. */
  async checksum(): Promise<{ items: number; checksum: string }> {
    const output: Output = { format: "checksum", mapped: Boolean(this.#map) };
    const { items, dropped, checksum } = await this.#drain(output, () => this.#nextBytes("checksum"));
    return this.#whole({ items: items - dropped, checksum: checksum as string });
  }

  /**
   * A reader of `fn`'s results, which shares this one's cursor and stats. `null` drops an item.
   * @example scan({ TableName: "Users" }).map(({ email, ...rest }) => rest).csv()
   */
  map<U extends NonNullable<unknown>>(fn: (item: T) => U | null | PromiseLike<U | null>): Reader<U> {
    callable(fn, "The argument of map()");
    return new Reader(this.#feed, chain(this.#map, fn as Mapper));
  }

  /**
   * The place after what has been handed out, or `undefined` once everything has been. It holds key values.
   * After a stream was cancelled or failed, it throws `CursorUnknown`.
   */
  cursor(): string | undefined {
    return this.#feed.cursor();
  }

  stats(): Stats {
    return this.#feed.stats();
  }

  /** Stops the scan, and waits until no segment runs. */
  [Symbol.asyncDispose](): Promise<void> {
    return this.#feed.dispose();
  }

  /** @internal */
  [TAP](): Tap {
    const isMapped = Boolean(this.#map);
    this.#feed.claim({ format: "typed", mapped: isMapped, changes: isMapped ? undefined : "writes" });
    return { feed: this.#feed, isMapped, next: (pool) => this.#nextBytes("typed", pool) };
  }

  /** @internal */
  get [FEED](): Feed {
    return this.#feed;
  }

  /** The next batch that `map` leaves anything of. It is handed out once `use` has resolved. */
  async #nextBatch(use?: (items: T[]) => unknown): Promise<T[] | undefined> {
    while (await this.#feed.ready()) {
      const items = this.#feed.takeObjects().tape.items();
      const batch = (await mapBatch(items, this.#map, () => this.#feed.throwIfStopped())) as T[];
      // Counted first, since `use` may change the array.
      const [count, kept] = [items.length, batch.length];
      const used = kept > 0 && use?.(batch);
      // No needless wait, in which a cursor would carry the batch's checksum or header but not its place.
      if (isPromise(used)) await used;
      this.#feed.handed(count, count - kept);
      if (kept > 0) return batch;
    }
    return undefined;
  }

  async #nextBytes(format: Format, pool?: Pool): Promise<Uint8Array | undefined> {
    if (!this.#map) return (await this.#feed.ready()) ? this.#feed.takeBytes(pool) : undefined;
    let bytes: Uint8Array | undefined;
    await this.#nextBatch((items) => {
      bytes =
        format === "plain" ? plainLines(items) : this.#feed.convert(typedArray(items, format === "csv"));
    });
    return bytes;
  }

  #bytes(format: Format, csv?: Output["csv"]): ReadableStream<Uint8Array> {
    this.#feed.claim({ format, csv, mapped: Boolean(this.#map) });
    return toStream(this.#feed, {
      next: async () => {
        // A CSV with given columns has its header even without rows.
        const bytes = (await this.#nextBytes(format)) ?? this.#feed.convert(typedArray([], false));
        return bytes.length > 0 ? bytes : undefined;
      },
      // workerd ends a failed response as though it were whole. No strict parser accepts an unclosed quote.
      lastWords: (error) => utf8.encode(`"segscan failed with ${codeOf(error)}: this output is incomplete\n`),
    });
  }

  async #drain(output: Output, next: () => Promise<unknown>): Promise<Stats> {
    this.#feed.claim(output);
    try {
      while (await next());
      await this.#feed.finish();
      return this.stats();
    } catch (error) {
      await this.#feed.abandon(error);
      // One that came from the callback may belong to another reader.
      if (output.confirms && error instanceof SegscanError && !("cursor" in error)) {
        Object.defineProperty(error, "cursor", { value: this.cursor(), configurable: true });
      }
      throw error;
    }
  }

  #whole<R>(result: R): R {
    const cursor = this.cursor();
    if (cursor === undefined) return result;
    const message =
      "stopAfter ended the run before the last item: continue from error.cursor, or use error.partial";
    throw new SegscanError("Incomplete", message, { cursor, partial: result });
  }
}
