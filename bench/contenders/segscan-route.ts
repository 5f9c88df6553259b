import worker from "segscan/worker";
import { CREDENTIALS, countLines, REGION, type Scan, type Target } from "../protocol.ts";
import { bodyOf, served, TOKEN } from "./route.ts";
import { open } from "./segscan.ts";

const answer = (request: Request, { endpoint, TableName }: Target) =>
  worker.fetch(request, {
    SEGSCAN_TOKEN: TOKEN,
    SEGSCAN_TABLES: TableName,
    SEGSCAN_MAX_STREAM_BYTES: "100000000000",
    AWS_ENDPOINT_URL: endpoint,
    AWS_REGION: REGION,
    AWS_ACCESS_KEY_ID: CREDENTIALS.accessKeyId,
    AWS_SECRET_ACCESS_KEY: CREDENTIALS.secretAccessKey,
  });

export const route = served(answer);

/** Reads the reply where it is made, since not every runtime can send a stream. */
export const drained: Scan = async (target) => {
  let lines = 0;
  for await (const chunk of await bodyOf(answer, target)) lines += countLines(chunk);
  return lines;
};

/** The least that a route can be. */
export const bare = served((_, target) => new Response(open(target).ndjson()));
