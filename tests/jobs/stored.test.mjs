// Jobs that an earlier version left half done, which every later one must finish.
import assert from "node:assert/strict";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { readBackup, writeBackup } from "segscan/backup";
import { findJob, memoryLedger, openJob } from "segscan/jobs";
import { scratch } from "../support/packed.mjs";
import { fakeTable, input, range, sorted } from "./fake-table.mjs";

const frozen = JSON.parse(readFileSync(new URL("fixtures/jobs-v1.json", import.meta.url), "utf8"));
const context = { spend() {} };

async function thawed(change = (_, value) => value) {
  const ledger = memoryLedger();
  for (const [job, key, base64] of frozen.records) {
    const value = new Uint8Array(change(key, Buffer.from(base64, "base64")));
    await ledger.swap(job, key, undefined, { version: "frozen", value }, context);
  }
  // Every lease has long run out.
  return { ...ledger, now: () => Date.now() + 1e13 };
}

test("a handler's job of version 1 goes on", async () => {
  const job = await openJob(await thawed(), "handlers", input, fakeTable(60).options);
  const { segments, lag, failures } = await job.status();
  assert.deepEqual([segments, lag], [{ total: 4, finished: 1, pending: 1, failed: 1 }, 1]);
  assert.deepEqual(failures, [{ segment: 1, attempts: 1, error: { code: "Error", message: "No 21" } }]);
  await job.retry();
  const seen = [];
  const { done, items } = await job.work((batch) => seen.push(...batch.map(({ n }) => n)));
  const left = range(60).filter((n) => n % 4 === 3 || (n % 4 > 0 && n >= 20));
  assert.deepEqual([done, items, sorted(seen)], [true, 60, left]);
});

test("a writer's job of version 1 goes on", async () => {
  const dir = scratch();
  for (const [path, base64] of frozen.files) {
    mkdirSync(dirname(join(dir, path)), { recursive: true });
    writeFileSync(join(dir, path), base64, "base64");
  }
  const table = fakeTable(60);
  await writeBackup(await openJob(await thawed(), "writer", input, table.options), dir);
  assert.deepEqual(sorted((await readBackup(dir).toArray()).map(({ n }) => n)), range(60));
  assert.equal(table.requests.length, 10);
});

test("damaged records, and those of a later version, are refused", async () => {
  const status = async (change) => (await findJob(await thawed(change), "handlers")).status();
  for (const name of ["job", "/shard/"]) {
    await assert.rejects(
      status((key, value) => (key.includes(name) ? value.subarray(1) : value)),
      { code: "Corrupt" },
    );
  }
  const later = (key, value) => (key === "job" ? Buffer.from('{"version":2}') : value);
  await assert.rejects(status(later), { code: "Unsupported" });
});
