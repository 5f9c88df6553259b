// What is refused, and what damage does.
import assert from "node:assert/strict";
import { copyFileSync, readdirSync, readFileSync, renameSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { SegscanError } from "segscan";
import { openLance } from "segscan/lake";
import { seeded } from "../support/random.mjs";
import { collect } from "../support/reading.mjs";
import { fakeSite, folder, make, pathOf, skip, VERSIONS, wasmBytes } from "./support.mjs";

/** `LANCE_MUTATIONS=20000` searches longer. */
const MUTATIONS = Number(process.env.LANCE_MUTATIONS ?? 250);

test("a dataset tells its schema, and gives rows as they were asked for", { skip }, async () => {
  await make("small");
  for (const [name, version] of [
    ["small-2.2", 1],
    ["single", undefined],
  ]) {
    const dataset = await openLance(pathOf(name));
    assert.deepEqual([dataset.numRows, dataset.version], [500, version]);
    const field = (name, type, children = []) => ({ name, type, nullable: true, metadata: {}, children });
    assert.deepEqual(dataset.schema, [
      field("id", "int32"),
      field("name", "string"),
      field("tags", "list", [field("item", "string")]),
      field("vector", "fixed_size_list:float:4"),
    ]);
    const rows = await dataset.take(BigUint64Array.of(2n, 0n, 1n, 2n), { columns: ["tags", "vector"] });
    assert.deepEqual(
      rows.map(({ tags }) => tags),
      [["t2", null], null, [], ["t2", null]],
    );
    assert.deepEqual([...new Float32Array(rows[0].vector.buffer)], [2, 0.5, -1, 2]);
    assert.notEqual(rows[0].tags, rows[3].tags);
    assert.deepEqual(await dataset.take([]), []);
    const stream = dataset.read({
      ranges: [
        [500, 500],
        [499, 500],
        [1, 2],
      ],
      columns: ["id"],
    });
    assert.ok(stream instanceof ReadableStream);
    assert.deepEqual(await collect(stream.pipeThrough(new TransformStream())), [{ id: 499 }, { id: 1 }]);
  }
  const empty = await openLance(pathOf("empty"));
  assert.deepEqual([empty.numRows, empty.schema.length, await collect(empty.read())], [0, 4, []]);
});

test("wrong arguments are refused by name, before any request", { skip }, async () => {
  await make("small");
  const dataset = await openLance(pathOf("small-2.2"));
  const opening = dataset.stats();
  for (const [call, message] of [
    [() => dataset.take([0, 500]), /indices\[1\] is 500, which is out of range: there are 500 rows/],
    [() => dataset.take([-1]), /indices\[0\] is -1, which is out of range/],
    [() => dataset.take([1.5]), /indices\[0\] must be a whole number/],
    [() => dataset.take(["1"]), /indices\[0\] must be a whole number/],
    [() => dataset.take(new Array(1)), /indices\[0\] must be a whole number/],
    [() => dataset.take(1), /indices must be an array/],
    [() => dataset.take([1], { columns: ["nam"] }), /no column "nam". The columns are "id", "name"/],
    [() => dataset.take([1], { columns: new Array(1) }), /columns must be an array of names/],
    [() => dataset.take([1], { column: ["id"] }), /did you mean columns/],
    [() => dataset.read({ ranges: [0, 5] }), /ranges must be an array of \[start, end\] pairs/],
    [() => dataset.read({ ranges: [[5, 4]] }), /ends before it starts/],
    [() => dataset.read({ ranges: [[5, 501]] }), /ranges\[0\]\[1\] is 501, which is out of range/],
    [() => dataset.read({ concurrency: 0 }), /concurrency must be/],
    [() => openLance(pathOf("small-2.2"), { version: 0 }), /version must be/],
  ]) {
    await assert.rejects(async () => call(), { code: "InvalidInput", message });
  }
  assert.deepEqual(dataset.stats(), opening);
  await assert.rejects(openLance(pathOf("nothing")), { code: "NotFound", message: /nothing\.lance/ });
  await assert.rejects(openLance(pathOf("small-2.2"), { version: 2 }), {
    code: "NotFound",
    message: /version 2/,
  });
});

test("what cannot be read is named, and the other columns still can", { skip }, async () => {
  await make("refusals");
  for (const [name, column, message] of [
    ["types", "packed", /column "packed" .* the packed struct encoding/],
    ["types-file", "packed", /column "packed" .* the packed struct encoding/],
    ["types", "map", /column "map" .* the type map/],
    ["zstd", "text", /column "text" .* the compression zstd/],
  ]) {
    const dataset = await openLance(pathOf(name));
    await assert.rejects(dataset.take([0], { columns: [column] }), { code: "Unsupported", message });
    await assert.rejects(collect(dataset.read()), { code: "Unsupported" });
    assert.deepEqual(await dataset.take([0], { columns: ["id"] }), [{ id: 7 }]);
  }
  await assert.rejects(openLance(pathOf("legacy")), { code: "Unsupported", message: /version 0\.1/ });
  await assert.rejects(openLance(pathOf("clone")), { code: "Unsupported", message: /another dataset/ });
});

test("a newer file version is refused, and a file that is cut short or missing is named", {
  skip,
}, async () => {
  await make("small");
  const readWith = async (name, change) => {
    const isData = (path) => path.endsWith(".lance");
    const { fetch, urlOf } = fakeSite({
      edit: (path, bytes) => (bytes && isData(path) ? change(bytes) : bytes),
    });
    return collect((await openLance(urlOf(name), { fetch })).read());
  };
  const stamped = (bytes) => Buffer.concat([bytes.subarray(0, -8), Buffer.from("\x02\0\x09\0LANC")]);
  for (const name of ["single", "small-2.0", "many"]) {
    await assert.rejects(readWith(name, stamped), {
      code: "Unsupported",
      message: /\.lance uses the file version 2\.9/,
    });
    for (const length of [0, 20, -1]) {
      const cut = (bytes) => bytes.subarray(0, length);
      await assert.rejects(readWith(name, cut), { code: "Corrupt", message: /\.lance is damaged/ });
    }
    await assert.rejects(
      readWith(name, () => undefined),
      { code: "NotFound", message: /\.lance/ },
    );
  }
});

test("a file that is replaced after opening is not misread", { skip }, async () => {
  await make("small");
  const replace = () => {
    copyFileSync(pathOf("single"), pathOf("draft"));
    renameSync(pathOf("draft"), pathOf("replaced"));
  };
  replace();
  const dataset = await openLance(pathOf("replaced"));
  replace();
  await assert.rejects(dataset.take([0]), { code: "Conflict", message: /has changed/ });
});

/** Changes a few bytes, mostly in the metadata at the end, to values that break lengths and offsets. */
function mutate(original, { below, pick }) {
  const bytes = Buffer.from(original);
  for (let changes = 1 + below(3); changes > 0; changes--) {
    const at =
      bytes.length - 1 - below(pick([bytes.length, bytes.length, Math.min(bytes.length, 4000), 200]));
    if (at < 0) continue;
    const byte = pick([
      0,
      1,
      0x7f,
      0x80,
      0xff,
      below(256),
      bytes[at] + 1,
      bytes[at] - 1,
      bytes[at] ^ (1 << below(8)),
    ]);
    bytes.fill(byte & 255, at, Math.min(at + pick([1, 1, 1, 1, 4, 8]), bytes.length));
  }
  return bytes;
}

async function assertSurvives(name, path, read, rounds) {
  const [original, codes] = [readFileSync(join(folder, path)), new Set()];
  let damaged;
  const { fetch, log, urlOf } = fakeSite({
    edit: (asked, bytes) => (asked === `/${path}` ? damaged : bytes),
  });
  for (let seed = 0; seed < rounds; seed++) {
    [damaged, log.length] = [mutate(original, seeded(seed)), 0];
    try {
      await read(await openLance(urlOf(name), { fetch }));
    } catch (error) {
      assert.ok(error instanceof SegscanError, `seed ${seed}: ${error.stack}`);
      assert.match(error.code, /^(Corrupt|Unsupported|NotFound)$/, `seed ${seed}: ${error.message}`);
      assert.match(error.message, /\.lance/, `seed ${seed}`);
      codes.add(error.code);
    }
    assert.ok(wasmBytes() < 16e6, `seed ${seed} took ${wasmBytes()} bytes`);
  }
  assert.ok(codes.has("Corrupt"));
}

/** Only ranges, since a damaged count of rows may be huge. */
async function readSome(dataset) {
  const rows = Math.min(dataset.numRows, 200);
  assert.equal((await collect(dataset.read({ ranges: [[0, rows]] }))).length, rows);
  if (rows > 0) await dataset.take([rows >> 1, dataset.numRows - 1]);
}

for (const version of VERSIONS) {
  test(`a damaged file of ${version} causes no panic and no large allocation`, { skip }, async () => {
    await make("fragile");
    await assertSurvives(`fragile-${version}`, `fragile-${version}.lance`, readSome, MUTATIONS);
  });
}

test("nor does a damaged manifest or list of deletions", { skip }, async () => {
  await make("fragile");
  const within = (name) =>
    readdirSync(join(pathOf("fragile"), name))
      .sort()
      .map((file) => `fragile.lance/${name}/${file}`);
  for (const path of [within("_versions")[0], ...within("_deletions")]) {
    await assertSurvives("fragile", path, readSome, MUTATIONS / 3);
  }
});
