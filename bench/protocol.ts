/** What the harness and the code under measurement agree on. Loaded in every runtime. */

export const SEGMENTS = 8;
/** The default of `joinConcurrency`. */
export const JOIN_CONCURRENCY = 16;
/** Items that a query finds. */
export const MATCHES = 3;
export const REGION = "us-east-1";
export const CREDENTIALS = { accessKeyId: "test", secretAccessKey: "testtest" };

export interface Target {
  endpoint: string;
  TableName: string;
  /** Default: `SEGMENTS`. */
  segments?: number | undefined;
  /** Whether items hold sets, binary or bigints, for which `JSON.stringify` needs a slow replacer. */
  exotic: boolean;
  /** Count the lines of byte output. Off in timed runs, where it would be a large share of the fastest. */
  verify: boolean;
  /** The rows to take, from a table in a bucket. */
  indices?: number[];
}

/** Consumes a whole table and resolves to the number of items seen. */
export type Scan = (target: Target) => Promise<number>;

export function countLines(bytes: Uint8Array): number {
  let lines = 0;
  for (let at = bytes.indexOf(10); at >= 0; at = bytes.indexOf(10, at + 1)) lines++;
  return lines;
}

/** Names a bucket at the replay server's endpoint. One that `forgets` keeps only the size of large objects. */
export const bucketName = ({ latencyMs = 0, forgets = false } = {}) =>
  `${forgets ? "forgets" : "keeps"}-${latencyMs}`;

/** An empty place for a writer whose output nobody reads. */
export const newLocation = (latencyMs = 0) =>
  `s3://${bucketName({ forgets: true, latencyMs })}/${crypto.randomUUID()}`;

/** The `s3` option for those buckets. */
export const s3Of = ({ endpoint }: Pick<Target, "endpoint">) => ({
  endpoint,
  region: REGION,
  credentials: CREDENTIALS,
});
