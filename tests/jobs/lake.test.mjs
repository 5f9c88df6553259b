// The lake's writers with a job as their source.
import assert from "node:assert/strict";
import { join } from "node:path";
import { test } from "node:test";
import { readLake, writeDelta, writeLance, writeParquet } from "segscan/lake";
import { scratch } from "../support/packed.mjs";
import { range, sorted } from "./fake-table.mjs";
import { startJob, wrapped } from "./support.mjs";

const numbersIn = async (dir) => sorted((await readLake(dir).toArray()).map(({ n }) => n));

for (const write of [writeDelta, writeLance]) {
  const name = write === writeDelta ? "Delta" : "Lance";

  test(`${name}: workers that see different kinds of item write one table`, async () => {
    const [{ open }, dir] = [await startJob(200, { segments: 20 }), scratch()];
    const vary = ({ n }) => ({ n, v: [1, 1.5, "n/a", { k: null }][n % 4], [`only${n % 20}`]: true });
    const receipts = await Promise.all(range(3).map(async () => write((await open()).map(vary), dir)));
    for (const receipt of receipts) assert.deepEqual(receipt, { ...receipts[0], done: true, items: 200 });
    const items = (await readLake(dir).toArray()).sort((a, b) => a.n - b.n);
    assert.deepEqual(
      items,
      range(200).map((n) => vary({ n })),
    );
  });

  test(`${name}: an append in slices is committed once, though its receipt is lost`, async () => {
    const dir = scratch();
    await write((await startJob(3, { segments: 1 })).job, dir);
    const { ledger, open } = await startJob(200, { segments: 3, stopAfter: { requests: 40 } });
    let [isLosing, slices] = [true, 0];
    const losing = wrapped(ledger, async (method, call, args) => {
      args.at(-1).spend();
      const isReceipt = method === "swap" && Buffer.from(args[3].value).includes('"receipt"');
      if (!isReceipt || !isLosing) return call();
      isLosing = false;
      throw new Error("Lost");
    });
    const job = await open({}, losing);
    for (let done = false; !done; slices++) {
      const receipt = await write(job, dir, { mode: "append" }).catch(({ message }) =>
        assert.equal(message, "Lost"),
      );
      done = receipt?.done;
    }
    assert.deepEqual([isLosing, await numbersIn(dir)], [false, sorted([...range(3), ...range(200)])]);
    assert.ok(slices > 2 && slices < 15, `${slices} slices`);
  });
}

test("writeParquet refuses a job", async () => {
  const { job } = await startJob(1);
  await assert.rejects(writeParquet(job, join(scratch(), "a.parquet")), {
    code: "InvalidInput",
    message: /job/,
  });
});
