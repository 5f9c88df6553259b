// The groups of flags that commands share.
import type { Command } from "commander";
import {
  duration,
  jsonObject,
  nonEmpty,
  positiveNumber,
  repeated,
  textOrFile,
  wholeNumber,
} from "./arguments.ts";
import type { ConnectionFlags } from "./connection.ts";
import { addJoins } from "./input/join.ts";
import type { InputFlags } from "./input/request.ts";

export interface SourceFlags extends ConnectionFlags, InputFlags {
  tableName?: string;
  segments?: number;
  concurrency?: number;
  readUnitsPerSecond?: number;
  joinConcurrency?: number;
  joinCacheBytes?: number;
  maxJoinedBytes?: number;
  maxItems?: number;
  maxTime?: number;
  maxReadUnits?: number;
  startingToken?: string;
  maxAttempts?: number;
  requestTimeout?: number;
  throttleTimeout?: number;
  dryRun?: boolean;
  quiet?: boolean;
}

export const MAX_SEGMENTS = 1_000_000;

export function addKeyFlags(command: Command): void {
  command
    .optionsGroup("Key:")
    .option("--key <condition>", "such as 'pk = USER#42'; repeat it for the sort key", repeated)
    .option("--key-condition-expression <expression>", "with placeholders, as in the AWS CLI", repeated);
}

export function addSegmentFlags(command: Command): void {
  command
    .optionsGroup("Speed and limits:")
    .option("--segments <n>", "parts to split the table into (default: 8)", wholeNumber(MAX_SEGMENTS))
    .option("--concurrency <n>", "segments read at once (default: up to 16)", wholeNumber());
}

export function addJoinFlags(command: Command): void {
  command
    .optionsGroup("Joins:")
    .option("--join <json>", "add the items that each item points at; may be repeated", addJoins)
    .option("--join-concurrency <n>", "their requests at once (default: 16)", wholeNumber(1024))
    .option("--join-cache-bytes <n>", "for keys that repeat (default: 16 MiB)", wholeNumber(undefined, 0))
    .option("--max-joined-bytes <n>", "the most for one item (default: 16 MiB)", wholeNumber(256 * 2 ** 20));
}

/** What `scan`, `query` and `count` take. */
export function addSourceFlags(command: Command): void {
  command.argument("[table]", "the table's name or ARN", nonEmpty).usage("<table> [options]");
  addSelectionFlags(command);
  addCapFlags(command);
  command
    .option("--max-items <n>", "finish after this many items", wholeNumber())
    .option("--cursor, --starting-token <cursor>", "continue where an earlier run stopped", textOrFile)
    .optionsGroup("As in the AWS CLI:")
    .option("--table-name <name>", "in place of <table>", nonEmpty);
  addConnectionFlags(command);
  addOtherFlags(command);
}

/** Which of a table's items are read, and how fast. */
export function addSelectionFlags(command: Command): void {
  command
    .optionsGroup("What to read:")
    .option("--filter <condition>", "such as 'status = PAID and total > 100'", repeated)
    .option("--attributes <names>", "only these, such as id,status,address.city", repeated)
    .option("--index, --index-name <name>", "read a secondary index", nonEmpty)
    .option("--consistent-read", "strongly consistent reads, at twice the cost")
    .optionsGroup("Speed and limits:")
    .option("--rcu, --read-units-per-second <n>", "use no more capacity than this", positiveNumber)
    .option("--page-size <n>", "items to read per request", wholeNumber(2 ** 31 - 1))
    .optionsGroup("As in the AWS CLI:")
    .option("--filter-expression <expression>", "a filter with placeholders", repeated)
    .option("--projection-expression <expression>", "attributes with placeholders", textOrFile)
    .option("--expression-attribute-names <json>", `such as '{"#s":"status"}'`, jsonObject)
    .option("--expression-attribute-values <json>", `such as '{":s":{"S":"PAID"}}'`, jsonObject);
}

export function addTimeFlag(command: Command): Command {
  return command
    .optionsGroup("Speed and limits:")
    .option("--max-time <time>", "stop after 90s, 15m, 2h, ... (exit code 3)", duration);
}

export function addCapFlags(command: Command): void {
  addTimeFlag(command)
    .option("--max-read-units <n>", "stop after spending this much (exit code 3)", positiveNumber)
    .option("--dry-run", "only estimate size, capacity and time");
}

export function addConnectionFlags(command: Command): void {
  command
    .optionsGroup("Connection:")
    .option("--profile <name>", "AWS profile; beats keys in the environment", nonEmpty)
    .option("--region <name>", "AWS region", nonEmpty)
    .option("--endpoint-url <url>", "such as http://127.0.0.1:8000", nonEmpty)
    .option("--max-attempts <n>", "per page (default: 10)", wholeNumber())
    .option("--request-timeout <time>", "per attempt (default: 30s)", duration)
    .option("--throttle-timeout <time>", "how long to bear throttling (default: 5m)", duration);
}

export function addOtherFlags(command: Command): void {
  command
    .optionsGroup("Other:")
    .option("-q, --quiet", "no progress bar and no receipt")
    .helpOption("-h, --help", "show this help");
}
