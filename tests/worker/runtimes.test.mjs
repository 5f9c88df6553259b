// The packed handler behind each real server, asked over HTTP.
import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { parse } from "csv-parse/sync";
import { createHandler as toNodeHandler } from "edge-runtime";
import { startEmbedded } from "../../scripts/embedded.mjs";
import { sampleOrders } from "../../scripts/samples.mjs";
import { root } from "../../scripts/tools.mjs";
import { bundleWithWrangler, startEdgeRuntime, startProcess, startWorkerd } from "../packaging/platforms.mjs";
import { failure, startMock, startServer } from "../support/mock.mjs";
import { installProject } from "../support/packed.mjs";
import { jsonLines, until } from "../support/reading.mjs";
import {
  assertIncomplete,
  assertRefused,
  downloadSlices,
  endless,
  headers,
  keysOf,
  saved,
  untilQuiet,
  variablesFor,
} from "./support.mjs";

const orders = sampleOrders(1000);
const dynamo = await startEmbedded();
after(() => dynamo.close());
const [{ dir, write }] = await Promise.all([installProject(), dynamo.createTable("Orders", orders)]);
symlinkSync(join(root, "node_modules", "hono"), join(dir, "node_modules", "hono"));

/** Passes `Orders` on to dynalite. `Failing` fails on its second page, and `Endless` never ends. */
function startDatabase(t) {
  return startMock(t, async (request) => {
    const { TableName, ExclusiveStartKey } = request.input;
    if (TableName === "Failing" && ExclusiveStartKey) return failure("AccessDeniedException");
    if (TableName !== "Orders") return sleep(5, endless("x".repeat(20_000))(request));
    const body = JSON.stringify(request.input);
    const reply = await fetch(dynamo.connection.endpoint, { method: "POST", headers: request.headers, body });
    return { status: reply.status, body: await reply.text() };
  });
}

const script = (name, env, code) =>
  write(
    name,
    `import { createHandler, optionsFromEnv } from "segscan/worker";
     const handler = createHandler({ ...optionsFromEnv(${JSON.stringify(env)}), onError() {} });
     ${code}`,
  );

async function inWorkerd(t, bindings, source, compatibilityFlags) {
  const bundle = await bundleWithWrangler(dir, write("worker.js", source));
  return startWorkerd(t, { ...bundle, bindings, compatibilityFlags });
}

function inBun(t, env, definesFetch) {
  const serve = `Bun.serve({ hostname: "127.0.0.1", port: 0, fetch, idleTimeout: 0 })`;
  const file = script("bun.js", env, `${definesFetch} console.log(${serve}.url.origin);`);
  return startProcess(t, "bun", [file], { cwd: dir });
}

const servers = {
  workerd: (t, env) =>
    inWorkerd(t, env, 'export { default } from "segscan/worker";', ["enable_request_signal"]),
  async "Hono in workerd, which is not told of disconnects"(t, env) {
    const source = `
      import { Hono } from "hono";
      import { mount } from "hono/mount";
      import { createHandler, optionsFromEnv } from "segscan/worker";
      export default new Hono().all("/export/*", mount((request, env) => createHandler(optionsFromEnv(env))(request)));`;
    return `${await inWorkerd(t, env, source)}/export`;
  },
  "Deno with only network permission"(t, env) {
    const listen = `{ hostname: "127.0.0.1", port: 0, onListen: ({ port }) => console.log("http://127.0.0.1:" + port) }`;
    const file = script("deno.js", env, `Deno.serve(${listen}, handler);`);
    return startProcess(t, "deno", ["run", "--no-prompt", "--allow-net=127.0.0.1", file], { cwd: dir });
  },
  Bun: (t, env) => inBun(t, env, "const fetch = handler;"),
  "Hono in Bun, with middleware": (t, env) =>
    inBun(
      t,
      env,
      `import { Hono } from "hono";
       import { mount } from "hono/mount";
       const { fetch } = new Hono().use((c, next) => next().then(() => c.header("x-app", "1"))).all("/*", mount(handler));`,
    ),
  async "edge-runtime"(t, env) {
    const listen = `addEventListener("fetch", (event) => event.respondWith(handler(event.request)));`;
    const runtime = await startEdgeRuntime(script("edge.js", env, listen));
    const { handler } = toNodeHandler({ runtime });
    // Its own server leaves a failed body's rejection unhandled.
    return startServer(t, (...args) => handler(...args).catch(() => {}));
  },
};

