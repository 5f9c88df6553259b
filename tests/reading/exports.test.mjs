import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { readBackup } from "segscan/backup";
import { localWorkerd } from "../../scripts/miniflare.mjs";
import { lacks } from "../../scripts/programs.mjs";
import { startMinio } from "../support/minio.mjs";
import { randomItem, seeded } from "../support/random.mjs";
import { allOutputs, coded, collect, itemOutputs, range, readerOf, text } from "../support/reading.mjs";
import { exportOf, gzipped, HOME, ID, onDisk, onWeb, order, things, typedLines } from "./support.mjs";

const three = () => [things(0, 10), things(10, 11), things(11, 30)];
const read = async (location, options) => order(await readBackup(location, options).toArray());
const part = (index) => `${HOME}/data/part${index}.json.gz`;

for (const [name, output] of Object.entries(itemOutputs)) {
  test(`${name} gives an export's items in their written order`, async () => {
    const reader = readBackup(onDisk(exportOf(three())));
    assert.deepEqual(order(await output(reader)), range(30));
    const { done, items, segments, segmentsDone } = reader.stats();
    assert.deepEqual([done, items, segments, segmentsDone, reader.cursor()], [true, 30, 3, 3, undefined]);
  });
}

test("every output of random items equals a scan's, also through map", async () => {
  const random = seeded(11);
  const items = range(300).map(() => randomItem(random));
  const [whole, split] = [[items], [items.slice(0, 99), items.slice(99)]].map((chunks) =>
    onDisk(exportOf(chunks)),
  );
  const outputs = [
    (reader) => reader.toArray(),
    (reader) => reader.count(),
    (reader) => reader.checksum(),
    (reader) => text(reader.ndjson()),
    (reader) => text(reader.ndjson({ typed: true })),
    (reader) => reader.map((item) => ("S" in item ? null : { item })).checksum(),
  ];
  for (const output of outputs)
    assert.deepEqual(await output(readBackup(split)), await output(readerOf(items)));
  assert.equal(await text(readBackup(whole).csv()), await text(readerOf(items).csv()));
  const options = { numbers: (digits) => `#${digits}` };
  assert.deepEqual(await readBackup(split, options).toArray(), await readerOf(items, options).toArray());
});

test("sets, lists, binary values and the six kinds of emptiness stay apart", async () => {
  const items = [
    {
      e: { L: [] },
      l: { L: [{ S: "x" }] },
      s: { SS: ["x"] },
      n: { NS: ["2", "10"] },
      b: { BS: ["AA==", "/w=="] },
    },
    { pk: { B: "AP+A" }, m: { M: { l: { L: [{ B: "QVE9PQ==" }] } } } },
    ...[{ S: "" }, { B: "" }, { NULL: true }, { BOOL: false }, { N: "0" }, undefined].map((v) => ({ v })),
  ];
  assert.equal(await text(readBackup(onDisk(exportOf([items]))).ndjson({ typed: true })), typedLines(items));
});

test("an export is found by its folder, its summary, or a prefix that holds only it", async () => {
  const files = { ...exportOf(three()), "nightly/AWSDynamoDB/0169-died/data/a.json.gz": "" };
  for (const key of [HOME, `${HOME}/`, `${HOME}/manifest-summary.json`, "nightly", "nightly/AWSDynamoDB"]) {
    assert.deepEqual(await read(onDisk(files, key)), range(30), key);
  }
  const moved = Object.entries(exportOf(three())).map(([key, bytes]) => [
    key.replace(HOME, "my copy.json"),
    bytes,
  ]);
  assert.deepEqual(await read(onDisk(Object.fromEntries(moved), "my copy.json")), range(30));
});

test("a prefix with two exports, and a place with none, are refused", async () => {
  const two = { ...exportOf(three()), ...exportOf([], { id: "0171-later" }) };
  await assert.rejects(
    read(onDisk(two, "nightly")),
    coded("InvalidInput", new RegExp(`2 exports.*${ID}.*0171-later`)),
  );
  const running = { ...exportOf(three()), "nightly/AWSDynamoDB/0171-later/_started": "" };
  await assert.rejects(read(onDisk(running, "nightly")), coded("InvalidInput", /unfinished later one/));
  await assert.rejects(read(onDisk(two, "weekly")), coded("NotFound", /weekly is no backup/));
});

