import { execFileSync } from "node:child_process";
import { existsSync, readdirSync, readFileSync } from "node:fs";
import type { V4SharedOptions, V4WorkerOptions } from "miniflare";
import { localWorkerd } from "../../scripts/miniflare.mjs";
import { bundle, OUT, WORKERD } from "../bundle.ts";
import type { Target } from "../protocol.ts";
import { inspect, WATCH_WASM } from "./inspector.ts";
import { peakOf } from "./peak.ts";
import type { Runtime } from "./runtime.ts";

const ps = (...args: string[]) => execFileSync("ps", args, { encoding: "utf8" });

/** Miniflare does not say which process it started, so look among our children. */
const workerdPids = () =>
  [...ps("-A", "-o", "pid=,ppid=,comm=").matchAll(/^ *(\d+) +(\d+) .*workerd$/gm)]
    .filter(([, , parent]) => Number(parent) === process.pid)
    .map(([, pid]) => pid as string);

/** A Worker cannot read its own CPU time. Linux gives it in nanoseconds, macOS's `ps` in hundredths. */
function cpuMs(pid: string): number {
  const tasks = `/proc/${pid}/task`;
  if (!existsSync(tasks)) {
    const clock = ps("-o", "time=", "-p", pid).split(":");
    return 1000 * clock.reduce((seconds, part) => seconds * 60 + Number(part), 0);
  }
  const nanoseconds = (task: string) =>
    Number.parseInt(readFileSync(`${tasks}/${task}/schedstat`, "utf8"), 10);
  return readdirSync(tasks).reduce((sum, task) => sum + nanoseconds(task) / 1e6, 0);
}

export const workerd: Runtime = (module, name) => start(module, name, false);

export async function inspectedWorkerd(module: string, name: string) {
  const session = await start(module, name, true);
  return { ...session, memory: await inspect(session.miniflare) };
}

async function start(module: string, name: string, isInspected: boolean) {
  const worker = await startWorkerd(
    `import { ${name} as scan } from "./contenders/${module}.ts";
     ${isInspected ? WATCH_WASM : ""}
     export default {
       fetch: (request) =>
         request.method === "GET" ? Response.json(wasmBytes()) : request.json().then(scan).then(
           (items) => Response.json(items),
           (error) => new Response(error.stack, { status: 500 }),
         ),
     };`,
    isInspected ? { inspectorPort: 0, inspectorHost: "127.0.0.1" } : {},
  );
  return {
    ...worker,
    async run(target: Target) {
      const before = worker.cpuMs();
      const init = { method: "POST", body: JSON.stringify(target) };
      const response = await worker.miniflare.dispatchFetch("http://worker/", init);
      const reply = await response.text();
      if (!response.ok) throw new Error(reply);
      return { items: Number(reply), cpuMs: worker.cpuMs() - before };
    },
  };
}

type Settings = V4SharedOptions & Pick<V4WorkerOptions, "bindings" | "r2Buckets" | "durableObjects">;

/** `source` is the Worker's module. */
export async function startWorkerd(source: string, settings: Settings) {
  const alias = { "csv-stringify/sync": "csv-stringify/browser/esm/sync" };
  const files = await bundle(source, { ...WORKERD, alias, external: ["cloudflare:*"] });
  const [others, started] = [workerdPids(), performance.now()];
  const miniflare = localWorkerd({
    ...settings,
    modulesRoot: OUT,
    modules: files.map(({ path, contents, text }) =>
      path.endsWith(".wasm")
        ? { type: "CompiledWasm", path, contents: new Uint8Array(contents) }
        : { type: "ESModule", path, contents: text },
    ),
  });
  await miniflare.ready.catch(async (error) => {
    await miniflare.dispose();
    throw error;
  });
  const loadMs = performance.now() - started;
  const pid = workerdPids().find((pid) => !others.includes(pid));
  return {
    miniflare,
    loadMs,
    cpuMs() {
      if (!pid) throw new Error("Found no workerd process to measure");
      return cpuMs(pid);
    },
    peak: async () => peakOf(pid),
    stop: () => miniflare.dispose(),
  };
}
