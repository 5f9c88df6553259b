// Reads a request's query parameters, each at most once.
import { ExactNumber, type ScanInput } from "segscan";
import { isObject, looksTyped, parseWithDigits } from "../json.ts";
import { badRequest } from "./problems.ts";

type Parser<T> = (text: string, name: string) => T;

function refuse(name: string, expected: string): never {
  throw badRequest(`${name} must be ${expected}`);
}

export const text: Parser<string> = (text) => text;

export function oneOf<T extends string>(...choices: T[]): Parser<T> {
  return (text, name) => choices.find((choice) => choice === text) ?? refuse(name, choices.join(" or "));
}

export const flag: Parser<boolean> = (text, name) => oneOf("true", "false")(text, name) === "true";

export function upTo(most: number): Parser<number> {
  const limit = Math.min(most, 2 ** 31 - 1);
  return (text, name) =>
    /^[1-9]\d*$/.test(text) && Number(text) <= limit
      ? Number(text)
      : refuse(name, `a whole number from 1 to ${limit}`);
}

/** Whoever uses it checks the shape. */
export function json<T>(text: string, name: string): T {
  try {
    return JSON.parse(text);
  } catch {
    return refuse(name, "JSON");
  }
}

export const names: Parser<string[]> = (text, name) =>
  text.startsWith("[") ? json(text, name) : text.split(",");

const values: Parser<Record<string, unknown>> = (text, name) => {
  const given = json(text, name);
  if (!isObject(given)) refuse(name, "a JSON object");
  // Taken as a map, DynamoDB JSON would match nothing, and the empty result would look right.
  if (Object.values(given).some(looksTyped)) {
    refuse(name, 'plain JSON, such as {":s":"PAID"}, and not DynamoDB JSON');
  }
  return parseWithDigits(text, (digits) => new ExactNumber(digits)) as typeof given;
};

export class Parameters {
  readonly #query: URLSearchParams;
  readonly #known: string[] = [];

  constructor(query: URLSearchParams) {
    this.#query = query;
  }

  take<T>(name: string, parse: Parser<T>): T | undefined {
    this.#known.push(name);
    const [given, again] = this.#query.getAll(name);
    if (again !== undefined) refuse(name, "given once");
    return given === undefined ? undefined : parse(given, name);
  }

  takeInput(TableName: string): ScanInput {
    return {
      TableName,
      IndexName: this.take("IndexName", text),
      FilterExpression: this.take("FilterExpression", text),
      ProjectionExpression: this.take("ProjectionExpression", text),
      ExpressionAttributeNames: this.take("ExpressionAttributeNames", json<Record<string, string>>),
      ExpressionAttributeValues: this.take("ExpressionAttributeValues", values),
      ConsistentRead: this.take("ConsistentRead", flag),
      Limit: this.take("Limit", upTo(Number.POSITIVE_INFINITY)),
    };
  }

  /** A misspelt filter must not give the whole table. */
  refuseOthers(format: string): void {
    const unknown = [...this.#query.keys()].find((name) => !this.#known.includes(name));
    if (unknown === undefined) return;
    throw badRequest(
      `${JSON.stringify(unknown)} is not a parameter. For ${format} they are: ${this.#known.join(", ")}`,
    );
  }
}