test("an export is read in its bucket", { skip: lacks.conda() }, async (t) => {
  const minio = await startMinio();
  t.after(() => minio.stop());
  const bucket = await minio.bucket();
  const files = exportOf([things(0, 400, 1000), { bytes: "", count: 0 }, things(400, 410)]);
  for (const [key, body] of Object.entries(files))
    await minio.call(`${bucket}/${key}`, { method: "PUT", body });
  const options = { s3: minio.s3, maxBufferBytes: 100_000 };
  for (const key of [HOME, "nightly"])
    assert.deepEqual(await read(`s3://${bucket}/${key}`, options), range(410));
  assert.deepEqual(await read(`s3://${bucket}/${part(0)}`, options), range(400));
  await assert.rejects(read(`s3://${bucket}`, options), coded("NotFound", /is no backup/));
});

test("an export is read through an R2 binding", async (t) => {
  const miniflare = localWorkerd({
    modules: true,
    script: "export default {}",
    r2Buckets: ["B"],
  });
  t.after(() => miniflare.dispose());
  const bucket = await miniflare.getR2Bucket("B");
  const files = exportOf([things(0, 100, 1000), { bytes: "", count: 0 }, things(100, 110)]);
  for (const [key, body] of Object.entries(files)) await bucket.put(key, Uint8Array.from(Buffer.from(body)));
  assert.deepEqual(await read({ bucket, prefix: "nightly" }, { maxBufferBytes: 100_000 }), range(110));
});

test("an export is read from a web site, where a prefix cannot be", async (t) => {
  const site = await onWeb(t, exportOf([...three(), { bytes: "", count: 0 }]));
  assert.deepEqual(await read(site.url), range(30));
  await assert.rejects(read(`${site.origin}/nightly`), coded("NotFound", /not over HTTPS/));
});

test("a site that refuses what it lacks still serves an export or a file", async (t) => {
  const files = { ...exportOf(three(), { extension: "checksum" }), items: typedLines(things(0, 2)) };
  const site = await onWeb(t, files, ({ key }) => (key in files ? undefined : 403));
  assert.deepEqual(await read(site.url), range(30));
  assert.deepEqual(await read(`${site.origin}/items`), range(2));
  await assert.rejects(read(`${site.origin}/other`), { status: 403 });
});

test("empty files and gzip of several members are read", async () => {
  const lines = typedLines(things(0, 9));
  const members = Buffer.concat([lines.slice(0, 50), "", lines.slice(50)].map((part) => gzipSync(part)));
  const chunks = [{ bytes: "", count: 0 }, [], { bytes: members, count: 9 }, []];
  assert.deepEqual(await read(onDisk(exportOf(chunks))), range(9));
  assert.equal(await text(readBackup(onDisk(exportOf([]))).csv({ columns: ["n"] })), "n\r\n");
  assert.equal(await readBackup(onDisk(exportOf([[], []]))).count(), 0);
});

test("an unfinished export is refused", async (t) => {
  const { [`${HOME}/manifest-summary.json`]: _, ...files } = exportOf(three());
  for (const location of [onDisk(files), onDisk(files, "nightly"), (await onWeb(t, files)).url]) {
    await assert.rejects(read(location), coded("Corrupt", /is unfinished/));
  }
});

test("a missing or damaged file fails by name in every output, and none of its items is served", async () => {
  const files = exportOf(three());
  const { [part(2)]: _, ...lacking } = files;
  const cases = [
    [lacking, coded("NotFound", /part2\.json\.gz is missing/)],
    [
      { ...files, [part(2)]: gzipSync(typedLines(things(111, 130))) },
      coded("Corrupt", /part2\.json\.gz is damaged.*MD5/),
    ],
    [{ ...files, [part(2)]: "" }, coded("Corrupt", /part2\.json\.gz is damaged/)],
  ];
  for (const [broken, expected] of cases) {
    const location = onDisk(broken);
    for (const output of Object.values(allOutputs))
      await assert.rejects(output(readBackup(location)), expected);
    const served = [];
    await assert.rejects(collect(readBackup(location).items(), served), expected);
    assert.deepEqual(order(served), range(11));
  }
});

