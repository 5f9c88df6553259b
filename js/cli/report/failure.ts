// Says why a command ended early, and what to do next.
import { SegscanError } from "segscan";
import { codeOf, EXIT, Stop, Unfinished } from "../exit.ts";

/** The library's messages name its options. */
const FLAG_WORDS: [RegExp, string][] = [
  [/retry\.throttleMs/, "--throttle-timeout"],
  [/retry\.timeoutMs/, "--request-timeout"],
  [/(?<!\.)readUnitsPerSecond/, "--rcu"],
  [/use the mode "append" or "overwrite"/, "add --mode append or --mode overwrite"],
  [/^options\.(columns|vectors)/, "--$1"],
  [/writeUnitsPerSecond/, "--wcu"],
  [/set allowNonEmpty/, "add --allow-non-empty"],
  [/set allowAltered/, "add --allow-altered"],
  [/set allowSameTable/, "add --allow-same-table"],
  [/set create$/, "add --create"],
  [/Give create a definition of your own/, "Add --definition file://table.json"],
  [/^options\.create must be true, false or/, "--definition must be"],
  [/(options\.)?\brunId/g, "--run-id"],
  [/^options\.join\./, "--join: "],
  [/^options\.join\b/, "--join"],
  [
    /^(--join: (?!.*\.join\.).*)its parent's ProjectionExpression/,
    "$1--attributes or --projection-expression",
  ],
  [/maxJoinedBytes(.*)that option/, "--max-joined-bytes$1that flag"],
  [/set onMissingKey: "null"/, 'add "onMissingKey":"null" to the join'],
  [/^stopAfter ended(.*)raise the budget/, "The cap ended$1raise --max-time or --max-read-units"],
  [/leave segments out/, "leave --segments out"],
  [/options\.(segments|concurrency)/, "--$1"],
  [/^options\.leaseMs/, "--lease, in ms,"],
  [/^options\.consumer/, "--consumer"],
  [/(set|check) s3\.region/, "$1 --s3-region"],
  [/and s3\.endpoint/, "and --s3-endpoint-url"],
  [/(with no|one as) logStore/, "$1 --log-store"],
  [/pass switchCommits once/, 'run "segscan export" once with --switch-commits'],
  [/only changes\(\) and writeTable read it/, 'only "segscan restore" reads it'],
  [/^(region) must/, "--$1 must"],
  [/^endpoint must/, "--endpoint-url must"],
  [/that cursor\(\) gave/, "that was printed"],
  [/input\.ExpressionAttributeNames/, "--expression-attribute-names"],
];

/** By the error's code and message. The first that matches is given. */
const NEXT_STEPS: [RegExp, string][] = [
  [
    /^ResourceNotFound.*Join "/,
    "Check that join's TableName. It is read with the same --region and --profile.",
  ],
  [
    /^AccessDenied.*Join "/,
    "Allow dynamodb:BatchGetItem (dynamodb:Query for a query) on that join's table or index, or use another --profile.",
  ],
  [
    /^Validation.*Join ".*reserved keyword/i,
    `A join's expressions take such a name as a placeholder, with "ExpressionAttributeNames":{"#n":"name"}.`,
  ],
  [
    /^Validation.*Join "/,
    `Check that join's key names and types, and its table, index and expressions. A lone "{path}" keeps the value's type.`,
  ],
  [/^Validation.* refuses the item /, "Mend that item, or leave it out with --filter."],
  [
    /^AccessDenied.*(s3:|dynamodb:(BatchWriteItem|CreateTable|DescribeTable|PutItem|GetItem))|^AccessDenied /,
    "Allow that action, or use another profile. The docs give the least policy for each command.",
  ],
  [/^ResourceNotFound/, "Check the table's name, and that --region and --profile lead to it."],
  [
    /^AccessDenied/,
    "Allow dynamodb:Scan (dynamodb:Query for a key) on the table or index, or use another --profile.",
  ],
  [/^(ExpiredToken|CredentialsError)/, 'Renew the credentials, as with "aws sso login".'],
  [
    /^(UnrecognizedClient|InvalidSignature|SignatureDoesNotMatch)/,
    "Check the AWS keys, or choose a --profile.",
  ],
  [/^Validation.*reserved keyword/i, "--filter, --key and --attributes take any name as it is."],
  [/^Validation.*schema type/i, `Digits are a number, unless in quotes: --key 'id = "42"' is text.`],
  [
    /^Validation.*key (schema|condition)/i,
    "--key takes the partition key with =, and at most the sort key besides.",
  ],
  [/^Validation/, "Check the table, index, filter and attributes, or the --definition."],
  [/^(NetworkError|Timeout|BadResponse).* s3:\/\//, "Check the network, --s3-region and --s3-endpoint-url."],
  [/^(NetworkError|Timeout|BadResponse)/, "Check the network, --region and --endpoint-url."],
  [/^(ENOSPC|EDQUOT|EFBIG)/, "There is no room for the output. Free some space."],
  [/^(EACCES|EPERM|EROFS)/, "Choose an --out or a location in a folder that you may write to."],
];

/** Gives the exit code. */
export function reportFailure(thrown: unknown): number {
  const [error, wayOn] = thrown instanceof Unfinished ? [thrown.cause, thrown.wayOn] : [thrown];
  const exitCode = exitCodeOf(error);
  if (exitCode === EXIT.pipeClosed) return exitCode;
  const lines = error instanceof Stop ? [error.message] : explain(error);
  const text = [...lines, wayOn].filter(Boolean).join("\n");
  // A server's words must not steer the terminal.
  process.stderr.write(`segscan: ${text.replace(/[^\P{Cc}\n]/gu, " ")}\n`);
  return exitCode;
}

function exitCodeOf(error: unknown): number {
  if (error instanceof Stop) return error.exitCode;
  return codeOf(error) === "InvalidInput" || codeOf(error) === "InvalidCursor" ? EXIT.usage : EXIT.failed;
}

function explain(error: unknown): (string | undefined)[] {
  let message = error instanceof Error ? error.message : String(error);
  if (error instanceof SegscanError) {
    message = FLAG_WORDS.reduce((text, [option, flag]) => text.replace(option, flag), message);
    if (error.status) message = `${error.code}: ${message}`;
    if (error.requestId) message += ` (request ${error.requestId})`;
  }
  return [message, NEXT_STEPS.find(([pattern]) => pattern.test(`${codeOf(error)} ${message}`))?.[1]];
}
