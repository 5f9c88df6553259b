import assert from "node:assert/strict";
import { test } from "node:test";
import { parse } from "csv-parse/sync";
import { failure, numbered, table } from "../support/mock.mjs";
import { jsonLines } from "../support/reading.mjs";
import {
  assertIncomplete,
  assertRefused,
  downloadSlices,
  endless,
  keysOf,
  saved,
  serve,
} from "./support.mjs";

const items = numbered(600);
const parsers = { ndjson: jsonLines, csv: (text) => parse(text, { columns: true }) };

/** A `fetch` with the limits of a free Worker. `invoke(work)` runs one invocation. */
function platform() {
  const seen = { mostAtOnce: 0, mostCalls: 0, unreadBodies: 0 };
  let [calls, atOnce, responses] = [0, 0, []];
  return {
    seen,
    async fetch(url, init) {
      seen.mostCalls = Math.max(seen.mostCalls, ++calls);
      if (calls > 50) throw new Error("Too many subrequests.");
      seen.mostAtOnce = Math.max(seen.mostAtOnce, ++atOnce);
      const response = await fetch(url, init).finally(() => atOnce--);
      responses.push(response);
      return response;
    },
    async invoke(work) {
      [calls, responses] = [0, []];
      const result = await work();
      seen.unreadBodies += responses.filter(({ bodyUsed }) => !bodyUsed).length;
      return result;
    },
  };
}

for (const [format, read] of Object.entries(parsers)) {
  test(`the loop in the docs gets every item once as ${format}, within the platform's limits`, async (t) => {
    const { seen, fetch, invoke } = platform();
    const pages = table(items, 3);
    const flaky = (request) =>
      request.index % 20 === 7 ? failure("InternalServerError", 500) : pages(request);
    const { ask } = await serve(t, flaky, { connection: { fetch } });
    const send = (...args) => invoke(() => ask(...args));
    const { parts, text } = await downloadSlices(`/tables/T?segments=32&format=${format}`, send);
    assert.deepEqual(keysOf(read(text)), keysOf(items));
    assert.ok(parts.length >= 5);
    assert.ok(seen.mostAtOnce > 1 && seen.mostAtOnce <= 6 && seen.mostCalls <= 50, JSON.stringify(seen));
    assert.equal(seen.unreadBodies, 0);
  });

  test(`a stream of ${format} that meets the platform's limit cannot be parsed`, async (t) => {
    const { seen, fetch } = platform();
    const { ask } = await serve(t, table(items, 3), { connection: { fetch } });
    const { text, failed } = await saved(await ask(`/tables/T?format=${format}&concurrency=1`));
    assertIncomplete(text, "PlatformLimit");
    assert.throws(() => read(text));
    assert.deepEqual([failed, seen.mostCalls], [true, 51]);
  });
}

for (const limit of [{ maxRequests: 20 }, { maxStreamBytes: 5000 }, { maxSeconds: 2 }]) {
  test(`a stream that reaches ${Object.keys(limit)} does not look complete`, async (t) => {
    const reply = (request) => (limit.maxSeconds && request.index > 10 ? undefined : endless()(request));
    const { ask, mock } = await serve(t, reply, limit);
    const { text, failed } = await saved(await ask("/tables/T"));
    assertIncomplete(text, "TooLargeToStream");
    assert.ok(failed && mock.requests.length <= (limit.maxRequests ?? 100));
  });
}

test("a stream of exactly maxRequests is whole, and one that finds nothing within them is refused", async (t) => {
  const exact = await serve(t, table(items, 100), { maxRequests: 6 });
  assert.equal(jsonLines(await (await exact.ask("/tables/T?segments=1")).text()).length, 600);
  const nothing = (request) => ({ ...endless()(request), Items: [], Count: 0 });
  const { ask, post } = await serve(t, nothing, { maxRequests: 6 });
  await assertRefused(ask("/tables/T"), 422, "TooLargeToStream");
  const empty = await post("/tables/T");
  assert.deepEqual([await empty.text(), empty.headers.get("segscan-done")], ["", "false"]);
});

test("a slice fits its share of the buffer, however little DynamoDB charges", async (t) => {
  const large = numbered(60, () => ({ text: { S: "x".repeat(300_000) } }));
  const pages = table(large, 1);
  const cheap = (request) => ({ ...pages(request), ConsumedCapacity: { CapacityUnits: 0.5 } });
  for (const reply of [pages, cheap]) {
    const { ask, mock } = await serve(t, reply, { maxDownloads: 8 });
    const { parts, text } = await downloadSlices("/tables/T", ask);
    assert.deepEqual(keysOf(jsonLines(text)), keysOf(large));
    assert.ok(Math.max(...parts.map(({ length }) => length)) < 4 * 2 ** 20 + 301_000);
    if (reply === pages) assert.equal(mock.requests.length, 60, "no page is read twice");
  }
});

test("a slice that fails is an error, and its cursor can be sent again", async (t) => {
  let failsFrom = Number.POSITIVE_INFINITY;
  const pages = table(numbered(50));
  const { post } = await serve(t, (request) =>
    request.index >= failsFrom ? failure("AccessDeniedException") : pages(request),
  );
  const first = await post("/tables/T?segments=1&stopAfter.items=4");
  const [start, cursor] = [await first.text(), first.headers.get("segscan-cursor")];
  assert.equal(first.headers.get("segscan-items"), "4");
  failsFrom = 4;
  await assertRefused(post("/tables/T", cursor), 502, "AccessDeniedException");
  failsFrom = Number.POSITIVE_INFINITY;
  const last = await post("/tables/T", cursor);
  assert.deepEqual(keysOf(jsonLines(start + (await last.text()))), keysOf(numbered(50)));
  assert.deepEqual([last.headers.get("segscan-done"), last.headers.get("segscan-cursor")], ["true", null]);
});

test("the loop in the docs notices a slice that was cut short", async (t) => {
  const { ask } = await serve(t, table(items));
  const cutting = async (...args) => {
    const response = await ask(...args);
    return new Response((await response.text()).replace(/.*\n$/, ""), response);
  };
  await assert.rejects(downloadSlices("/tables/T", cutting), /cut short/);
});

test("a stream that fails is logged once, and frees its place even if the log fails", async (t) => {
  const onError = t.mock.fn(() => assert.fail("The log is down"));
  const reply = (request) => (request.index === 1 ? failure("AccessDeniedException") : table(items)(request));
  const { ask } = await serve(t, reply, { onError, maxDownloads: 1 });
  assertIncomplete((await saved(await ask("/tables/T?segments=1"))).text, "AccessDeniedException");
  assert.deepEqual(
    onError.mock.calls.map(({ arguments: [{ code }] }) => code),
    ["AccessDeniedException"],
  );
  assert.equal(jsonLines(await (await ask("/tables/T")).text()).length, 600);
});
