// The packed package in Node, Deno, Bun, workerd and Chromium.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { crc32, gzipSync } from "node:zlib";
import { ScanCommand } from "@aws-sdk/client-dynamodb";
import { build } from "esbuild";
import { startEmbedded } from "../../scripts/embedded.mjs";
import { sampleOrders } from "../../scripts/samples.mjs";
import { root } from "../../scripts/tools.mjs";
import { launchChromium } from "../support/browser.mjs";
import { failure, numbered, startMock, table } from "../support/mock.mjs";
import { exec, installProject } from "../support/packed.mjs";
import { randomNumber, seeded } from "../support/random.mjs";
import { range } from "../support/reading.mjs";
import { startWorker } from "../support/workerd.mjs";

const byKey = (items) => items.toSorted((a, b) => a.pk.S.localeCompare(b.pk.S));
const base64 = (_, value) => (value instanceof Uint8Array ? btoa(String.fromCharCode(...value)) : value);

const noBrowser = {};
const browser = await launchChromium({ after, skip: (reason) => Object.assign(noBrowser, { skip: reason }) });

let project, dynamo, worker, forBrowsers, sdkItems;
before(async () => {
  [project, dynamo] = await Promise.all([installProject(), startEmbedded()]);
  const random = seeded(3);
  const items = sampleOrders(300).map((order, n) => ({
    ...order,
    note: { S: '\ufeff😀"\n'.repeat(n * 2) },
    more: {
      L: [{ N: randomNumber(random) }, { B: Uint8Array.of(0, 255, n) }, { NULL: true }, { BOOL: n > 9 }],
    },
    sets: { M: { n: { NS: ["0.5", "9007199254740993"] }, b: { BS: [Uint8Array.of(n)] } } },
  }));
  await dynamo.createTable("Things", items);
  const { Items } = await dynamo.client.send(new ScanCommand({ TableName: "Things" }));
  sdkItems = byKey(JSON.parse(JSON.stringify(Items, base64)));
  assert.equal(sdkItems.length, 300);

  const probe = project.write("probe.js", readFileSync(new URL("../support/probe.mjs", import.meta.url)));
  const bundled = await build({ entryPoints: [probe], bundle: true, globalName: "bundle", write: false });
  forBrowsers = bundled.outputFiles[0].text;
  project.write(
    "main.js",
    `import { probes } from "./probe.js";
     const [name, options] = globalThis.Deno?.args ?? process.argv.slice(2);
     console.log(JSON.stringify(await probes[name](JSON.parse(options))));`,
  );
  worker = await startWorker(
    project,
    `import { probes } from "./probe.js";
     export default {
       fetch: async (request) => Response.json(await probes[new URL(request.url).pathname.slice(1)](await request.json())),
     };`,
  );
});
after(() => Promise.all([dynamo?.close(), worker?.stop()]));

/** With no HOME and no AWS variables. The process must end by itself, and print no warning. */
const command =
  (program, ...flags) =>
  async (name, options) => {
    const env = {
      PATH: process.env.PATH,
      DENO_DIR: join(project.dir, "deno"),
      DENO_NO_UPDATE_CHECK: "1",
      DO_NOT_TRACK: "1",
    };
    const settings = { cwd: project.dir, env, timeout: 60_000, maxBuffer: 2 ** 26 };
    const { stdout, stderr } = await exec(
      program,
      [...flags, "main.js", name, JSON.stringify(options)],
      settings,
    );
    assert.equal(stderr, "");
    return JSON.parse(stdout);
  };

/** Without an icon of its own, a page would ask the mock for one. */
const BLANK = { contentType: "text/html", body: '<link rel="icon" href="data:,">' };

const runtimes = {
  Node: command(process.execPath),
  Deno: command(join(root, "node_modules/.bin/deno"), "run", "--allow-net=127.0.0.1"),
  Bun: command(join(root, "node_modules/.bin/bun"), "--no-install"),
  async workerd(name, options) {
    const response = await worker.post(name, options, AbortSignal.timeout(60_000));
    assert.deepEqual([response.status, worker.logged.splice(0)], [200, []]);
    return response.json();
  },
  async Chromium(name, options) {
    const page = await browser.newPage();
    const errors = [];
    page.on("pageerror", (error) => errors.push(error));
    // The page has the endpoint's origin, since these servers allow no other.
    await page.route(`${options.endpoint}/page`, (route) => route.fulfill(BLANK), {
      times: 1,
    });
    await page.goto(`${options.endpoint}/page`);
    await page.evaluate(`${forBrowsers}; globalThis.probes = bundle.probes`);
    const json = await page.evaluate(
      async ([name, options]) => JSON.stringify(await globalThis.probes[name](options)),
      [name, options],
    );
    await page.close();
    assert.deepEqual(errors, []);
    return JSON.parse(json);
  },
};