for (const [name, start] of Object.entries(servers)) {
  test(name, async (t) => {
    const database = await startDatabase(t);
    const env = variablesFor(database.connection, "Orders,Failing,Endless");
    const limits = { SEGSCAN_MAX_DOWNLOADS: 2, SEGSCAN_MAX_REQUESTS: 1e9, SEGSCAN_MAX_STREAM_BYTES: 1e12 };
    const tables = `${await start(t, { ...env, ...limits })}/tables`;
    const get = (path, init) => fetch(`${tables}/${path}`, { headers, ...init });

    await t.test("refuses a request without the token", () =>
      assertRefused(get("Orders", { headers: {} }), 401, "Unauthorized"),
    );

    await t.test("streams two downloads at once", async () => {
      const [lines, rows] = await Promise.all(
        ["Orders?Limit=20", "Orders?Limit=20&format=csv"].map(async (path) => (await get(path)).text()),
      );
      assert.deepEqual(keysOf(jsonLines(lines)), keysOf(orders));
      assert.deepEqual(keysOf(parse(rows, { columns: true })), keysOf(orders));
    });

    await t.test("gives slices with their length", async () => {
      const header = name === "edge-runtime" ? "segscan-length" : "content-length";
      const lengths = [];
      const noting = async (...args) => {
        const response = await fetch(...args);
        if (response.ok) lengths.push(Number(response.headers.get(header)));
        return response;
      };
      const { parts, text } = await downloadSlices(`${tables}/Orders?Limit=10`, noting);
      assert.deepEqual(keysOf(jsonLines(text)), keysOf(orders));
      assert.ok(parts.length > 1);
      parts.push(await (await noting(`${tables}/Endless`, { method: "POST", headers })).arrayBuffer());
      assert.deepEqual(
        lengths,
        parts.map(({ byteLength }) => byteLength),
      );
    });

    await t.test("marks a stream that fails", async () => {
      const response = await get("Failing?segments=1");
      assert.equal(response.status, 200);
      assertIncomplete((await saved(response)).text, "AccessDeniedException");
    });

    // The server of edge-runtime goes on reading a body after its client has left.
    if (name === "edge-runtime") return;
    await t.test("stops the scans of clients that leave, and gives their places to others", async () => {
      const client = new AbortController();
      const { signal } = client;
      const reading = [await get("Endless", { signal }), await get("Endless", { signal })].map(saved);
      await assertRefused(get("Orders"), 429, "TooManyDownloads");
      client.abort();
      await Promise.all(reading);
      await untilQuiet(database);
      await until(async () => {
        const responses = await Promise.all([get("Orders"), get("Orders")]);
        await Promise.all(responses.map(saved));
        return responses.every(({ ok }) => ok);
      });
    });
  });
}

test("wrangler.toml deploys a Worker that is closed until it is configured", async (t) => {
  const bundle = await bundleWithWrangler(root);
  const ask = async (bindings) =>
    fetch(`${await startWorkerd(t, { ...bundle, bindings })}/tables/Orders`, { headers });
  await assertRefused(ask({}), 500, "NotConfigured");
  const response = await ask(variablesFor(dynamo.connection, "Orders"));
  assert.deepEqual(keysOf(jsonLines(await response.text())), keysOf(orders));
});

test("npm run worker serves the command that it prints", async (t) => {
  // Without npm's build step, which would replace dist/ under the other tests.
  const command = await startProcess(t, process.execPath, ["scripts/worker.mjs", "--port=0"], { cwd: root });
  const [, authorization, url] = command.match(/'Authorization: (.+?)' '(.+?)'/);
  const response = await fetch(url, { headers: { authorization } });
  assert.deepEqual(keysOf(jsonLines(await response.text())), keysOf(sampleOrders(5000)));
});
