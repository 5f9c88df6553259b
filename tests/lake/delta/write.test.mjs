import assert from "node:assert/strict";
import { cpSync, existsSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { readLake, writeDelta } from "segscan/lake";
import { failure, numbered, table } from "../../support/mock.mjs";
import { randomItem, seeded } from "../../support/random.mjs";
import { coded, collect, inSlices, ns, range, serve } from "../../support/reading.mjs";
import {
  actions,
  byKey,
  commitName,
  keyed,
  newFolder,
  partsIn,
  readKeys,
  readTyped,
  source,
} from "./support.mjs";

const columnsOf = (folder, version) =>
  JSON.parse(actions(folder, version, "metaData")[0].schemaString).fields.map(({ name }) => name);

/** A write of the key "late", during which `meanwhile` happens: after its plan, and before its commit. */
async function around(folder, options, meanwhile, more) {
  const runId = "late";
  const items = keyed(["late", "later"], more);
  const first = await writeDelta(source(items, { stopAfter: { items: 1 } }, 1), folder, {
    ...options,
    runId,
  });
  assert.equal(first.done, false);
  await meanwhile();
  return writeDelta(source(items, {}, 1), folder, { ...options, runId });
}

test("create, append and overwrite are one version each, and each version can be read", async () => {
  const folder = newFolder();
  const { bytes, ...receipt } = await writeDelta(source(keyed(["a", "b"])), folder);
  assert.deepEqual(receipt, { done: true, items: 2, version: 0, files: 1, misfits: {}, otherMisfits: 0 });
  assert.equal(bytes, actions(folder, 0, "add")[0].size);
  await assert.rejects(
    writeDelta(source(keyed(["x"])), folder),
    coded("Conflict", /"append" or "overwrite"/),
  );

  const added = keyed(["c"], () => ({ fresh: { N: "1" } }));
  assert.equal((await writeDelta(source(added), folder, { mode: "append" })).version, 1);
  assert.deepEqual(columnsOf(folder, 1), ["pk", "_extra", "fresh"]);
  await writeDelta(source(keyed(["d"])), folder, { mode: "append" });
  assert.deepEqual(actions(folder, 2, "metaData"), []);
  await writeDelta(source(keyed(["e"], () => ({ fresh: { S: "text" } }))), folder, { mode: "overwrite" });
  assert.equal(actions(folder, 3, "metaData")[0].id, actions(folder, 0, "metaData")[0].id);

  assert.deepEqual(await readTyped(folder, { version: 1 }), [...keyed(["a", "b"]), ...added]);
  assert.deepEqual(await readKeys(folder, { version: 0 }), ["a", "b"]);
  assert.deepEqual(await readTyped(folder), [{ pk: { S: "e" }, fresh: { S: "text" } }]);
  await assert.rejects(readLake(folder, { version: 4 }).count(), coded("NotFound", /newest is 3/));
});

test("random items come back as they went in, across appends", async () => {
  for (const seed of range(4)) {
    const [random, folder] = [seeded(seed), newFolder()];
    const items = range(120).map((n) => ({ ...randomItem(random), pk: { S: `k${n}` } }));
    for (const at of [0, 40, 80])
      await writeDelta(source(items.slice(at, at + 40)), folder, { mode: "append" });
    assert.deepEqual(await readLake(folder).checksum(), await source(items).checksum(), `seed ${seed}`);
  }
});

test("empty text, empty bytes, NULL, false, zero and absence stay apart", async () => {
  const values = [{ S: "" }, { B: "" }, { NULL: true }, { BOOL: false }, { N: "0" }, undefined];
  const [items, folder] = [values.map((v, n) => ({ pk: { S: `k${n}` }, ...(v && { v }) })), newFolder()];
  await writeDelta(source(items), folder);
  assert.deepEqual(await readTyped(folder), items);
});

test("a number's spelling changes neither its column nor its text", async () => {
  const written = [];
  for (const [t, n] of [
    ["1700000000000", "42"],
    ["17E11", "42.0"],
  ]) {
    const folder = newFolder();
    await writeDelta(source(keyed(["a"], () => ({ t: { N: t }, n: { N: n } }))), folder);
    written.push([actions(folder, 0, "metaData")[0].schemaString, await readTyped(folder)]);
  }
  assert.deepEqual(written[1], written[0]);
  assert.equal(written[0][1][0].t.N, "1700000000000");
});

test("values that drift from the columns are kept and counted", async () => {
  const late = [{ N: "1.5" }, { S: "n/a" }, { M: {} }, { M: { k: { NULL: true } } }];
  const [items, folder] = [numbered(10_004, (n) => ({ v: late[n - 10_000] ?? { N: "1" } })), newFolder()];
  await writeDelta(source(items.slice(0, 10_000), { segments: 3 }), folder);
  const receipt = await writeDelta(source(items.slice(10_000)), folder, { mode: "append" });
  assert.deepEqual(receipt.misfits, { v: 4 });
  assert.deepEqual(await readTyped(folder), byKey(items));
});

test("no items make an empty table, which takes an append", async () => {
  const folder = newFolder();
  const { items, files, version } = await writeDelta(source([]), folder);
  assert.deepEqual([items, files, version, await readLake(folder).count()], [0, 0, 0, 0]);
  await writeDelta(source(keyed(["a"])), folder, { mode: "append" });
  assert.deepEqual(await readKeys(folder), ["a"]);
});

test("a run that fails or is stopped changes nothing and leaves nothing", async (t) => {
  const [folder, items] = [newFolder(), numbered(50)];
  await writeDelta(source(keyed(["a"])), folder);
  const failing = await serve(t, (call) => (call.index < 3 ? table(items)(call) : failure("AccessDenied")));
  await assert.rejects(
    writeDelta(failing.scan({ segments: 1 }), folder, { mode: "overwrite" }),
    coded("AccessDenied"),
  );
  const stopped = await writeDelta(source(items, { stopAfter: { items: 20 } }, 10), folder, {
    mode: "overwrite",
  });
  assert.equal(stopped.done, false);
  assert.deepEqual([await readKeys(folder), partsIn(folder).length], [["a"], 1]);
});

test("a run in slices commits once, and removes its own leftovers only", async () => {
  const [folder, items] = [newFolder(), numbered(50)];
  const slice = (runId) =>
    writeDelta(source(items, { stopAfter: { items: 20 } }, 10), folder, { runId, mode: "append" });
  await slice("ours");
  const [first] = partsIn(folder);
  const leftover = join(folder, first.replace(/-\w+-\d+\./, "-deadbeef-00000."));
  cpSync(join(folder, first), leftover);
  await slice("another");
  const others = partsIn(folder).filter((name) => !name.startsWith(first.slice(0, 30)));
  assert.ok(!(await slice("ours")).done && !existsSync(join(folder, "_delta_log")));

  const receipt = await slice("ours");
  assert.deepEqual([receipt.done, receipt.items, receipt.files], [true, 50, 3]);
  assert.deepEqual(
    [existsSync(leftover), others.map((name) => existsSync(join(folder, name)))],
    [false, [true]],
  );
  assert.deepEqual(await slice("ours"), receipt);
  assert.deepEqual(ns(await readLake(folder).toArray()), range(50));
  assert.deepEqual(readdirSync(join(folder, "_delta_log")), [commitName(0)]);
});

test("a paused run whose file was vacuumed does not commit", async () => {
  const folder = newFolder();
  const vacuum = () => rmSync(join(folder, partsIn(folder)[0]));
  await assert.rejects(around(folder, {}, vacuum), coded("Corrupt", /part-.*was removed/));
});

test("what others commit during a run is a conflict only where it must be", async (t) => {
  const [number, text] = [() => ({ v: { N: "1" } }), () => ({ v: { S: "x" } })];
  const append = (more) => (folder) => writeDelta(source(keyed(["b"], more)), folder, { mode: "append" });
  const overwrite = (folder) => writeDelta(source(keyed(["b"])), folder, { mode: "overwrite" });
  const commit = (action) => (folder) =>
    writeFileSync(join(folder, "_delta_log", commitName(1)), JSON.stringify(action(folder)));
  const set = (configuration) =>
    commit((folder) => ({ metaData: { ...actions(folder, 0, "metaData")[0], configuration } }));
  const compact = commit((folder) => ({ add: { ...actions(folder, 0, "add")[0], dataChange: false } }));
  const remake = (folder) => {
    rmSync(join(folder, "_delta_log"), { recursive: true });
    return writeDelta(source(keyed(["b"])), folder);
  };
  const cases = {
    "two creates": ["create", false, append(), coded("Conflict", /holds a table/)],
    "an append to a table made meanwhile": ["append", false, append(), ["b", "late", "later"]],
    "the same new column": ["append", true, append(number), ["a", "b", "late", "later"]],
    "a new column of another type": ["append", true, append(text), coded("Conflict", /column "v"/)],
    "a new column in another case": [
      "append",
      true,
      append(() => ({ V: { N: "1" } })),
      coded("Conflict", /"v"/),
    ],
    "an append after an overwrite": ["append", true, overwrite, ["b", "late", "later"]],
    "a new constraint": [
      "append",
      true,
      set({ "delta.constraints.c": "v > 1" }),
      coded("Unsupported", /constraints.c/),
    ],
    "an overwrite after an append": ["overwrite", true, append(), coded("Conflict", /Version 1 /)],
    "two overwrites": ["overwrite", true, overwrite, coded("Conflict", /Version 1 /)],
    "an overwrite of a table made anew": ["overwrite", true, remake, coded("Conflict", /Version 0 /)],
    "an overwrite after a compaction": ["overwrite", true, compact, ["late", "later"]],
    "an overwrite after appendOnly": [
      "overwrite",
      true,
      set({ "delta.appendOnly": "true" }),
      coded("Unsupported", /appendOnly/),
    ],
  };
  for (const [name, [mode, exists, meanwhile, expected]] of Object.entries(cases)) {
    await t.test(name, async () => {
      const folder = newFolder();
      if (exists) await writeDelta(source(keyed(["a"])), folder);
      const writing = around(folder, { mode }, () => meanwhile(folder), number);
      if (Array.isArray(expected)) await writing;
      else await assert.rejects(writing, expected);
      const keys = await readKeys(folder);
      if (Array.isArray(expected)) assert.deepEqual(keys, expected);
      else assert.ok(!keys.includes("late"));
    });
  }
});

test("of several creates at once, one wins and the others leave no file", async () => {
  const folder = newFolder();
  const outcomes = await Promise.allSettled(
    ["a", "b", "c"].map((key) => writeDelta(source(keyed([key])), folder)),
  );
  assert.deepEqual(outcomes.map(({ reason }) => reason?.code).sort(), ["Conflict", "Conflict", undefined]);
  assert.deepEqual([(await readKeys(folder)).length, partsIn(folder).length], [1, 1]);
});

test("a cursor stays with its version while the table changes", async () => {
  const [folder, items] = [newFolder(), numbered(30)];
  for (const at of [0, 10, 20])
    await writeDelta(source(items.slice(at, at + 10)), folder, { mode: "append" });
  const slices = await inSlices(
    (cursor) => readLake(folder, { cursor, stopAfter: { items: 7 } }),
    async (reader) => {
      const read = await collect(reader.items());
      await writeDelta(source(keyed(["new"])), folder, { mode: "overwrite" });
      return read;
    },
  );
  assert.deepEqual(ns(slices.flat()), range(30));
});

test("a path in the log cannot lead outside the table", async () => {
  const [folder, other] = [newFolder(), newFolder()];
  for (const place of [folder, other]) await writeDelta(source(keyed([place])), place);
  const [add] = actions(other, 0, "add");
  const beside = `${other.split("/").at(-1)}/${add.path}`;
  const paths = [`../${beside}`, `%2E%2E%2F${beside}`, join(other, add.path), `file://${other}/${add.path}`];
  for (const path of [...paths, `file://${folder}/../${beside}`, `s3://elsewhere/${add.path}`]) {
    writeFileSync(join(folder, "_delta_log", commitName(1)), JSON.stringify({ add: { ...add, path } }));
    await assert.rejects(readLake(folder).toArray(), coded("Unsupported", /outside the table/), path);
  }
});

test("bad options are refused before anything is written", async () => {
  const folder = newFolder();
  for (const options of [
    { mode: "merge" },
    { logStore: {} },
    { tablePath: "s3://a/b" },
    { partitionBy: ["a"] },
  ]) {
    await assert.rejects(
      writeDelta(source([]), folder, options),
      coded("InvalidInput", new RegExp(Object.keys(options))),
    );
  }
  assert.ok(!existsSync(folder));
});
