// Checks of what callers pass. A message names the option and the mend, and never quotes a string: it may be a secret.
import { invalidInput } from "./error.ts";

/** Throws unless `value` will do for the option called `name`. */
export type Rule = (value: unknown, name: string) => void;

export function rule(expected: string, accepts: (value: unknown) => boolean): Rule {
  return (value, name) => {
    if (!accepts(value)) throw invalidInput(`${name} must be ${expected}, but is ${describe(value)}`);
  };
}

function describe(value: unknown): string {
  if (value === "") return "an empty string";
  if (Array.isArray(value)) return "an array";
  if (value == null || typeof value === "number" || typeof value === "boolean") return String(value);
  return typeof value === "object" ? "an object" : `a ${typeof value}`;
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

export const text = rule("a string", (value) => typeof value === "string" && value !== "");
export const flag = rule("true or false", (value) => typeof value === "boolean");
export const callable = rule("a function", (value) => typeof value === "function");
export const record = rule("an object", isRecord);
export const positive = rule("a number above 0", (value) => typeof value === "number" && value > 0);

export function integer(least: number, most = Number.POSITIVE_INFINITY): Rule {
  const range = Number.isFinite(most) ? `from ${least} to ${most}` : `of at least ${least}`;
  return rule(
    `a whole number ${range}`,
    (value) => typeof value === "number" && Math.floor(value) === value && value >= least && value <= most,
  );
}

export function oneOf(...choices: string[]): Rule {
  return rule(`one of "${choices.join('", "')}"`, (value) => choices.includes(value as string));
}

export function refused(mend: string): Rule {
  return (_, name) => {
    throw invalidInput(`${name} cannot be used here: ${mend}`);
  };
}

/**
 * An object with only these fields. `undefined` stands for a field left out, and `mends` has advice for names
 * that belong elsewhere. It gives a plain copy: inherited fields are in it, and the caller's later changes are not.
 */
export function fields(
  rules: Record<string, Rule>,
  required: string[] = [],
  mends = new Map<string, string>(),
) {
  return <T>(value: T, name: string): T => {
    record(value, name);
    const copy: Record<string, unknown> = {};
    for (const field of new Set([...Object.keys(value as object), ...Object.keys(rules)])) {
      const given = (value as typeof copy)[field];
      if (given === undefined && !required.includes(field)) continue;
      const check = Object.hasOwn(rules, field) ? rules[field] : undefined;
      if (!check) {
        const mend = mends.get(field) ?? suggest(field, Object.keys(rules));
        throw invalidInput(`${name}.${field} is unknown: ${mend}`);
      }
      check(given, `${name}.${field}`);
      copy[field] = given;
    }
    return copy as T;
  };
}

export const stopAfterRule = (readUnits = positive): Rule =>
  fields({ ms: positive, requests: integer(1), readUnits, items: integer(1) });

function suggest(unknown: string, names: string[]): string {
  const pairs = (name: string) =>
    [...`^${name.toLowerCase()}`].map((_, at, all) => all[at] + (all[at + 1] ?? "$"));
  const wanted = pairs(unknown);
  const likeness = (name: string) =>
    (2 * pairs(name).filter((pair) => wanted.includes(pair)).length) / (wanted.length + name.length + 1);
  const [closest] = [...names].sort((a, b) => likeness(b) - likeness(a));
  return closest && likeness(closest) >= 0.5
    ? `did you mean ${closest}?`
    : `leave it out, or see the names in the docs`;
}
