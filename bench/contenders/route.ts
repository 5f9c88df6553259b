/** A route's reply, sent over a socket to the harness as it would be to a client. */

import type { Scan, Target } from "../protocol.ts";

export interface RouteTarget extends Target {
  /** Takes a body, and answers with its number of lines. */
  client: string;
}

export const TOKEN = "a-token-for-the-benchmark";

type Route = (request: Request, target: Target) => Response | Promise<Response>;

export async function bodyOf(route: Route, target: Target) {
  const headers = { authorization: `Bearer ${TOKEN}` };
  const response = await route(new Request(`http://worker/tables/${target.TableName}`, { headers }), target);
  if (!response.ok) throw new Error(await response.text());
  return response.body as ReadableStream<Uint8Array>;
}

export const served =
  (route: Route): Scan =>
  async (target) =>
    (
      await fetch((target as RouteTarget).client, { method: "POST", body: await bodyOf(route, target) })
    ).json();
