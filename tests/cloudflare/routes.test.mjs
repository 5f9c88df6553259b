import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { test } from "node:test";
import { root } from "../../scripts/tools.mjs";
import { bundleWithWrangler, startProcess, startWorkerd } from "../packaging/platforms.mjs";
import { failure, numbered, startMock, table } from "../support/mock.mjs";
import { until } from "../support/reading.mjs";
import { assertRefused, endless, headers, untilQuiet, variablesFor } from "../worker/support.mjs";
import { durableObjects, pause, startExporter } from "./support.mjs";

test("the exports' route", async (t) => {
  const database = await startMock(t, (request) => {
    if (request.input.TableName === "Absent") return failure("ResourceNotFoundException");
    return request.input.IndexName ? pause().then(() => endless()(request)) : table(numbered(50))(request);
  });
  const worker = await startExporter(t, database.connection, {
    SEGSCAN_MAX_EXPORTS: 1,
    SEGSCAN_READ_UNITS_PER_SECOND: 5000,
    SEGSCAN_EXPORT_SLICE_SECONDS: 600,
  });
  const { ask } = worker;

  await t.test("refuses what a client may not choose, before any request", async () => {
    for (const method of ["GET", "POST", "DELETE"]) {
      await assertRefused(ask(method, "/exports/a?table=Orders", { headers: {} }), 401, "Unauthorized");
    }
    await assertRefused(ask("PUT", "/exports/a"), 405, "MethodNotAllowed");
    await assertRefused(ask("POST", "/exports/a?table=Secrets"), 404, "ResourceNotFoundException");
    for (const name of ["", "a/b", "..%2Fa", ".a", "_delta_log", "a".repeat(101)]) {
      await assertRefused(ask("POST", `/exports/${name}?table=Orders`), 400, "InvalidInput");
    }
    const wrong =
      "endpoint=x region=x prefix=x mode=overwrite format=csv segments=17 readUnitsPerSecond=5001 table=Orders columns=1 vectors=a ExpressionAttributeNames=1";
    for (const query of ["", ...wrong.split(" ").map((one) => `table=Orders&${one}`)]) {
      await assertRefused(ask("POST", `/exports/a?${query}`), 400, "InvalidInput");
    }
    await assertRefused(ask("GET", "/exports/a"), 404, "NotFound");
    assert.deepEqual([database.requests, await worker.keys()], [[], []]);
  });

  await t.test("a repeated POST starts nothing, and no export replaces another's table", async () => {
    assert.equal((await ask("POST", "/exports/a?table=Orders&segments=2")).status, 202);
    const ended = await worker.ending("a");
    assert.deepEqual(ended.segments, { total: 2, finished: 2, pending: 0, failed: 0 });
    const [again, keys] = [await ask("POST", "/exports/a?segments=2&table=Orders"), await worker.keys()];
    assert.deepEqual([again.status, await again.json()], [200, ended]);
    await assertRefused(ask("POST", "/exports/a?table=Orders"), 409, "Conflict");

    assert.equal((await ask("DELETE", "/exports/a")).status, 204);
    await ask("POST", "/exports/a?table=Orders");
    const { state, error } = await worker.ending("a");
    assert.deepEqual([state, error.code, await worker.keys()], ["failed", "Conflict", keys]);
  });

  await t.test("a missing table fails its export", async () => {
    await ask("POST", "/exports/absent?table=Absent");
    const { state, done, error } = await worker.ending("absent");
    assert.deepEqual([state, done, error.code], ["failed", false, "ResourceNotFoundException"]);
  });

  await t.test("caps the exports at once, serves tables meanwhile, and DELETE stops one", async () => {
    const start = (name) => ask("POST", `/exports/${name}?table=Orders&format=backup&IndexName=endless`);
    await start("long");
    await until(async () => (await worker.status("long")).segments?.pending > 0, pause);
    await assertRefused(start("other"), 429, "TooManyExports");
    assert.equal((await (await ask("GET", "/tables/Orders")).text()).split("\n").length, 51);
    assert.equal((await ask("DELETE", "/exports/long")).status, 204);
    await untilQuiet(database);
    await assertRefused(ask("GET", "/exports/long"), 404, "NotFound");
    assert.equal((await start("other")).status, 202);
  });
});

test("wrangler.toml's Worker serves tables without a bucket, and exports with one", async (t) => {
  const [bundle, database] = await Promise.all([bundleWithWrangler(root), startMock(t, table(numbered(5)))]);
  const bindings = variablesFor(database.connection, "Orders");
  const start = (more) => startWorkerd(t, { ...bundle, durableObjects, bindings, ...more });
  const post = (url) => fetch(`${url}/exports/a?table=Orders`, { method: "POST", headers });

  const without = await start();
  assert.equal((await (await fetch(`${without}/tables/Orders`, { headers })).text()).split("\n").length, 6);
  assert.match(await assertRefused(post(without), 500, "NotConfigured"), /SEGSCAN_BUCKET/);

  const r2Buckets = ["SEGSCAN_BUCKET"];
  const outside = await start({ r2Buckets, bindings: { ...bindings, SEGSCAN_EXPORT_PREFIX: "a/../b" } });
  assert.match(await assertRefused(post(outside), 500, "NotConfigured"), /SEGSCAN_EXPORT_PREFIX/);
  const url = await start({ r2Buckets });
  await until(async () => (await (await post(url)).json()).receipt?.items === 5, pause);
});

test("npm run worker exports its sample table", async (t) => {
  const command = await startProcess(t, process.execPath, ["scripts/worker.mjs", "--port=0"], { cwd: root });
  const [, authorization, url] = command.match(/'Authorization: (.+?)' '(.+?)'/);
  const post = () =>
    fetch(new URL("/exports/orders?table=Orders", url), { method: "POST", headers: { authorization } });
  await until(async () => (await (await post()).json()).receipt?.items === 5000, pause);
});

test("reads what the first version stored in its objects", async (t) => {
  const database = await startMock(t, table([]));
  const { miniflare, status } = await startExporter(t, database.connection);
  for (const [binding, name, file] of [
    ["SEGSCAN_EXPORTER", "exports", "exporter-v1.sql"],
    ["SEGSCAN_LEDGER", "exports/old", "ledger-v1.sql"],
  ]) {
    const namespace = await miniflare.getDurableObjectNamespace(binding);
    const sql = readFileSync(new URL(`fixtures/${file}`, import.meta.url), "utf8");
    await namespace.get(namespace.idFromName(name)).load(sql);
  }
  const { state, prefix, segments, items, receipt } = await status("old");
  assert.deepEqual(
    [state, prefix, segments.finished, items, receipt.items],
    ["done", "exports/old", 2, 5, 5],
  );
});
