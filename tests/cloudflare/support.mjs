import { mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { scratch } from "../support/packed.mjs";
import { until } from "../support/reading.mjs";
import { startWorker } from "../support/workerd.mjs";
import { headers, variablesFor } from "../worker/support.mjs";

const sqlite = (className) => ({ className, useSQLite: true });
export const durableObjects = { SEGSCAN_LEDGER: sqlite("JobLedger"), SEGSCAN_EXPORTER: sqlite("Exporter") };

/** Runs a Worker of this folder until `t` ends. */
export async function startFile(t, name, options) {
  const dir = scratch();
  const write = (file, text) => writeFileSync(join(dir, file), text) ?? join(dir, file);
  const path = JSON.stringify(join(import.meta.dirname, name));
  const worker = await startWorker(
    { dir, write },
    `export * from ${path}; export { default } from ${path};`,
    options,
  );
  let stopped;
  const stop = () => (stopped ??= worker.stop());
  t.after(stop);
  return { ...worker, stop };
}

/** The deployable Worker under the limits of platform.mjs. Started on the same `disk`, it has its earlier state. */
export async function startExporter(t, connection, { disk = scratch(), ...variables } = {}) {
  const worker = await startFile(t, "platform.mjs", {
    compatibilityFlags: ["nodejs_als"],
    durableObjects,
    r2Buckets: ["SEGSCAN_BUCKET"],
    resourcePersistencePath: disk,
    bindings: { ...variablesFor(connection, "Orders,Absent"), ...variables },
  });
  const url = await worker.miniflare.unsafeGetDirectURL();
  const ask = (method, path, init) => fetch(new URL(path, url), { method, headers, ...init });
  const status = async (name) => (await ask("GET", `/exports/${name}`)).json();
  const bucket = await worker.miniflare.getR2Bucket("SEGSCAN_BUCKET");
  const keys = async () => (await bucket.list()).objects.map(({ key }) => key);
  return {
    ...worker,
    disk,
    ask,
    status,
    keys,
    /** What platform.mjs has seen of each alarm. */
    alarms: async () => (await ask("GET", "/alarms")).json(),
    async ending(name) {
      let last;
      await until(async () => {
        last = await status(name);
        return last.state !== "running";
      }, pause);
      return last;
    },
    /** Copies the bucket to a folder. */
    async download() {
      const dir = scratch();
      for (const key of await keys()) {
        mkdirSync(dirname(join(dir, key)), { recursive: true });
        writeFileSync(join(dir, key), Buffer.from(await (await bucket.get(key)).arrayBuffer()));
      }
      return dir;
    },
  };
}

export const pause = () => new Promise((resolve) => setTimeout(resolve, 200));
