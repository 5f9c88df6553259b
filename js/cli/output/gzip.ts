// One gzip member, written in pieces that each end on a byte and refer to none before them. So it can be cut
// after any piece and continued, and it needs no reader that knows about several members.
import { promisify } from "node:util";
import zlib from "node:zlib";

/** Of the uncompressed bytes so far, as the trailer needs them. */
export interface GzipState {
  crc: number;
  length: number;
}

const HEADER = Uint8Array.of(0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 0xff);
const EMPTY_LAST_BLOCK = Uint8Array.of(3, 0);
/** The default of 6 takes over twice as long, far longer than the scan, to save an eighth of the size. */
const LEVEL = 4;

export class Gzip {
  state: GzipState;

  constructor(state: GzipState = { crc: 0, length: 0 }) {
    this.state = state;
  }

  /** `chunk` must not be empty. */
  async piece(chunk: Uint8Array): Promise<Uint8Array> {
    const options = { level: LEVEL, finishFlush: zlib.constants.Z_SYNC_FLUSH, chunkSize: 2 ** 18 };
    const piece = this.#afterHeader(await promisify(zlib.deflateRaw)(chunk, options));
    this.state = { crc: zlib.crc32(chunk, this.state.crc), length: this.state.length + chunk.length };
    return piece;
  }

  end(): Uint8Array {
    const trailer = Buffer.alloc(8);
    trailer.writeUInt32LE(this.state.crc, 0);
    trailer.writeUInt32LE(this.state.length % 2 ** 32, 4);
    return this.#afterHeader(Buffer.concat([EMPTY_LAST_BLOCK, trailer]));
  }

  #afterHeader(bytes: Uint8Array): Uint8Array {
    return this.state.length === 0 ? Buffer.concat([HEADER, bytes]) : bytes;
  }
}

export const isGzipName = (path: string) => /\.gz$/i.test(path);
