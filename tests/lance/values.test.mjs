// pylance writes, and we read what it reads.
import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { extname, join } from "node:path";
import { test } from "node:test";
import { openLance } from "segscan/lake";
import { seeded } from "../support/random.mjs";
import { collect } from "../support/reading.mjs";
import { assertRows, expectedRows, make, pathOf, skip, VERSIONS } from "./support.mjs";

/** `LANCE_SEEDS="4 5 6"` tries others. */
const SEEDS = process.env.LANCE_SEEDS?.split(" ") ?? [0, 1, 2, 3];

/** Reads all rows, some ranges, and some rows. */
async function assertReads(dataset, expected, seed) {
  const { below } = seeded(seed);
  assert.equal(dataset.numRows, expected.length);
  assertRows(await collect(dataset.read()), expected, "of a full read");

  const starts = Array.from({ length: 6 }, () => below(expected.length));
  const ranges = starts.map((start) => [start, Math.min(start + below(200), expected.length)]);
  const inRanges = ranges.flatMap((range) => expected.slice(...range));
  assertRows(await collect(dataset.read({ ranges })), inRanges, `of ${JSON.stringify(ranges)}`);

  const indices = [expected.length - 1, ...starts, 0, 5, 6, ...starts];
  assertRows(
    await dataset.take(indices),
    indices.map((index) => expected[index]),
    `at ${indices}`,
  );
}

for (const version of VERSIONS) {
  for (const seed of SEEDS) {
    test(`random data of file version ${version}, seed ${seed}`, { skip }, async () => {
      await make("random_files", ...SEEDS);
      const name = `random-${version}-${seed}`;
      await assertReads(await openLance(pathOf(name)), expectedRows(name), Number(seed));
    });
  }

  for (const scheme of version === "2.0" ? ["default", "fsst"] : ["default", "zstd", "lz4"]) {
    test(`large pages of file version ${version}, with ${scheme} compression`, { skip }, async () => {
      await make("encodings");
      const [dataset, expected] = [
        await openLance(pathOf(`${scheme}-${version}`)),
        expectedRows(`${scheme}-${version}`),
      ];
      await assertReads(dataset, expected, 1);
      // So many ranges share batches.
      const indices = Array.from({ length: 2500 }, (_, at) => (at * 3001) % expected.length);
      assertRows(
        await dataset.take(indices),
        indices.map((index) => expected[index]),
      );
    });
  }

  test(`each version of a dataset of ${version}: appends, deletions and changed columns`, {
    skip,
  }, async () => {
    await make("histories");
    const name = `history-${version}`;
    const deletions = readdirSync(join(pathOf(name), "_deletions")).map((file) => extname(file));
    assert.deepEqual(new Set(deletions), new Set([".arrow", ".bin"]));
    for (let step = 1; step <= 9; step++) {
      const dataset = await openLance(pathOf(name), step < 9 ? { version: step } : {});
      assert.equal(dataset.version, step);
      await assertReads(dataset, expectedRows(`${name}-${step}`), step);
    }
    const [row] = await (await openLance(pathOf(name))).take([0], { columns: ["__proto__", "later"] });
    assert.deepEqual(Object.entries(row), [
      ["__proto__", 4],
      ["later", null],
    ]);
    assert.equal(Object.getPrototypeOf(row), Object.prototype);
  });
}
