// A real `ReadableStream`, whose async iterator goes around the platform's queue: in workerd that costs about
// a hundred times as much per chunk.
import { SegscanError } from "./error.ts";
import { alreadyRead, type Feed } from "./feed.ts";
import { override, withShortcuts } from "./item-stream.ts";

export interface Supply<T> {
  /** `undefined` at the clean end. Never called again before it has settled. */
  next(): Promise<T | undefined>;
  /** The next chunk, if it is at hand. */
  quick?(): T | undefined;
  /** A chunk to give before a failure, unless that comes first of all. */
  lastWords?(error: unknown): T;
}

const DONE: IteratorReturnResult<undefined> = { done: true, value: undefined };

export function toStream<T>(feed: Pick<Feed, "finish" | "abandon">, supply: Supply<T>): ReadableStream<T> {
  let controller: ReadableStreamDefaultController<T>;
  let [wasPulled, hasGiven, isOver, isIterated] = [false, false, false, false];
  let failure: { error: unknown } | undefined;

  /** Brings the stream itself to its end too, whoever is reading. */
  async function next(): Promise<T | undefined> {
    if (isOver) return undefined;
    try {
      if (failure) throw failure.error;
      const chunk = await supply.next();
      if (chunk !== undefined) {
        hasGiven = true;
        return isOver ? undefined : chunk;
      }
      await feed.finish();
      if (!isOver) controller.close();
    } catch (error) {
      await feed.abandon(error);
      if (isOver) return undefined;
      if (hasGiven && !failure && supply.lastWords) {
        failure = { error };
        return supply.lastWords(error);
      }
      isOver = true;
      controller.error(error);
      throw error;
    }
    isOver = true;
    return undefined;
  }

  const stream = new ReadableStream<T>(
    {
      start(own) {
        controller = own;
      },
      pull() {
        wasPulled = true;
        const chunk = supply.quick?.();
        if (chunk !== undefined) return controller.enqueue(chunk);
        // A failure has reached the stream by way of its controller.
        return next().then(
          (chunk) => void (chunk === undefined || isOver || controller.enqueue(chunk)),
          () => {},
        );
      },
      cancel() {
        isOver = true;
        return feed.abandon(new SegscanError("Cancelled", "The stream was cancelled"));
      },
    },
    // All reading ahead is the core's, where the cursor and the byte budget know of it.
    { highWaterMark: 0 },
  );

  function values({ preventCancel = false } = {}): AsyncIterableIterator<T> {
    if (isIterated || isOver || stream.locked) throw alreadyRead();
    isIterated = true;
    const reader = stream.getReader();
    // An earlier reader may have left a chunk in the platform's queue.
    const direct = !wasPulled;
    const take = direct ? next : async () => (await reader.read()).value;
    // Calls may overlap, and are served in turn.
    let turn: Promise<unknown> = Promise.resolve();
    let [waiting, hasLeft] = [0, false];
    const leave = () => {
      if (!hasLeft) reader.releaseLock();
      hasLeft = true;
    };

    async function step(): Promise<IteratorResult<T>> {
      let value: T | undefined;
      try {
        if (!hasLeft) value = await take();
        return value === undefined ? DONE : { done: false, value };
      } finally {
        // The last turn would keep its batch alive.
        if (--waiting === 0) turn = Promise.resolve();
        if (value === undefined) leave();
      }
    }

    return {
      next() {
        const value = direct && waiting === 0 && !hasLeft ? supply.quick?.() : undefined;
        if (value !== undefined) return Promise.resolve({ done: false, value });
        const result = waiting++ === 0 ? step() : turn.then(step, step);
        turn = result;
        return result;
      },
      async return() {
        if (!hasLeft && !preventCancel) await reader.cancel();
        await turn.catch(() => {});
        leave();
        isIterated = !preventCancel;
        return DONE;
      },
      [Symbol.asyncIterator]() {
        return this;
      },
    };
  }

  override(stream, { values, [Symbol.asyncIterator]: values });
  return supply.quick ? withShortcuts(stream, () => (isOver ? undefined : supply.quick?.())) : stream;
}
