// JSON that a person has written, as the command line and the Worker take it.
import { ExactNumber } from "segscan";

/** `JSON.parse` alone would round. */
export const parseWithDigits = (json: string, toNumber: (digits: string) => unknown): unknown =>
  JSON.parse(json, (_, value, context?: { source: string }) =>
    context && typeof value === "number" ? toNumber(context.source) : value,
  );

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value) && !(value instanceof ExactNumber);

/** Whether it is one of DynamoDB's type names around something, as in `{"S":"text"}`. */
export const looksTyped = (value: unknown): boolean =>
  isObject(value) && /^(?:[SNB]S?|BOOL|NULL|L|M)$/.test(Object.keys(value).join());
