// Large buffers that are used again. Engines answer a stream of new ones with full collections.

/** Smaller buffers are cheap. Sizes are multiples of it, so that one buffer serves pages that differ a little. */
const STEP_BYTES = 256 * 1024;

export class Pool {
  readonly #spares: ArrayBuffer[] = [];
  readonly #maxBytes: number;

  /** Keeps no more than this. */
  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  /** What it holds is left from its last use. */
  take(length: number): Uint8Array<ArrayBuffer> {
    if (length < STEP_BYTES) return new Uint8Array(length);
    const at = this.#spares.findIndex(({ byteLength }) => byteLength >= length && byteLength <= 2 * length);
    const [spare] = at < 0 ? [] : this.#spares.splice(at, 1);
    return new Uint8Array(spare ?? new ArrayBuffer(Math.ceil(length / STEP_BYTES) * STEP_BYTES), 0, length);
  }

  copy(view: Uint8Array): Uint8Array<ArrayBuffer> {
    const bytes = this.take(view.length);
    bytes.set(view);
    return bytes;
  }

  /** Nothing may use any part of their buffer after this. */
  give({ buffer }: Uint8Array): void {
    if (buffer.byteLength < STEP_BYTES) return;
    this.#spares.push(buffer as ArrayBuffer);
    while (this.#spares.reduce((sum, { byteLength }) => sum + byteLength, 0) > this.#maxBytes)
      this.#spares.shift();
  }
}
