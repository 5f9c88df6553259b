import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { startChromium } from "../../scripts/chromium.mjs";
import { bundle } from "../bundle.ts";
import type { Target } from "../protocol.ts";
import { peakOf } from "./peak.ts";
import type { Runtime } from "./runtime.ts";

type Reply = { items: number } | { error: string };
declare const worker: SharedWorker;

/**
 * Playwright has Chromium keep a copy of every reply to a page or its workers, at a cost that no user pays. It
 * leaves shared workers alone, so the contender runs in one.
 */
export const chromium: Runtime = async (module, name) => {
  const [script] = await bundle(
    `import { ${name} as scan } from "./contenders/${module}.ts";
     onconnect = ({ ports: [port] }) => {
       port.onmessage = ({ data }) =>
         scan(data).then(
           (items) => port.postMessage({ items }),
           (error) => port.postMessage({ error: error.stack }),
         );
     };`,
    { platform: "browser", alias: { "csv-stringify/sync": "csv-stringify/browser/esm/sync" } },
  );
  const browser = await startChromium();
  const server = createServer(({ url }, response) => {
    const isScript = url === "/worker.js";
    response.setHeader("content-type", isScript ? "text/javascript" : "text/html");
    response.end(
      isScript
        ? script?.text
        : '<script>var worker = new SharedWorker("worker.js", { type: "module" })</script>',
    );
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  const page = await browser.newPage();
  const opened = performance.now();
  await page.goto(`http://127.0.0.1:${(server.address() as AddressInfo).port}/`);
  const loadMs = performance.now() - opened;
  const devTools = await browser.newBrowserCDPSession();

  const processes = async () => (await devTools.send("SystemInfo.getProcessInfo")).processInfo;
  /** Of every process, since the network has one of its own. Linux counts in steps of 10 ms. */
  const cpuSeconds = async () => new Map((await processes()).map(({ id, cpuTime }) => [id, cpuTime]));
  return {
    loadMs,
    async peak() {
      const renderers = (await processes()).filter(({ type }) => type === "renderer");
      return Math.max(...renderers.map(({ id }) => peakOf(id)));
    },
    async run(target) {
      const before = await cpuSeconds();
      const reply = await page.evaluate(scanInWorker, target);
      if ("error" in reply) throw new Error(reply.error);
      let cpuMs = 0;
      for (const [id, seconds] of await cpuSeconds()) cpuMs += 1000 * (seconds - (before.get(id) ?? 0));
      return { items: reply.items, cpuMs };
    },
    async stop() {
      await browser.close();
      server.close();
    },
  };
};

/** Runs in the page. */
function scanInWorker(target: Target): Promise<Reply> {
  return new Promise((resolve) => {
    worker.port.onmessage = ({ data }) => resolve(data);
    worker.port.postMessage(target);
  });
}
