import worker from "segscan/worker";
import { countLines, type Scan, type Target } from "../protocol.ts";
import { ask, served, variablesFor } from "./route.ts";
import { open } from "./segscan.ts";

const answer = (request: Request, target: Target) => worker.fetch(request, variablesFor(target));

export const route = served(answer);

/** Reads the reply where it is made, since not every runtime can send a stream. */
async function linesOf({ body }: { body: ReadableStream<Uint8Array> }) {
  let lines = 0;
  for await (const chunk of body) lines += countLines(chunk);
  return lines;
}

export const drained: Scan = async (target) => linesOf(await ask(answer, target));
export const csv: Scan = async (target) => (await linesOf(await ask(answer, target, "?format=csv"))) - 1;

export const slices: Scan = async (target) => {
  let lines = 0;
  for (let body: string | null = ""; body !== null; ) {
    const slice = await ask(answer, target, "", { method: "POST", body });
    lines += await linesOf(slice);
    body = slice.headers.get("segscan-cursor");
  }
  return lines;
};

/** The least that a route can be. */
export const bare = served((_, target) => new Response(open(target).ndjson()));
