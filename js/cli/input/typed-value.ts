// DynamoDB JSON, as the AWS CLI takes it, into the JS values that the library takes.
import { ExactNumber } from "segscan";
import { isObject } from "../../json.ts";
import { usageError } from "../exit.ts";

const BASE64 = /^(?:[\w+/]{4})*(?:[\w+/]{2}(?:==)?|[\w+/]{3}=?)?$/;

export function fromTyped(typed: unknown, name: string, flag: string): unknown {
  const refuse = (): never => {
    throw usageError(
      `${flag}: ${name} must be DynamoDB JSON, such as {"S":"text"}, {"N":"12.5"} or {"B":"AQI="}.`,
    );
  };
  const text = (value: unknown) => (typeof value === "string" ? value : refuse());
  const list = (value: unknown) => (Array.isArray(value) ? value : refuse());
  const binary = (value: unknown) =>
    BASE64.test(text(value)) ? Buffer.from(text(value), "base64") : refuse();
  // DynamoDB also takes spellings that JSON does not: +3, .5, 007 and 1.
  const number = (value: unknown) => {
    const [, sign, whole, fraction, exponent = ""] =
      /^([+-]?)(?=\.?\d)0*(\d*)(?:\.(\d*))?(e[+-]?\d+)?$/i.exec(text(value)) ?? refuse();
    return new ExactNumber(
      `${sign === "-" ? "-" : ""}${whole || 0}${fraction ? `.${fraction}` : ""}${exponent}`,
    );
  };

  const [entry, extra] = isObject(typed) ? Object.entries(typed) : [];
  const [type, value] = entry && !extra ? entry : refuse();
  switch (type) {
    case "S":
      return text(value);
    case "N":
      return number(value);
    case "B":
      return binary(value);
    case "BOOL":
      return typeof value === "boolean" ? value : refuse();
    case "NULL":
      return value === true ? null : refuse();
    case "SS":
      return new Set(list(value).map(text));
    case "NS":
      return new Set(list(value).map(number));
    case "BS":
      return new Set(list(value).map(binary));
    case "L":
      return list(value).map((member) => fromTyped(member, name, flag));
    case "M":
      return fromTypedMap(isObject(value) ? value : refuse(), flag);
    default:
      return refuse();
  }
}

export function fromTypedMap(map: Record<string, unknown>, flag: string): Record<string, unknown> {
  return Object.fromEntries(Object.entries(map).map(([name, typed]) => [name, fromTyped(typed, name, flag)]));
}
