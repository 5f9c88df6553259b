// Hands out a feed's items one at a time, without a call into the core for each.
import type { Tape } from "./decode.ts";
import type { Feed } from "./feed.ts";
import { isPromise, type Mapper } from "./mapping.ts";
import type { Supply } from "./stream.ts";

export class ItemSupply<T> implements Supply<T> {
  readonly #feed: Feed;
  readonly #map: Mapper | undefined;
  #tape: Tape | undefined;
  #until: number | undefined;
  #at = 0;
  /** Items before this are at hand, and those before `#plainEnd` need no check either. */
  #end = 0;
  #plainEnd = 0;
  /** The outcome of the user's function for the item at `#at`, where `quick` could not give it. */
  #begun: Promise<unknown> | undefined;
  /** The user's function may itself ask for an item. */
  #isInUserCode = false;
  /** How many of the items the core knows to be handed out, and how many were dropped since. */
  #told = 0;
  #dropped = 0;

  constructor(feed: Feed, map: Mapper | undefined) {
    this.#feed = feed;
    this.#map = map;
    feed.catchUp = () => this.#tell();
    feed.onStop = () => {
      this.#end = this.#plainEnd = 0;
    };
  }

  quick(): T | undefined {
    if (this.#at >= this.#plainEnd) return this.#checked();
    this.#at++;
    return this.#tape?.item() as T;
  }

  async next(): Promise<T | undefined> {
    if (this.#isInUserCode) await undefined;
    for (;;) {
      this.#feed.throwIfStopped();
      const item = this.quick();
      if (item !== undefined) return item;
      if (this.#begun) {
        const mapped = await this.#begun;
        this.#begun = undefined;
        if (this.#keeps(mapped)) return mapped;
      } else if (!(await this.#refill())) return undefined;
    }
  }

  /** Never throws: a failure is left to `next`, like a promise. */
  #checked(): T | undefined {
    while (this.#at < this.#end && !this.#begun && !this.#isInUserCode && !this.#isLate()) {
      this.#isInUserCode = true;
      try {
        const item = this.#map ? this.#map(this.#tape?.item()) : this.#tape?.item();
        if (isPromise(item)) this.#begun = Promise.resolve(item);
        else if (this.#keeps(item)) return item;
      } catch (error) {
        this.#begun = Promise.reject(error);
      } finally {
        this.#isInUserCode = false;
      }
      // The stream may be cancelled before anything waits for it.
      this.#begun?.catch(() => {});
    }
    return undefined;
  }

  #isLate(): boolean {
    return this.#until !== undefined && this.#at > 0 && Date.now() >= this.#until;
  }

  /** Counts an item as handed out or as dropped. */
  #keeps(item: unknown): item is T {
    this.#feed.throwIfStopped();
    this.#at++;
    if (item === null) this.#dropped++;
    return item !== null;
  }

  async #refill(): Promise<boolean> {
    this.#tell();
    this.#tape = undefined;
    this.#at = this.#told = this.#end = this.#plainEnd = 0;
    if (!(await this.#feed.ready())) return false;
    const { tape, until } = this.#feed.takeObjects();
    [this.#tape, this.#until, this.#end] = [tape, until, tape.count];
    if (!this.#map && !tape.callsUser && until === undefined) this.#plainEnd = tape.count;
    return true;
  }

  #tell(): void {
    this.#feed.handed(this.#at - this.#told, this.#dropped);
    this.#told = this.#at;
    this.#dropped = 0;
  }
}