test("a byte stream that fails gives a last line that no parser accepts, and no cursor", async () => {
  const reader = readBackup(onDisk({ ...exportOf(three()), [part(1)]: "x" }));
  const chunks = [];
  await assert.rejects(collect(reader.ndjson(), chunks), coded("Corrupt"));
  assert.match(Buffer.concat(chunks).toString(), /"n":9}\n"segscan failed with Corrupt[^"]*\n$/);
  assert.throws(() => reader.cursor(), coded("CursorUnknown"));
});

test("a file whose MD5 is right is still checked by its gzip, its count and its lines", async () => {
  const { bytes } = gzipped(typedLines(things(0, 5)).trim().split("\n"));
  const flipped = Buffer.from(bytes);
  flipped[flipped.length - 6] ^= 1;
  const cases = [
    [{ bytes, count: 6 }, /part0.* holds 5 items, but its manifest says 6/],
    [{ bytes, count: 4 }, /part0.* holds more than the 4 items/],
    [{ bytes: bytes.subarray(0, -4), count: 5 }, /part0.* is cut short/],
    [{ bytes: flipped, count: 5 }, /part0.* is damaged gzip/],
    [{ bytes: Buffer.concat([bytes, Buffer.from("more")]), count: 5 }, /part0.* is damaged gzip/],
    [gzipped(['{"Item":{}}', '{"Item":{"n":{"N":"x"}}}']), /part0.* at line 2: a number/],
  ];
  for (const [chunk, message] of cases)
    await assert.rejects(read(onDisk(exportOf([chunk]))), coded("Corrupt", message));
});

test("manifests are checked against their MD5s and each other", async () => {
  for (const extension of ["md5", "checksum"]) {
    for (const name of ["manifest-summary.json", "manifest-files.json"]) {
      const files = exportOf(three(), { extension });
      files[`${HOME}/${name}`] += " ";
      await assert.rejects(read(onDisk(files)), coded("Corrupt", new RegExp(`${name} is damaged.*MD5`)));
    }
  }
  assert.deepEqual(await read(onDisk(exportOf(three(), { extension: "neither" }))), range(30));
  const cases = [
    [
      { edit: (entries) => entries.pop() },
      coded("Corrupt", /lists 11 items, but manifest-summary.json says 30/),
    ],
    [
      { edit: (entries) => entries.push(entries[1]), summary: { itemCount: 31 } },
      coded("Corrupt", /part1.* twice/),
    ],
    [
      { edit: (entries) => delete entries[0].md5Checksum },
      coded("Corrupt", /manifest-files.json is damaged/),
    ],
    [{ summary: { outputFormat: "CSV" } }, coded("Unsupported", /outputFormat CSV/)],
    [{ summary: { exportType: "OTHER" } }, coded("Unsupported", /exportType OTHER/)],
  ];
  for (const [options, expected] of cases)
    await assert.rejects(read(onDisk(exportOf(three(), options))), expected);
});

test("a manifest cannot lead out of the export", async (t) => {
  const keys = [
    `${HOME}/../../../x.gz`,
    `${HOME}/data\\..\\..\\x.gz`,
    `${HOME}//x.gz`,
    "/x.gz",
    "x.gz",
    "nightly/AWSDynamoDB/data/x.gz",
  ];
  for (const key of keys) {
    const site = await onWeb(
      t,
      exportOf(three(), { edit: ([entry]) => Object.assign(entry, { dataFileS3Key: key }) }),
    );
    await assert.rejects(read(site.url), coded("Corrupt", /lies outside the export/));
    assert.ok(site.requests.every(({ key }) => key.startsWith(`${HOME}/manifest-`)));
  }
});
