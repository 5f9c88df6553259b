/** A route's reply, sent over a socket to the harness as it would be to a client. */

import { CREDENTIALS, REGION, type Scan, type Target } from "../protocol.ts";

export interface RouteTarget extends Target {
  /** Takes a body, and answers with its number of lines. */
  client: string;
}

export const TOKEN = "a-token-for-the-benchmark";

export const variablesFor = ({ endpoint, TableName }: Target) => ({
  SEGSCAN_TOKEN: TOKEN,
  SEGSCAN_TABLES: TableName,
  SEGSCAN_MAX_STREAM_BYTES: "100000000000",
  AWS_ENDPOINT_URL: endpoint,
  AWS_REGION: REGION,
  AWS_ACCESS_KEY_ID: CREDENTIALS.accessKeyId,
  AWS_SECRET_ACCESS_KEY: CREDENTIALS.secretAccessKey,
});

type Route = (request: Request, target: Target) => Response | Promise<Response>;

export async function ask(route: Route, target: Target, query = "", init: RequestInit = {}) {
  const [url, headers] = [
    `http://worker/tables/${target.TableName}${query}`,
    { authorization: `Bearer ${TOKEN}` },
  ];
  const response = await route(new Request(url, { ...init, headers }), target);
  if (!response.ok) throw new Error(await response.text());
  return response as Response & { body: ReadableStream<Uint8Array> };
}

export const served =
  (route: Route): Scan =>
  async (target) =>
    (
      await fetch((target as RouteTarget).client, { method: "POST", body: (await ask(route, target)).body })
    ).json();
