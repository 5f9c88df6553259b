/** The deployable Worker's export to R2. Miniflare's R2 and Durable Objects run in the measured process. */

import { setTimeout as sleep } from "node:timers/promises";
import { TOKEN, variablesFor } from "../contenders/route.ts";
import type { Session } from "./runtime.ts";
import { startWorkerd } from "./workerd.ts";

const POLL_MS = 100;
const sqlite = (className: string) => ({ className, useSQLite: true });

/** Each run has a process of its own, since a Worker's variables name its table. */
export function exporter(): Session {
  let peak = Number.NaN;
  return {
    async run(target) {
      const worker = await startWorkerd(
        'export { default, Exporter, JobLedger } from "segscan/cloudflare/worker";',
        {
          bindings: variablesFor(target),
          r2Buckets: ["SEGSCAN_BUCKET"],
          durableObjects: { SEGSCAN_LEDGER: sqlite("JobLedger"), SEGSCAN_EXPORTER: sqlite("Exporter") },
        },
      );
      async function ask(method: string, query = "") {
        const init = { method, headers: { authorization: `Bearer ${TOKEN}` } };
        const response = await worker.miniflare.dispatchFetch(`http://worker/exports/bench${query}`, init);
        const status = (await response.json()) as { done?: boolean; items: number; error?: unknown };
        if (status.error) throw new Error(JSON.stringify(status.error));
        return status;
      }
      try {
        const before = worker.cpuMs();
        let status = await ask("POST", `?table=${target.TableName}&segments=8`);
        while (!status.done) status = await sleep(POLL_MS).then(() => ask("GET"));
        peak = await worker.peak();
        return { items: status.items, cpuMs: worker.cpuMs() - before };
      } finally {
        await worker.stop();
      }
    },
    peak: async () => peak,
    async stop() {},
  };
}
