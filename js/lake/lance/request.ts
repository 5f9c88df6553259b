// Checks what `openLance`, `take` and `read` are given.
import { fields, integer, rule } from "../../check.ts";
import { invalidInput } from "../../error.ts";
import { storeRules } from "../../store/location.ts";
import type { Field } from "./schema.ts";

export const DEFAULT_BUDGET = { concurrency: 256, maxBufferBytes: 16 * 2 ** 20 };

const budgetRules = { concurrency: integer(1, 1024), maxBufferBytes: integer(1, 2 ** 30) };

const takeRules = {
  ...budgetRules,
  columns: rule(
    "an array of names",
    (value) => Array.isArray(value) && [...value].every((name) => typeof name === "string"),
  ),
  signal: storeRules.signal,
};

const isPair = (range: unknown) => Array.isArray(range) && range.length === 2;

export const checkOpen = fields({
  ...storeRules,
  ...budgetRules,
  version: integer(1, Number.MAX_SAFE_INTEGER),
});
export const checkTake = fields(takeRules);
export const checkRead = fields({
  ...takeRules,
  ranges: rule("an array of [start, end] pairs", (value) => Array.isArray(value) && [...value].every(isPair)),
});

export function columnIndices(names: readonly string[] | undefined, all: Field[]): number[] {
  if (!names) return all.map((_, index) => index);
  const indices = new Map(all.map(({ name }, index) => [name, index]));
  return [...new Set(names)].map((name) => {
    const index = indices.get(name);
    if (index !== undefined) return index;
    const known = all.slice(0, 20).map(({ name }) => JSON.stringify(name));
    throw invalidInput(
      `There is no column ${JSON.stringify(name)}. The columns are ${known.join(", ")}${all.length > 20 ? ", …" : ""}`,
    );
  });
}

/** A whole number from 0 to `most`. */
function rowNumber(value: unknown, most: number, name: () => string, rows: number): number {
  const number = typeof value === "bigint" ? Number(value) : value;
  if (typeof number !== "number" || !Number.isInteger(number)) integer(0)(number, name());
  if ((number as number) >= 0 && (number as number) <= most) return number as number;
  throw invalidInput(`${name()} is ${value}, which is out of range: there are ${rows} rows, counted from 0`);
}

export function checkIndices(indices: unknown, rows: number): Float64Array {
  if (typeof indices !== "object" || !indices || !(Symbol.iterator in indices)) {
    throw invalidInput("indices must be an array of row numbers");
  }
  return Float64Array.from(indices as Iterable<unknown>, (index, at) =>
    rowNumber(index, rows - 1, () => `indices[${at}]`, rows),
  );
}

export function checkRanges(ranges: readonly (readonly unknown[])[], rows: number): Float64Array {
  const bounds = ranges.flatMap((range, at) => {
    const bound = (side: number) =>
      rowNumber(range[side], rows, () => `options.ranges[${at}][${side}]`, rows);
    const [start, end] = [bound(0), bound(1)];
    if (start > end)
      throw invalidInput(`options.ranges[${at}] ends before it starts: a range is [start, end)`);
    return [start, end];
  });
  return Float64Array.from(bounds);
}
