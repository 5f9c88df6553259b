import { integer, type Rule, rule, stopAfterRule } from "../check.ts";
import { connectionRules } from "../connection.ts";
import type { WorkOptions } from "./types.ts";

export const shortName = (most: number): Rule =>
  rule(
    `a string of 1 to ${most} bytes`,
    (name) =>
      typeof name === "string" &&
      name !== "" &&
      !/\p{Cs}/u.test(name) &&
      new TextEncoder().encode(name).length <= most,
  );

export const consumerName = shortName(128);

export const workRules: Record<keyof WorkOptions, Rule> = {
  consumer: consumerName,
  // Each held segment has a reader, with a wasm instance.
  concurrency: integer(1, 256),
  stopAfter: stopAfterRule(),
  signal: connectionRules.signal,
};
