// One import and no configuration: each consumer of the packed tarball scans a real table.
import assert from "node:assert/strict";
import { copyFileSync, mkdtempSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { startEmbedded } from "../../scripts/embedded.mjs";
import { sampleOrders } from "../../scripts/samples.mjs";
import { launchChromium } from "../support/browser.mjs";
import { exec, installProject, scratch } from "../support/packed.mjs";
import {
  bundleWithWrangler,
  servePages,
  startEdgeRuntime,
  startProcess,
  startWorkerd,
} from "./platforms.mjs";

const orders = sampleOrders(300);
const expected = orders.map(({ paymentId }) => paymentId.N).sort();
const dynamo = await startEmbedded();
after(() => dynamo.close());
const [{ dir, write }] = await Promise.all([installProject(), dynamo.createTable("Orders", orders)]);
const run = (command, ...args) => exec(command, args, { cwd: dir });

/** Source text that goes on with `use`, where `read()` resolves to the table's ids as JSON. */
const program = (use, from = "segscan") => `
  import { scan } from "${from}";
  async function read() {
    const ids = [];
    const reader = scan({ TableName: "Orders", Limit: 20 }, ${JSON.stringify(dynamo.connection)});
    for await (const order of reader.items()) ids.push(String(order.paymentId));
    return JSON.stringify(ids.sort());
  }
  ${use}`;
const assertWhole = (json) => assert.deepEqual(JSON.parse(json), expected);

const outputs = scratch();
/** Away from node_modules, so that nothing left out of a bundle can be found. */
const outputFolder = () => mkdtempSync(join(outputs, "out-"));

const command = write("command.js", program("read().then(console.log);"));

test("wrangler, without nodejs_compat", async (t) => {
  const entry = write(
    "worker.js",
    program("export default { fetch: async () => new Response(await read()) };"),
  );
  const url = await startWorkerd(t, await bundleWithWrangler(dir, entry));
  assertWhole(await (await fetch(url)).text());
});

test("edge-runtime, which may not compile bytes", async () => {
  const runtime = await startEdgeRuntime(write("edge.js", program("globalThis.read = read;")));
  assertWhole(await runtime.evaluate("read()"));
});

for (const [format, file] of Object.entries({ esm: "index.mjs", cjs: "index.cjs" })) {
  test(`esbuild, as one ${format} file for Lambda`, async () => {
    const out = join(outputFolder(), file);
    const flags = ["--bundle", "--minify", "--platform=node", "--target=node26", `--format=${format}`];
    const { stderr } = await run("esbuild", command, ...flags, `--outfile=${out}`, "--log-level=warning");
    assert.equal(stderr, "");
    assertWhole((await run(process.execPath, out)).stdout);
  });
}

test("webpack for Node", async () => {
  const out = outputFolder();
  await run(
    "webpack",
    command,
    "--mode=production",
    "--target=node",
    `--output-path=${out}`,
    "--output-filename=main.js",
  );
  assertWhole((await run(process.execPath, join(out, "main.js"))).stdout);
});

test("Deno, with only network permission and no HOME", async () => {
  const { HOME, ...env } = { ...process.env, DENO_DIR: scratch() };
  const args = ["run", "--no-prompt", "--allow-net=127.0.0.1", command];
  assertWhole((await exec("deno", args, { cwd: dir, env })).stdout);
});

test("Node's require()", async () => {
  const source = program("read().then(console.log);").replace(
    /import (.+) from (.+);/,
    "const $1 = require($2);",
  );
  assertWhole((await run(process.execPath, write("command.cjs", source))).stdout);
});

test("Bun", async () => assertWhole((await run("bun", command)).stdout));

test("in Chromium", async (t) => {
  const browser = await launchChromium(t);
  if (!browser) return;
  const show =
    "read().catch(String).then((text) => { document.querySelector('output').textContent = text; });";
  const html = (script) => `<!doctype html><output></output>${script}`;
  const entry = write("page.js", program(show));
  write("index.html", html('<script type="module" src="/page.js"></script>'));

  async function assertShowsWhole(url) {
    const page = await browser.newPage();
    const errors = [];
    page.on("pageerror", (error) => errors.push(error));
    await page.goto(url);
    const text = await page.locator("output:not(:empty)").textContent({ timeout: 120_000 });
    assert.deepEqual(errors, []);
    assertWhole(text);
    await page.close();
  }

  await t.test("Vite's dev server", async (t) => {
    const env = { ...process.env, NO_COLOR: "1" };
    const line = await startProcess(t, "vite", ["--host=127.0.0.1", "--port=0"], { cwd: dir, env });
    await assertShowsWhole(line.match(/http\S+/)[0]);
  });

  await t.test("Vite's build", async (t) => {
    const out = outputFolder();
    const { stderr } = await run("vite", "build", `--outDir=${out}`, "--emptyOutDir");
    assert.equal(stderr, "");
    await assertShowsWhole(await servePages(t, (path) => readFileSync(join(out, path))));
  });

  await t.test("webpack", async (t) => {
    const out = outputFolder();
    await run("webpack", entry, "--mode=production", `--output-path=${out}`, "--output-filename=page.js");
    copyFileSync(join(dir, "index.html"), join(out, "index.html"));
    await assertShowsWhole(await servePages(t, (path) => readFileSync(join(out, path))));
  });

  await t.test("a plain script tag", async (t) => {
    const files = {
      "/index.html": html(`<script type="module">${program(show, "./segscan.js")}</script>`),
      "/segscan.js": readFileSync(join(dir, "node_modules/segscan/dist/index.js")),
    };
    await assertShowsWhole(await servePages(t, (path) => files[path]));
  });
});
