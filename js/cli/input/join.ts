// `--join`: the library's option as JSON. The library checks it.
import { InvalidArgumentError } from "commander";
import type { Join } from "segscan";
import { isObject, looksTyped } from "../../json.ts";
import { jsonObject } from "../arguments.ts";
import { fromTyped } from "./typed-value.ts";

type Joins = Record<string, Join>;

/** Adds the joins of one flag to those of the earlier ones. */
export function addJoins(text: string, earlier: Joins = {}): Joins {
  const joins = jsonObject(text);
  const names = Object.keys(joins);
  if (names.length === 0 || typeof joins.TableName === "string") {
    throw new InvalidArgumentError(
      'Give each join under its name, as in {"customer":{"TableName":"Users","get":{"pk":"{customerId}"}}}.',
    );
  }
  const twice = names.find((name) => Object.hasOwn(earlier, name));
  if (twice !== undefined) throw new InvalidArgumentError(`An earlier --join is also named "${twice}".`);
  return { ...earlier, ...(readJoins(joins) as Joins) };
}

function readJoins(joins: unknown): unknown {
  return mapMembers(joins, (join) =>
    mapMembers(join, (value, field) => {
      if (field === "join") return readJoins(value);
      if (field === "ExpressionAttributeValues") return mapMembers(value, readValue);
      return field === "get" || field === "query" ? mapMembers(value, readKey) : value;
    }),
  );
}

/** The AWS CLI's `{"S":"PAID"}`, if it were taken for a map, would match nothing and say nothing. */
function readValue(value: unknown, name: string): unknown {
  return looksTyped(value) ? fromTyped(value, name, "--join") : value;
}

/** A template, or a condition that holds some. */
function readKey(value: unknown, name: string): unknown {
  if (Array.isArray(value)) return value.map((member) => readValue(member, name));
  return looksTyped(value) ? readValue(value, name) : mapMembers(value, (operand) => readKey(operand, name));
}

function mapMembers(object: unknown, read: (value: unknown, name: string) => unknown): unknown {
  if (!isObject(object)) return object;
  return Object.fromEntries(Object.entries(object).map(([name, value]) => [name, read(value, name)]));
}
