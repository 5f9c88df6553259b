import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { crc32 } from "node:zlib";
import { scan } from "segscan";
import { numbered, table } from "../support/mock.mjs";
import { until } from "../support/reading.mjs";
import { assertIncomplete, assertRefused, endless, saved, serve, untilQuiet } from "./support.mjs";

const small = table(numbered(30));
const costing = (CapacityUnits) => (request) => ({
  ...endless()(request),
  ConsumedCapacity: { CapacityUnits },
});
const busy = (response) => assertRefused(response, 429, "TooManyDownloads");
const cancel = (responses) => Promise.all(responses.map(({ body }) => body.cancel()));
const times = (count, make) => Promise.all(Array.from({ length: count }, make));

let days = 0;
/** Each test's clock starts a day after the last one's, when every place is free. */
function mockClock(t, ...apis) {
  t.mock.timers.enable({ apis: ["Date", ...apis], now: Date.now() + ++days * 86_400_000 });
  return t.mock.timers;
}

/** Rewrites a cursor as a client could. */
function edited(cursor, pattern, replacement) {
  const fields = Buffer.from(cursor, "base64url").subarray(0, -4).toString();
  assert.match(fields, pattern);
  const result = Buffer.from(`${fields.replace(pattern, replacement)}CRC.`);
  result.writeUInt32LE(crc32(result.subarray(0, -4)), result.length - 4);
  return result.toString("base64url");
}

test("four downloads that nobody reads hold at most 64 MiB, and a fifth waits for one to end", async (t) => {
  mockClock(t);
  const { ask, mock } = await serve(t, endless("x".repeat(1e6)), { maxConcurrency: 64 });
  const responses = await times(4, () => ask("/tables/T?segments=64"));
  await untilQuiet(mock);
  const pages = mock.requests.length;
  assert.ok(pages > 8 && pages * 1e6 <= 64 * 2 ** 20, `${pages} pages`);
  const fifth = await ask("/tables/T");
  assert.equal(fifth.headers.get("retry-after"), "1");
  await busy(fifth);
  await busy((await serve(t, small)).ask("/tables/T"));
  await cancel([responses.pop()]);
  responses.push(await ask("/tables/T"));
  assert.equal(responses.at(-1).status, 200);
  await cancel(responses);
});

test("a slice keeps its place until it has been read", async (t) => {
  mockClock(t);
  const { post } = await serve(t, small, { maxDownloads: 1 });
  const first = await post("/tables/T");
  await busy(post("/tables/T"));
  await first.text();
  assert.match(await (await post("/tables/T")).text(), /"k29"/);
});

test("a client that leaves before the first byte stops the scan", async (t) => {
  mockClock(t);
  const { ask, mock, errors } = await serve(t, () => {}, { maxDownloads: 1 });
  for (const method of ["GET", "POST", "GET"]) {
    const client = new AbortController();
    const response = ask("/tables/T", { method, signal: client.signal });
    await until(() => mock.inFlight > 0);
    client.abort();
    await response;
    await untilQuiet(mock);
  }
  assert.deepEqual(errors, []);
});

test("a client that stops reading loses its place, and cannot take its output for whole", async (t) => {
  const clock = mockClock(t, "setInterval");
  const { ask, post } = await serve(t, table(numbered(300)), { maxDownloads: 2 });
  const [stream, slice] = [await ask("/tables/T"), await post("/tables/T")];
  for (let second = 0; second < 59; second++) clock.tick(1000);
  await busy(ask("/tables/T"));
  clock.tick(2000);
  assert.match(await (await ask("/tables/T")).text(), /"k299"/);
  assertIncomplete((await saved(stream)).text, "Stalled");
  assert.equal((await saved(slice)).failed, true);
});

