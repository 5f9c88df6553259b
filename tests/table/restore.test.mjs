// From a table to files, and back.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { readBackup, writeBackup } from "segscan/backup";
import { numbered } from "../support/mock.mjs";
import { installProject, scratch } from "../support/packed.mjs";
import { coded } from "../support/reading.mjs";
import { startWorker } from "../support/workerd.mjs";
import { randomItems, startDatabase } from "./support.mjs";

const [here, there] = [await startDatabase(), await startDatabase()];

test("scan, backup, restore and scan again gives equal typed items", async () => {
  for (const [seed, type] of Object.entries(["S", "N", "B"])) {
    const sortKey = (n) =>
      ({ S: `é${n}`, N: `900719925474099${n}3`, B: Buffer.of(0, 255, n).toString("base64") })[type];
    const items = randomItems(Number(seed) + 20, 200).map((item, n) => ({
      ...item,
      sk: { [type]: sortKey(n) },
    }));
    const [from, to, folder] = [
      await here.table(items, { key: { pk: "S", sk: type } }),
      there.name(),
      scratch(),
    ];
    const { checksum } = await writeBackup(here.scan(from, {}, { Limit: 20 }), folder);
    assert.equal((await there.write(readBackup(folder), to, { create: true })).items, 200);
    await there.assertHolds(to, items);
    assert.deepEqual(await there.scan(to).checksum(), { items: 200, checksum });
  }
});

test("a backup of some attributes is refused, and one of the table itself may go back into it", async () => {
  const [name, whole, projected] = [await here.table(numbered(5)), scratch(), scratch()];
  await writeBackup(here.scan(name, {}, { ProjectionExpression: "pk" }), projected);
  await writeBackup(here.scan(name), whole);
  await assert.rejects(
    here.write(readBackup(projected), name, { allowNonEmpty: true }),
    coded("InvalidInput", /allowAltered/),
  );
  await here.write(readBackup(whole), name, { allowNonEmpty: true });
  await here.assertHolds(name, numbered(5));
});

/** An incremental export as AWS lays it out, with a data file for each list of changes. */
function incrementalExport(files) {
  const bucket = scratch();
  const folder = join(bucket, "AWSDynamoDB/01");
  for (const name of [folder, join(folder, "../data")]) mkdirSync(name, { recursive: true });
  const entries = files.map((changes, at) => {
    const Metadata = { WriteTimestampMicros: { N: "1700000000000000" } };
    const bytes = gzipSync(changes.map((change) => `${JSON.stringify({ Metadata, ...change })}\n`).join(""));
    const dataFileS3Key = `AWSDynamoDB/data/${at}.json.gz`;
    writeFileSync(join(bucket, dataFileS3Key), bytes);
    const md5Checksum = createHash("md5").update(bytes).digest("base64");
    return JSON.stringify({ itemCount: changes.length, md5Checksum, dataFileS3Key });
  });
  writeFileSync(join(folder, "manifest-files.json"), entries.join("\n"));
  const summary = {
    manifestFilesS3Key: "AWSDynamoDB/01/manifest-files.json",
    itemCount: files.flat().length,
    outputFormat: "DYNAMODB_JSON",
    exportType: "INCREMENTAL_EXPORT",
  };
  writeFileSync(join(folder, "manifest-summary.json"), JSON.stringify(summary));
  return folder;
}

test("an incremental export is applied in its order, also in slices", async () => {
  const items = numbered(4);
  const changed = (item, text) => ({ ...item, text: { S: text } });
  const put = (NewImage) => ({ Keys: { pk: NewImage.pk }, NewImage });
  const remove = (OldImage) => ({ Keys: { pk: OldImage.pk }, OldImage });
  const folder = incrementalExport([
    [remove(items[0]), put(changed(items[1], "first")), put(items[3]), remove(items[2])],
    [put(changed(items[1], "last")), remove(items[3]), put(items[2])],
  ]);
  for (const stopAfter of [{}, { items: 2 }]) {
    const to = await here.table(items.slice(0, 3));
    await assert.rejects(here.write(readBackup(folder), to), coded("Conflict", /apply the changes/));
    const options = { allowNonEmpty: true, runId: to, progress: scratch() };
    let receipt;
    for (let slices = 0; !receipt?.done && slices < 10; slices++) {
      receipt = await here.write(readBackup(folder, { stopAfter }), to, options);
    }
    assert.deepEqual([receipt.items, receipt.deleted], [7, 3]);
    await here.assertHolds(to, [changed(items[1], "last"), items[2]]);
  }
});

test("a Worker restores from R2 in slices of 50 requests", async (t) => {
  const items = randomItems(30, 900);
  const worker = await startWorker(
    await installProject(),
    `import { scan } from "segscan";
     import { readBackup, writeBackup, writeTable } from "segscan/backup";
     export default {
       async fetch(request, { BUCKET: bucket }) {
         const { TableName, connection } = await request.json();
         const saved = { bucket, prefix: "saved" };
         if (request.url.endsWith("backup")) return Response.json(await writeBackup(scan({ TableName }, connection), saved));
         const options = { ...connection, create: true, runId: "a", progress: { bucket, prefix: "runs" } };
         return Response.json(await writeTable(readBackup(saved, { stopAfter: { requests: 50 } }), { TableName }, options));
       },
     };`,
    { r2Buckets: ["BUCKET"] },
  );
  t.after(() => worker.stop());
  const call = async (path, TableName, { connection }) => {
    const response = await worker.post(path, { TableName, connection });
    assert.ok(response.ok, worker.logged.join(""));
    return response.json();
  };
  await call("backup", await here.table(items), here);
  let slices = 1;
  while (!(await call("restore", "FromR2", there)).done) assert.ok(slices++ < 10);
  assert.ok(slices > 1);
  await there.assertHolds("FromR2", items);
});
