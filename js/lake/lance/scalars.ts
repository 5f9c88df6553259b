// Values of a fixed width, read from memory without loss.
import { ExactNumber } from "../../classes/index.ts";

export type Read<T = unknown> = (view: DataView, at: number) => T;

interface NumberType {
  width: number;
  read: Read<number | bigint>;
  /** What a fixed-size list of them becomes. */
  Vector?: new (
    buffer: ArrayBuffer,
  ) => unknown;
}

export const NUMBERS = {
  int8: { width: 1, read: (view, at) => view.getInt8(at), Vector: Int8Array },
  int16: { width: 2, read: (view, at) => view.getInt16(at, true), Vector: Int16Array },
  int32: { width: 4, read: (view, at) => view.getInt32(at, true), Vector: Int32Array },
  int64: { width: 8, read: int64, Vector: BigInt64Array },
  uint8: { width: 1, read: (view, at) => view.getUint8(at), Vector: Uint8Array },
  uint16: { width: 2, read: (view, at) => view.getUint16(at, true), Vector: Uint16Array },
  uint32: { width: 4, read: (view, at) => view.getUint32(at, true), Vector: Uint32Array },
  uint64: { width: 8, read: uint64, Vector: BigUint64Array },
  float16: { width: 2, read: (view, at) => view.getFloat16(at, true) },
  float32: { width: 4, read: (view, at) => view.getFloat32(at, true), Vector: Float32Array },
  float64: { width: 8, read: (view, at) => view.getFloat64(at, true), Vector: Float64Array },
} satisfies Record<string, NumberType>;

export type NumberName = keyof typeof NUMBERS;

function int64(view: DataView, at: number): number | bigint {
  const near = view.getInt32(at + 4, true) * 2 ** 32 + view.getUint32(at, true);
  return Number.isSafeInteger(near) ? near : view.getBigInt64(at, true);
}

function uint64(view: DataView, at: number): number | bigint {
  const near = view.getUint32(at + 4, true) * 2 ** 32 + view.getUint32(at, true);
  return Number.isSafeInteger(near) ? near : view.getBigUint64(at, true);
}

/** Gives what a DynamoDB number of the same value would. */
export function decimal(width: number, scale: number): Read {
  return (view, at) => {
    let units = view.getBigInt64(at + width - 8, true);
    for (let word = width - 16; word >= 0; word -= 8)
      units = (units << 64n) | view.getBigUint64(at + word, true);
    const digits = String(units < 0n ? -units : units).padStart(scale + 1, "0");
    const point = digits.length - Math.max(scale, 0);
    const whole = `${units < 0n ? "-" : ""}${digits.slice(0, point)}${"0".repeat(Math.max(-scale, 0))}`;
    const fraction = digits.slice(point).replace(/0+$/, "");
    if (!fraction) return Number.isSafeInteger(Number(whole)) ? Number(whole) : BigInt(whole);
    const text = `${whole}.${fraction}`;
    const significant = (spelling: string) => spelling.replace(/e.*|\D/g, "").replace(/^0+/, "");
    const printsBack = digits.length <= 15 || significant(String(Number(text))) === significant(text);
    return printsBack ? Number(text) : new ExactNumber(text);
  };
}

/** As far as a `Date` reaches from 1970. */
const MAX_DATE_MS = 8.64e15;

/** A `Date`, with `nanoseconds` if it lies between two milliseconds. Beyond a `Date`'s reach, the stored count. */
export function instant(width: number, unitNanos: number): Read {
  const read = width === 4 ? NUMBERS.int32.read : int64;
  if (unitNanos >= 1e6) {
    return (view, at) => {
      const count = read(view, at);
      const ms = Number(count) * (unitNanos / 1e6);
      return Math.abs(ms) <= MAX_DATE_MS ? new Date(ms) : count;
    };
  }
  const perMs = BigInt(1e6 / unitNanos);
  return (view, at) => {
    const count = view.getBigInt64(at, true);
    const beyond = ((count % perMs) + perMs) % perMs;
    const ms = Number((count - beyond) / perMs);
    if (Math.abs(ms) > MAX_DATE_MS) return count;
    return beyond ? Object.assign(new Date(ms), { nanoseconds: Number(beyond) * unitNanos }) : new Date(ms);
  };
}
