// `readLake` on Parquet files: those of others, damaged ones, and reading in slices.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { SegscanError } from "segscan";
import { readLake, writeParquet } from "segscan/lake";
import { seeded } from "../../support/random.mjs";
import { coded, collect, inSlices, range } from "../../support/reading.mjs";
import { B, L, M, N, NULL, S } from "../../support/typed.mjs";
import { judge, newPath, order, roundTrip, skip, source, typedItems } from "./support.mjs";

const ROWS = 1500;
let made;
async function variants() {
  const folder = newPath("");
  mkdirSync(folder);
  await judge("variants", folder, ROWS);
  return folder;
}
const variant = async (name) => {
  made ??= variants();
  return join(await made, name);
};

test("every type that pyarrow writes becomes an attribute", { skip }, async () => {
  const path = newPath();
  await judge("kinds", path);
  const full = {
    i8: N(-128),
    u32: N(2 ** 32 - 1),
    u64: N(2n ** 64n - 1n),
    f32: N(0.1),
    f64: N(10n ** 21n),
    d5: N(-0.05),
    d38: N(1n - 10n ** 38n),
    fixed: B("YWJj"),
    day: S("1969-12-31"),
    time: S("03:04:05.678901"),
    utc: S("2027-01-02T03:04:05.000Z"),
    local: S("2027-01-02T03:04:05.678901"),
    byId: M({ 7: S("x"), 8: NULL }),
    pair: M({ b: L([L([]), NULL, L([N(1)])]) }),
  };
  assert.deepEqual(await typedItems(readLake(path)), [full, {}]);
  assert.deepEqual(await readLake(await variant("int96")).toArray(), [{ at: "1500-01-02T03:04:05.000006Z" }]);
});

test("codecs, page versions and encodings all give the same rows", { skip }, async () => {
  const rows = range(ROWS).map((n) => ({
    n,
    s: `s${n % 50}`,
    ...(n % 7 && { l: range(n % 5).map((x) => ({ x })) }),
  }));
  const names = readdirSync(await variant("")).filter((name) => name.startsWith("good"));
  assert.equal(names.length, 13);
  for (const name of names) assert.deepEqual(await readLake(await variant(name)).toArray(), rows, name);
});

test("what cannot be read is refused by name", { skip }, async () => {
  for (const [name, message] of Object.entries({
    brotli: /brotli.*Brotli/,
    nan: /"score".*NaN/,
    wide: /"huge"/,
  })) {
    await assert.rejects(readLake(await variant(name)).count(), coded("Unsupported", message));
  }
});

test("a large row group is fetched by windows", { skip }, async () => {
  const path = newPath();
  await judge("large", path, 30_000);
  const reader = readLake(path);
  let next = 0;
  for await (const { n, l } of reader.items()) {
    assert.ok(n === next++ && l.length === 2 && l[1] === `${n % 10}`.repeat(500));
  }
  assert.equal(next, 30_000);
  assert.ok(reader.stats().requests > statSync(path).size / 2 ** 23);
});

test("a file that pyarrow has rewritten with its metadata still gives the items", { skip }, async () => {
  const items = [...range(50).map(order), { count: S("many") }];
  const to = newPath();
  await judge("rewrite", (await roundTrip(items)).path, to);
  assert.deepEqual(await typedItems(readLake(to)), items);
});

test("slices give each row once, and the checksum is the source's", async () => {
  const items = range(1000).map(order);
  const { path } = await roundTrip(items, { rowGroupBytes: 1 });
  const open = (cursor) => readLake(path, { cursor, stopAfter: { items: 77 } });
  assert.deepEqual((await inSlices(open, typedItems)).flat(), items);
  assert.deepEqual(await readLake(path).checksum(), await source(items).checksum());

  const first = open();
  await collect(first.items());
  await writeParquet(source(items.slice(1)), path);
  await assert.rejects(collect(open(first.cursor()).items()), coded("InvalidCursor"));
});

test("a location without a file, or with another kind of file, says so", async () => {
  const [folder, other] = [newPath(""), newPath()];
  mkdirSync(folder);
  writeFileSync(other, "pk,n\n");
  for (const path of [newPath(), folder]) await assert.rejects(readLake(path).count(), coded("NotFound"));
  await assert.rejects(readLake(other).count(), coded("Corrupt", /not a Parquet file/));
  await assert.rejects(readLake((await roundTrip([])).path, { version: 1 }).count(), coded("InvalidInput"));
});

test("a changed byte in our rows is found", async () => {
  const { path } = await roundTrip(range(20).map(order), { compression: "none" });
  const bytes = readFileSync(path);
  bytes[bytes.indexOf("Oslo")] ^= 1;
  writeFileSync(path, bytes);
  await assert.rejects(readLake(path).count(), coded("Corrupt", /checksum/));
});

test("damage anywhere gives rows or an error, never a trap", { skip }, async () => {
  const [random, path] = [seeded(1), newPath()];
  const files = [
    (await roundTrip(range(20).map(order))).path,
    await variant("good-delta"),
    await variant("good-item"),
  ];
  let failures = 0;
  for (const round of range(300)) {
    const bytes = readFileSync(files[round % files.length]);
    bytes[random.below(bytes.length)] = random.below(256);
    writeFileSync(path, round % 50 ? bytes : bytes.subarray(0, random.below(bytes.length)));
    await readLake(path)
      .checksum()
      .catch((error) => {
        assert.ok(error instanceof SegscanError && ["Corrupt", "Unsupported"].includes(error.code), error);
        failures++;
      });
  }
  assert.ok(failures > 50);
});
