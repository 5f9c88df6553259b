// Where a Parquet file goes, and that it appears whole or not at all.
import assert from "node:assert/strict";
import { createCipheriv } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { after, before, test } from "node:test";
import { scan } from "segscan";
import { readLake, writeParquet } from "segscan/lake";
import { startEmbedded } from "../../../scripts/embedded.mjs";
import { startMinio } from "../../support/minio.mjs";
import { installProject } from "../../support/packed.mjs";
import { coded, itself, range } from "../../support/reading.mjs";
import { B, S } from "../../support/typed.mjs";
import { startWorker } from "../../support/workerd.mjs";
import { checkWithOthers, newPath, order, roundTrip, skip, source, typedItems } from "./support.mjs";

const MIB = 2 ** 20;
const noise = createCipheriv("aes-128-ctr", Buffer.alloc(16), Buffer.alloc(16));
/** 18 MiB that do not compress. */
const blobs = range(72).map((n) => ({
  pk: S(n),
  blob: B(noise.update(Buffer.alloc(MIB / 4)).toString("base64")),
}));

let minio;
before(async () => {
  minio = await startMinio();
});
after(() => minio.stop());

const openUploads = async (bucket) =>
  (await (await minio.call(`${bucket}?uploads`)).text()).split("<Upload>").length - 1;

test("others read a file in MinIO", { skip }, async () => {
  const [items, key, { s3 }] = [range(300).map(order), `${await minio.bucket()}/a/orders.parquet`, minio];
  const { bytes } = await writeParquet(source(items), `s3://${key}`, { s3 });
  assert.equal(bytes, (await (await minio.call(key)).arrayBuffer()).byteLength);
  await checkWithOthers(key, items, s3);
  assert.deepEqual(await typedItems(readLake(`s3://${key}`, { s3 })), items);
});

test("uneven row groups go up in even parts", async () => {
  const [location, { s3 }, parts] = [`s3://${await minio.bucket()}/blobs`, minio, []];
  const watching = (url, init) => {
    if (String(url).includes("partNumber")) parts.push(init.body.length);
    return fetch(url, init);
  };
  await writeParquet(source(blobs, {}, 4), location, { s3, fetch: watching, rowGroupBytes: 7 * MIB });
  assert.deepEqual(
    parts.map((size) => Math.floor(size / MIB)),
    [8, 8, 2],
  );
  assert.equal(parts[0], parts[1]);
  assert.deepEqual(await readLake(location, { s3 }).checksum(), await source(blobs, {}, 4).checksum());
});

test("a failed upload is aborted, at whichever step", async () => {
  for (const step of [/PUT.*partNumber=1/, /PUT.*partNumber=3/, /POST.*uploadId/]) {
    const bucket = await minio.bucket();
    const refusing = async (url, init) =>
      step.test(`${init.method} ${url}`)
        ? new Response("<Error><Code>AccessDenied</Code></Error>", { status: 403 })
        : fetch(url, init);
    const writing = writeParquet(source(blobs, {}, 4), `s3://${bucket}/f`, { s3: minio.s3, fetch: refusing });
    await assert.rejects(writing, coded("AccessDenied"));
    assert.deepEqual([await openUploads(bucket), (await minio.call(`${bucket}/f`)).status], [0, 404]);
  }
});

test("an abort during the upload leaves nothing", async () => {
  const [bucket, controller, reason] = [await minio.bucket(), new AbortController(), new Error("enough")];
  const aborting = (url, init) => {
    if (String(url).includes("partNumber")) controller.abort(reason);
    return fetch(url, init);
  };
  const options = { s3: minio.s3, fetch: aborting, signal: controller.signal };
  await assert.rejects(writeParquet(source(blobs, {}, 4), `s3://${bucket}/f`, options), itself(reason));
  assert.deepEqual([await openUploads(bucket), (await minio.call(`${bucket}/f`)).status], [0, 404]);
});

test("a reader that stops early or fails leaves the older file", async () => {
  const items = range(100).map(order);
  const { path } = await roundTrip(items.slice(0, 3));
  const older = readFileSync(path);
  assert.equal((await writeParquet(source(items, { stopAfter: { items: 20 } }, 10), path)).done, false);
  const failing = source(items, {}, 10).map((item) => (item.count < 50 ? item : assert.fail("no more")));
  await assert.rejects(writeParquet(failing, path), /no more/);
  assert.deepEqual(readFileSync(path), older);
});

test("a run id, a mode and a stream are refused", async () => {
  const path = newPath();
  for (const options of [{ runId: "a" }, { mode: "append" }]) {
    await assert.rejects(writeParquet(source([]), path, options), coded("InvalidInput", /writeDelta/));
  }
  await assert.rejects(writeParquet(source([]).items(), path), coded("InvalidInput", /takes a reader/));
  assert.ok(!existsSync(path));
});

test("a Worker exports a table to R2, and reads it back", { skip }, async (t) => {
  const db = await startEmbedded();
  t.after(() => db.close());
  await db.createTable("Orders", range(300).map(order));
  const code = `
    import { scan } from "segscan";
    import { readLake, writeParquet } from "segscan/lake";
    export default {
      async fetch(request, env) {
        const location = { bucket: env.B, prefix: "lake/orders.parquet" };
        await writeParquet(scan({ TableName: "Orders" }, await request.json()), location);
        return new Response(readLake(location).ndjson({ typed: true }));
      },
    };`;
  const worker = await startWorker(await installProject(), code, { r2Buckets: ["B"] });
  t.after(() => worker.stop());
  const lines = await (await worker.post("/", db.connection)).text();
  const object = await (await worker.miniflare.getR2Bucket("B")).get("lake/orders.parquet");
  const path = newPath();
  writeFileSync(path, Buffer.from(await object.arrayBuffer()));
  await checkWithOthers(
    path,
    lines
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).Item),
  );
  assert.deepEqual(
    await readLake(path).checksum(),
    await scan({ TableName: "Orders" }, db.connection).checksum(),
  );
});
