// Eight processes on dynalite and MinIO, which are killed and paused at random.
import assert from "node:assert/strict";
import { execFile, fork } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { after, test } from "node:test";
import { promisify } from "node:util";
import { startEmbedded } from "../../scripts/embedded.mjs";
import { lacks, python } from "../../scripts/programs.mjs";
import { startMinio } from "../support/minio.mjs";
import { scratch } from "../support/packed.mjs";
import { range, sorted } from "./fake-table.mjs";

const [ITEMS, WORKERS, LEASE_MS, CONCURRENCY] = [1500, 8, 2000, 2];
const dir = scratch();
const dynamo = await startEmbedded();
after(async () => {
  await dynamo.close();
});
await dynamo.createTable(
  "Orders",
  range(ITEMS).map((n) => ({ pk: { S: `k${n}` }, n: { N: String(n) } })),
);

/** Gives each worker's result. One that is killed is replaced. `log` has each number that a handler saw. */
async function inTurmoil(t, setup) {
  const options = { segments: 40, leaseMs: LEASE_MS, concurrency: CONCURRENCY, maxAttempts: 100 };
  const argument = JSON.stringify({ ...setup, connection: dynamo.connection, options });
  const blows = { SIGKILL: 0, SIGSTOP: 0 };
  const children = [];
  t.after(() => {
    for (const child of children) child.kill("SIGKILL");
  });

  async function worker(place, life = 0) {
    const child = fork(new URL("process.mjs", import.meta.url), [argument], { execArgv: [] });
    children.push(child);
    const blow = (place + life) % 2 ? "SIGKILL" : "SIGSTOP";
    let [result, fuse] = [undefined, life > 1 ? -1 : 6 + Math.floor(Math.random() * 25)];
    child.on("message", (message) => {
      result = message.result;
      if (result || --fuse !== 0) return;
      blows[blow]++;
      child.kill(blow);
      if (blow === "SIGSTOP") setTimeout(() => child.kill("SIGCONT"), LEASE_MS * (0.5 + 2 * Math.random()));
    });
    const [code, signal] = await once(child, "close");
    if (signal === "SIGKILL") return worker(place, life + 1);
    assert.equal(code, 0);
    return result;
  }
  const results = await Promise.all(range(WORKERS).map((place) => worker(place)));
  assert.ok(blows.SIGKILL > 0 && blows.SIGSTOP > 0, JSON.stringify(blows));
  return results;
}

const skip = process.platform === "win32" && "needs SIGSTOP";

test("handlers lose no item", { skip }, async (t) => {
  const log = join(dir, "seen");
  for (const { done, items } of await inTurmoil(t, { name: "handlers", log })) {
    assert.deepEqual([done, items], [true, ITEMS]);
  }
  assert.deepEqual(sorted(new Set(readFileSync(log, "utf8").trim().split("\n").map(Number))), range(ITEMS));
});

const READ = `
import json, os, sys
from deltalake import DeltaTable
table = DeltaTable(sys.argv[1], storage_options=json.loads(sys.argv[2]))
numbers = [int(n) for n in table.to_pyarrow_table().column("n").to_pylist()]
print(json.dumps({"version": table.version(), "numbers": numbers}), flush=True)
# pyarrow's threads can abort the interpreter as it shuts down.
os._exit(0)`;

test("the Delta table holds each item once", { skip: skip || lacks.python() || lacks.conda() }, async (t) => {
  const minio = await startMinio();
  t.after(() => minio.stop());
  const { s3 } = minio;
  const location = `s3://${await minio.bucket()}/orders`;
  const receipts = await inTurmoil(t, { name: "delta", lake: { location, s3 } });
  for (const receipt of receipts) assert.deepEqual(receipt, { ...receipts[0], done: true, items: ITEMS });

  const storage = {
    AWS_ENDPOINT_URL: s3.endpoint,
    AWS_REGION: s3.region,
    AWS_ACCESS_KEY_ID: s3.credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: s3.credentials.secretAccessKey,
    AWS_ALLOW_HTTP: "true",
  };
  const { stdout } = await promisify(execFile)(await python(), [
    "-c",
    READ,
    location,
    JSON.stringify(storage),
  ]);
  const { version, numbers } = JSON.parse(stdout);
  assert.deepEqual([version, sorted(numbers)], [0, range(ITEMS)]);
});
