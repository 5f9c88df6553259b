// Runtimes charge more for a chunk than an item costs to build, and workerd's own pipe slows down with each chunk that
// it has moved. So a stream of items has its own `getReader`, `pipeTo` and `pipeThrough`.

/** `quick` gives the stream's next chunk, if that is at hand. */
export function withShortcuts<T>(stream: ReadableStream<T>, quick: () => T | undefined): ReadableStream<T> {
  const [getReader, pipeTo] = [stream.getReader.bind(stream), stream.pipeTo.bind(stream)];

  function startPipe(destination: WritableStream<T>, options: StreamPipeOptions = {}): Promise<void> {
    if (stream.locked || destination.locked) throw new TypeError("A locked stream cannot be piped");
    // Only the runtime can put back an item that was on its way.
    if (options.preventCancel) return pipeTo(destination, options);
    return pipe(stream.getReader(), destination.getWriter(), options);
  }

  return override(stream, {
    getReader: (options?: ReadableStreamGetReaderOptions) =>
      withQuickReads(getReader(options) as ReadableStreamDefaultReader<T>, quick),
    pipeTo: async (destination: WritableStream<T>, options?: StreamPipeOptions) =>
      startPipe(destination, options),
    pipeThrough({ readable, writable }: ReadableWritablePair<unknown, T>, options?: StreamPipeOptions) {
      // A failure reaches the caller through `readable`.
      startPipe(writable, options).catch(() => {});
      return readable;
    },
  });
}

/** Like the methods of a class, these are not enumerable. */
export function override<T extends object>(object: T, methods: Record<PropertyKey, unknown>): T {
  for (const name of Reflect.ownKeys(methods)) {
    Object.defineProperty(object, name, { value: methods[name], configurable: true, writable: true });
  }
  return object;
}

function withQuickReads<T>(reader: ReadableStreamDefaultReader<T>, quick: () => T | undefined) {
  const [read, releaseLock] = [reader.read.bind(reader), reader.releaseLock.bind(reader)];
  // An earlier reader may have left a chunk in the runtime's queue, so the first read goes there.
  let [waiting, hasRead, isReleased] = [0, false, false];

  async function readSlowly() {
    waiting++;
    try {
      return await read();
    } finally {
      waiting--;
      hasRead = true;
    }
  }

  return override(reader, {
    read() {
      const value = hasRead && waiting === 0 && !isReleased ? quick() : undefined;
      return value === undefined ? readSlowly() : Promise.resolve({ done: false, value });
    },
    releaseLock() {
      releaseLock();
      isReleased = true;
    },
  });
}

async function pipe<T>(
  reader: ReadableStreamDefaultReader<T>,
  writer: WritableStreamDefaultWriter<T>,
  { preventAbort, preventClose, signal }: StreamPipeOptions,
): Promise<void> {
  // These may come while a read waits.
  const { promise: interrupted, reject } = Promise.withResolvers<never>();
  const onAbort = () => reject(signal?.reason);
  writer.closed.then(() => reject(new TypeError("The destination is closed")), reject);
  signal?.addEventListener("abort", onAbort);
  const copied = (async () => {
    for (;;) {
      signal?.throwIfAborted();
      const { done, value } = await reader.read();
      if (done) return;
      await writer.write(value);
    }
  })();
  try {
    await Promise.race([copied, interrupted]);
    if (!preventClose) await writer.close();
  } catch (error) {
    // It does no harm to tell the side that failed.
    await Promise.allSettled([reader.cancel(error), copied]);
    if (!preventAbort) await writer.abort(error).catch(() => {});
    throw error;
  } finally {
    signal?.removeEventListener("abort", onAbort);
    reader.releaseLock();
    writer.releaseLock();
  }
}