const pages = table(numbered(30));
const whole = (request) => JSON.stringify(pages(request));

for (const [runtime, run] of Object.entries(runtimes)) {
  describe(runtime, runtime === "Chromium" ? noBrowser : {}, () => {
    test("every way of reading gives the AWS SDK's items", async () => {
      const outputs = await run("outputs", dynamo.connection);
      for (const way of ["iterated", "piped", "typed", "sliced"])
        assert.deepEqual(byKey(outputs[way]), sdkItems, way);
    });

    test("a query join with a get inside it adds the AWS SDK's items", async () => {
      const joined = sdkItems.map((item) => ({
        ...item,
        same: { L: [{ M: { ...item, payment: { M: { paymentId: item.paymentId } } } }] },
      }));
      assert.deepEqual(byKey(await run("join", dynamo.connection)), joined);
    });

    test("gzip is accepted under the CRC of its own bytes, with a length or without, and so is no CRC", async (t) => {
      const mock = await startMock(t, (request) => {
        const body = gzipSync(whole(request));
        const headers = { "content-encoding": "gzip", "x-amz-crc32": crc32(body) };
        if (request.index === 0) return { body, headers };
        if (request.index === 1) request.response.writeHead(200, headers).end(body);
        else request.response.end(whole(request));
      });
      assert.deepEqual(await run("retries", mock.connection), { numbers: range(30), retries: 0 });
      assert.match(mock.requests[0].headers["accept-encoding"], /gzip/);
    });

    test("long replies are whole, whether or not they end with a buffer, and a cut one is retried", async (t) => {
      const lengths = [2 ** 19, 2 ** 19, 2 ** 19 + 1, 2 ** 18 - 1];
      const mock = await startMock(t, (request) => {
        const { index, response } = request;
        // The items come last, so that no byte at the end can be missed.
        const body = gzipSync(whole(request).padStart(lengths[index]));
        response.writeHead(200, { "content-encoding": "gzip" });
        if (index === 0) response.write(body.subarray(0, -99), () => response.destroy());
        else response.end(body);
      });
      assert.deepEqual(await run("retries", mock.connection), { numbers: range(30), retries: 1 });
    });

    test("a flipped digit and a cut connection are retried", async (t) => {
      for (const acceptGzip of [true, false]) {
        const mock = await startMock(t, (request) => {
          const [body, { index, response }] = [whole(request), request];
          if (index === 1)
            return { body: body.replace('"N":"1', '"N":"7'), headers: { "x-amz-crc32": crc32(body) } };
          if (index !== 3) return { body };
          response.write(body.slice(0, 99), () => response.destroy());
        });
        assert.deepEqual(await run("retries", { ...mock.connection, acceptGzip }), {
          numbers: range(30),
          retries: 2,
        });
      }
    });

    test("a failure reaches a pipe after its last line", async (t) => {
      const mock = await startMock(t, (request) =>
        request.index ? failure("AccessDeniedException") : pages(request),
      );
      const { error, last } = await run("failure", mock.connection);
      assert.equal(error, "AccessDeniedException");
      assert.match(last, /^"segscan failed with AccessDeniedException/);
    });

    test("a pipe of items ends as the Streams standard has it", async (t) => {
      assert.deepEqual(await run("pipes", (await startMock(t, pages)).connection), {
        whole: ["done", [...range(30), "close"], false, "closed"],
        preventClose: ["done", range(30), false, "closed"],
        sinkFails: ["RangeError", range(3), false, "closed"],
        sinkFailsBetweenWrites: ["RangeError", range(3), false, "closed"],
        signal: ["AbortError", [...range(3), "abort"], false, "closed"],
        signalAtOnce: ["AbortError", ["abort"], false, "closed"],
        preventAbort: ["AbortError", range(3), false, "closed"],
        scanFails: ["AbortError", ["abort"], false, "AbortError"],
      });
    });

    test("readers that take turns see each item once and in order, and none after letting go", async (t) => {
      const expected = range(30).flatMap((n) => ([2, 14, 18].includes(n) ? [n, "TypeError"] : [n]));
      assert.deepEqual(await run("turns", (await startMock(t, pages)).connection), expected);
    });

    test("each way of stopping drops the connections, before the headers and in mid-body", async (t) => {
      const mock = await startMock(t, ({ operation, input, response }) => {
        if (operation === "DescribeTable") return { Table: { hanging: mock.inFlight - 1 } };
        if (input.Segment === 0) return { Items: numbered(1) };
        if (input.Segment === 1) response.write('{"Items":[');
      });
      assert.deepEqual(await run("stops", mock.connection), {
        cancel: true,
        signal: "AbortError",
        dispose: "Cancelled",
      });
    });

    test("a missing region is our own error, whatever the access to variables", async () => {
      assert.equal(await run("withoutRegion", dynamo.connection), "InvalidInput");
    });
  });
}