test("a request that is dropped without cleanup loses its place, and fails if it runs again", async (t) => {
  const clock = mockClock(t);
  const { ask } = await serve(t, endless(), { maxDownloads: 1 });
  const timer = t.mock.method(globalThis, "setInterval", () => undefined);
  const dropped = await ask("/tables/T");
  clock.tick(4000);
  await busy(ask("/tables/T"));
  clock.tick(1000);
  const heartbeats = timer.mock.calls.map(({ arguments: [beat] }) => beat);
  const next = await ask("/tables/T");
  assert.equal(next.status, 200);
  for (const beat of heartbeats) beat();
  assertIncomplete((await saved(dropped)).text, "Stalled");
  await busy(ask("/tables/T"));
  await cancel([next]);
});

test("a cursor cannot bring more segments than allowed, or a total that hides what is spent", async (t) => {
  mockClock(t);
  const { post, mock } = await serve(t, small, { maxSegments: 4 });
  const cursorOf = (segments) => scan({ TableName: "T" }, { ...mock.connection, segments }).cursor();
  assert.match(await assertRefused(post("/tables/T", cursorOf(5)), 400, "InvalidCursor"), /more segments/);
  const withTotal = (units) => edited(cursorOf(4), /"readUnits":[\d.]+/, `"readUnits":${units}`);
  await assertRefused(post("/tables/T", withTotal(1e300)), 400, "InvalidCursor");
  assert.equal(mock.requests.length, 0);
  assert.match(await (await post("/tables/T", withTotal(1e9))).text(), /"k29"/);
});

test("downloads together keep to the capacity", async (t) => {
  const clock = mockClock(t);
  const { ask, mock } = await serve(t, costing(10), { readUnitsPerSecond: 400 });
  const client = new AbortController();
  const reading = times(4, async () => saved(await ask("/tables/T", { signal: client.signal })));
  const began = Date.now();
  await until(
    () => mock.requests.length >= 60,
    () => sleep(10).then(() => clock.tick(10)),
  );
  const [pages, seconds] = [mock.requests.length, (Date.now() - began) / 1000];
  client.abort();
  await reading;
  // Each download may be two pages ahead.
  assert.ok((pages - 8) * 10 <= 400 * seconds, `${pages} pages in ${seconds} s`);
});

test("a download may ask for the shares that are free", async (t) => {
  mockClock(t);
  const { ask } = await serve(t, endless(), { readUnitsPerSecond: 400 });
  const responses = [await ask("/tables/T?readUnitsPerSecond=300")];
  await busy(ask("/tables/T?readUnitsPerSecond=101"));
  responses.push(await ask("/tables/T"));
  await busy(ask("/tables/T"));
  assert.ok(responses.every(({ ok }) => ok));
  await cancel(responses);
});

test("starting afresh or editing the cursor does not shed what was spent", async (t) => {
  const clock = mockClock(t);
  const { post, mock } = await serve(t, costing(100), { readUnitsPerSecond: 10, maxDownloads: 1 });
  const path = "/tables/T?segments=1&stopAfter.items=1";
  const first = await post(path);
  await first.text();
  const debtless = edited(first.headers.get("segscan-cursor"), /"units":[\d.]+/, '"units":0');
  clock.tick(9000);
  await busy(post(path));
  const refusal = await post(path, debtless);
  await busy(refusal);
  assert.equal(mock.requests.length, 1);
  clock.tick(refusal.headers.get("retry-after") * 1000);
  assert.match(await (await post(path, debtless)).text(), /"pk"/);
});

test("nor does leaving before DynamoDB has answered", async (t) => {
  const clock = mockClock(t);
  const { ask, post, mock } = await serve(t, () => {}, { readUnitsPerSecond: 10, maxDownloads: 1 });
  const client = new AbortController();
  const body = scan({ TableName: "T" }, mock.connection).cursor();
  const response = ask("/tables/T", { method: "POST", body, signal: client.signal });
  await until(() => mock.inFlight === 1);
  client.abort();
  await response;
  clock.tick(20_000);
  await busy(post("/tables/T"));
});
