import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
import { createHandler } from "segscan/worker";
import { startMock } from "../support/mock.mjs";
import { until } from "../support/reading.mjs";

export const token = "a-token-for-the-tests";
export const headers = { authorization: `Bearer ${token}` };

/** A handler for the table `T` of a mock. `ask(path, init)` sends it a request with the token. */
export async function serve(t, reply, options = {}) {
  const mock = await startMock(t, reply);
  const errors = [];
  const handler = createHandler({
    token,
    tables: ["T"],
    onError: (error) => errors.push(error),
    ...options,
    connection: { ...mock.connection, ...options.connection },
  });
  const ask = (path, init) => handler(new Request(new URL(path, "http://worker.test"), { headers, ...init }));
  const post = (path, body) => ask(path, { method: "POST", body });
  return { mock, errors, ask, post };
}

export const variablesFor = ({ endpoint, region, credentials }, tables) => ({
  SEGSCAN_TOKEN: token,
  SEGSCAN_TABLES: tables,
  AWS_ENDPOINT_URL: endpoint,
  AWS_REGION: region,
  AWS_ACCESS_KEY_ID: credentials.accessKeyId,
  AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
});

/** A table without end. */
export const endless =
  (text = "") =>
  ({ input, index }) => {
    const key = { pk: { S: `${input.Segment}/${index}` } };
    return { Items: [{ ...key, text: { S: text } }], Count: 1, ScannedCount: 1, LastEvaluatedKey: key };
  };

export const keysOf = (items) => items.map(({ pk }) => pk.S ?? pk).sort();

/** What a client has saved once the body ends, however it does. */
export async function saved(response) {
  const chunks = [];
  let failed = false;
  try {
    for await (const chunk of response.body) chunks.push(chunk);
  } catch {
    failed = true;
  }
  return { text: Buffer.concat(chunks).toString(), failed };
}

export function assertIncomplete(text, code) {
  assert.equal(text.split("\n").at(-2), `"segscan failed with ${code}: this output is incomplete`);
}

/** Gives the error's message. */
export async function assertRefused(pending, status, code) {
  const response = await pending;
  assert.equal(response.status, status);
  const { error } = await response.json();
  assert.equal(error.code, code, error.message);
  return error.message;
}

/** Waits until the mock is asked for nothing more. */
export const untilQuiet = (mock) =>
  until(async () => {
    const before = mock.requests.length;
    await sleep(300);
    return mock.inFlight === 0 && mock.requests.length === before;
  });

/** Joins the slices that the loop in the docs gives, when it runs with this `fetch`. */
export async function downloadSlices(url, send) {
  const docs = readFileSync(new URL("../../docs/worker.md", import.meta.url), "utf8");
  const source = docs.match(/^export (async function\* slices.*?)^```/ms)[1];
  const parts = [];
  for await (const part of new Function("fetch", `return ${source}`)(send)(url, token)) parts.push(part);
  return { parts, text: Buffer.concat(parts).toString() };
}
