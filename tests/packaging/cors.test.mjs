// A page on one origin reads from another, in Chromium.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { root } from "../../scripts/tools.mjs";
import { launchChromium } from "../support/browser.mjs";
import { failure, numbered, startMock, table } from "../support/mock.mjs";
import { jsonLines } from "../support/reading.mjs";
import { headers, keysOf, variablesFor } from "../worker/support.mjs";
import { bundleWithWrangler, servePages, startWorkerd } from "./platforms.mjs";

const items = numbered(50);
const anyOrigin = { "access-control-allow-origin": "*" };
const SIGNED = "authorization,content-type,x-amz-date,x-amz-security-token,x-amz-target";

/** Allows only the signing headers, the content type and the target, and exposes none. */
const strictly = (reply) => (request) =>
  request.operation
    ? reply(request)
    : { body: "", headers: { ...anyOrigin, "access-control-allow-headers": SIGNED } };

test("CORS", async (t) => {
  const browser = await launchChromium(t);
  if (!browser) return;
  const files = {
    "/index.html": "<!doctype html>",
    "/segscan.js": readFileSync(join(root, "dist/index.js")),
  };
  const page = await browser.newPage();
  await page.goto(await servePages(t, (path) => files[path]));

  const scanInPage = (options) =>
    page.evaluate(async (options) => {
      const { scan } = await import("/segscan.js");
      const span = { setAttribute() {}, addEvent() {}, setStatus() {}, end() {} };
      const credentials = { ...options.credentials, sessionToken: "session" };
      const reader = scan({ TableName: "T" }, { ...options, credentials, tracer: { startSpan: () => span } });
      return reader.toArray().catch(({ code, message }) => ({ code, message }));
    }, options);

  await t.test("a traced scan sends no header that is not allowed, and needs none exposed", async (t) => {
    const zipped = (request) => ({
      body: gzipSync(JSON.stringify(table(items)(request))),
      headers: { ...anyOrigin, "content-encoding": "gzip" },
    });
    const mock = await startMock(t, strictly(zipped));
    assert.deepEqual(keysOf(await scanInPage(mock.connection)), keysOf(items));
    assert.equal(mock.requests[0].headers["access-control-request-headers"], SIGNED);
  });

  await t.test("an error that the page may read keeps its name", async (t) => {
    const mock = await startMock(
      t,
      strictly(() => ({ ...failure("ResourceNotFoundException"), headers: anyOrigin })),
    );
    assert.equal((await scanInPage(mock.connection)).code, "ResourceNotFoundException");
  });

  await t.test("an error that it may not read ends after bounded retries, with a hint", async (t) => {
    const mock = await startMock(
      t,
      strictly(() => failure("ResourceNotFoundException")),
    );
    const { code, message } = await scanInPage({ ...mock.connection, segments: 1, retry: { attempts: 3 } });
    assert.equal(code, "NetworkError");
    assert.match(message, /CORS/);
    assert.equal(mock.requests.filter(({ operation }) => operation).length, 3);
  });

  await t.test("the Worker's slices can be read only from an origin that it names", async (t) => {
    const [mock, bundle] = await Promise.all([startMock(t, table(items)), bundleWithWrangler(root)]);
    async function firstSlice(SEGSCAN_CORS_ORIGINS) {
      const bindings = { ...variablesFor(mock.connection, "T"), SEGSCAN_CORS_ORIGINS };
      const url = `${await startWorkerd(t, { ...bundle, bindings })}/tables/T?stopAfter.items=5`;
      const post = async ({ url, headers }) => {
        const response = await fetch(url, { method: "POST", headers });
        return { text: await response.text(), cursor: response.headers.get("segscan-cursor") };
      };
      return page.evaluate(post, { url, headers });
    }
    await assert.rejects(firstSlice(""), /Failed to fetch/);
    assert.equal(mock.requests.length, 0);
    const { text, cursor } = await firstSlice(new URL(page.url()).origin);
    assert.equal(jsonLines(text).length, 5);
    assert.match(cursor, /^[\w-]+$/);
  });
});
