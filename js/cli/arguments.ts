// Parsers for the values of flags.
import { readFileSync } from "node:fs";
import { InvalidArgumentError } from "commander";
import { ExactNumber } from "segscan";
import { isObject, parseWithDigits } from "../json.ts";

/** An unset shell variable must not turn into "no filter" or "the default profile". */
export function nonEmpty(text: string): string {
  if (text.trim() === "") throw new InvalidArgumentError("It is empty.");
  return text;
}

export function wholeNumber(most = Number.MAX_SAFE_INTEGER, least = 1): (text: string) => number {
  return (text) => {
    if (/^\d+$/.test(text) && Number(text) >= least && Number(text) <= most) return Number(text);
    const range = most === Number.MAX_SAFE_INTEGER ? `of at least ${least}` : `from ${least} to ${most}`;
    throw new InvalidArgumentError(`Give a whole number ${range}.`);
  };
}

export function positiveNumber(text: string): number {
  if (/^\d*\.?\d+$/.test(text) && Number(text) > 0) return Number(text);
  throw new InvalidArgumentError("Give a number above 0.");
}

const UNIT_MS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000 };

/** In milliseconds. A bare number is seconds. */
export function duration(text: string): number {
  const [, amount, unit = "s"] = /^(\d*\.?\d+)(ms|s|m|h)?$/.exec(text) ?? [];
  const ms = Number(amount) * Number(UNIT_MS[unit]);
  if (ms > 0) return ms;
  throw new InvalidArgumentError("Give a time such as 90s, 15m or 2h.");
}

/** As in the AWS CLI, `file://path` stands for the text of that file. */
export function textOrFile(text: string): string {
  if (!text.startsWith("file://")) return nonEmpty(text);
  let bytes: Uint8Array;
  try {
    bytes = readFileSync(text.slice("file://".length));
  } catch (error) {
    throw new InvalidArgumentError(`The file cannot be read: ${(error as Error).message}.`);
  }
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new InvalidArgumentError("The file is not UTF-8 text: save it as UTF-8.");
  }
  return nonEmpty(text.trim());
}

/** At most 15 digits and a small exponent, which a double always keeps. */
const SHORT_NUMBER = /^-?(?:\d\.?){1,15}(?:e[+-]?\d\d?)?$/i;

const toNumber = (digits: string) => (SHORT_NUMBER.test(digits) ? Number(digits) : new ExactNumber(digits));

export function jsonObject(text: string): Record<string, unknown> {
  const json = textOrFile(text);
  let value: unknown;
  try {
    value = parseWithDigits(json, toNumber);
  } catch (error) {
    throw new InvalidArgumentError(`It is not JSON: ${(error as Error).message}.`);
  }
  if (isObject(value)) return value;
  throw new InvalidArgumentError("Give a JSON object.");
}

/** For a flag that may be given several times. */
export const repeated = (text: string, earlier: string[] = []) => [...earlier, textOrFile(text)];
