// JSON that a person has written, as the command line and the Worker take it.
import { ExactNumber } from "segscan";

const STRING_OR_NUMBER = /"[^"\\]*(?:\\.[^"\\]*)*"|(-?\d[\d.e+-]*)/gi;

/** `JSON.parse` rounds, and on Node 20 hides the digits. So each number goes through it as its place in a list. */
export function parseWithDigits(json: string, toNumber: (digits: string) => unknown): unknown {
  // First as it was written, for an error that quotes the user's own text.
  JSON.parse(json);
  const numbers: unknown[] = [];
  const indexed = json.replace(STRING_OR_NUMBER, (token, digits) =>
    digits ? String(numbers.push(toNumber(digits)) - 1) : token,
  );
  return JSON.parse(indexed, (_, value) => (typeof value === "number" ? numbers[value] : value));
}

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);

/** Whether it is one of DynamoDB's type names around something, as in `{"S":"text"}`. */
export const looksTyped = (value: unknown): boolean =>
  isObject(value) && /^(?:[SNB]S?|BOOL|NULL|L|M)$/.test(Object.keys(value).join());
