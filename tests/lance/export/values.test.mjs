// What we write, as pylance reads it, and the other way round.
import assert from "node:assert/strict";
import { cpSync, readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "node:test";
import { openLance, readLake, writeLance } from "segscan/lake";
import { lacks } from "../../../scripts/programs.mjs";
import { numbered } from "../../support/mock.mjs";
import { randomItem, seeded } from "../../support/random.mjs";
import { coded, collect, inSlices, ns, range } from "../../support/reading.mjs";
import { N } from "../../support/typed.mjs";
import { append, byKey, filesIn, keyed, newFolder, readTyped, source, usePylance } from "./support.mjs";

const NULL = { NULL: true };

/** A column's `type`, `value()` for a typed value that fits it, and `shown(value)` for what pylance makes of one. */
function randomColumn(random, depth) {
  const { below, pick, some } = random;
  const plain = (type, value) => ({ type, value, shown: (value) => value ?? NULL });
  const string = plain("string", () => ({ S: some(3, () => pick(["a", "é", "😀", '"', "\n"])).join("") }));
  const leaves = [
    string,
    plain("boolean", () => ({ BOOL: below(2) === 0 })),
    plain("binary", () => ({ B: Buffer.from(some(5, () => below(256))).toString("base64") })),
    plain("int32", () => N(below(2 ** 32) - 2 ** 31)),
    plain("int64", () => N(pick([-(2n ** 63n), 2n ** 63n - 1n, below(9)]))),
    plain("double", () => N(below(1e6) / 64)),
    plain("decimal(38,10)", () => N(`${pick(["-", ""])}${"9".repeat(1 + below(28))}.${below(1e9)}1`)),
  ];
  if (depth === 0 || below(4) === 0) return pick(leaves);
  const inner = range(1 + below(3)).map(() => randomColumn(random, depth - 1));
  const [first] = inner;
  const [gaps, longest] = [pick([0, 3, 10]), pick([0, 2, 4, 4])];
  const orNull = () => (below(10) < gaps ? NULL : first.value());
  const shownInside = (value) => first.shown(value.NULL ? undefined : value);
  const struct = (members) => ({
    M: Object.fromEntries(members.filter(([, value]) => value && !value.NULL)),
  });
  const list = (type, value, members) => ({
    type,
    value,
    shown: (value) => (value ? { L: members(value) } : NULL),
  });
  const entry = ([key, value]) => struct(Object.entries({ key: { S: key }, value: shownInside(value) }));
  return pick([
    list(
      { list: first.type },
      () => ({ L: some(longest, orNull) }),
      ({ L }) => L.map(shownInside),
    ),
    list(
      { set: "string" },
      () => ({ SS: [...new Set([string.value().S, string.value().S])] }),
      ({ SS }) => SS.map((S) => ({ S })),
    ),
    list(
      { map: first.type },
      () => ({ M: Object.fromEntries(some(longest, () => [`u${below(99)}`, orNull()])) }),
      ({ M }) => Object.entries(M).map(entry),
    ),
    {
      type: { struct: Object.fromEntries(inner.map(({ type }, n) => [`f${n}`, type])) },
      value: () => struct(inner.map(({ value }, n) => [`f${n}`, below(10) >= gaps && value()])),
      shown: (value) => struct(inner.map(({ shown }, n) => [`f${n}`, shown(value?.M[`f${n}`])])),
    },
  ]);
}

describe("with pylance", { skip: lacks.python() }, () => {
  const py = usePylance();

  test("random nested columns are read by it, also after its compaction, and restored by us", async () => {
    for (const seed of range(12)) {
      const [random, folder] = [seeded(seed), newFolder()];
      const made = range(6).map((n) => [`c${n}`, randomColumn(random, 4), random.pick([0, 0, 4, 10])]);
      const columns = {
        pk: "string",
        pad: "string",
        ...Object.fromEntries(made.map(([name, { type }]) => [name, type])),
      };
      const values = () =>
        made.flatMap(([name, { value }, gaps]) => (random.below(10) < gaps ? [] : [[name, value()]]));
      // The padding takes a file past one page.
      const pad = { S: "x".repeat(seed % 4 === 0 ? 60_000 : 0) };
      const items = keyed(
        range(200).map((n) => `k${1000 + n}`),
        () => ({ pad, ...Object.fromEntries(values()) }),
      );
      await writeLance(source(items, {}, 10), folder, { columns, ...(seed % 4 === 1 && { fileBytes: 1 }) });

      const shown = (item) => made.map(([name, { shown }]) => [name, shown(item[name])]);
      const expected = items.map((item) =>
        Object.fromEntries(shown(item).filter(([, value]) => !value.NULL)),
      );
      const picks = range(20).map(() => random.below(200));
      const seen = await py(
        `
        keys(folder)
        dataset = lance.dataset(folder)
        result = [rows(dataset.to_table(names, batch_size=33)), rows(dataset.take(picks, names))]
        dataset.optimize.compact_files()`,
        { folder, picks, names: made.map(([name]) => name) },
      );
      assert.deepEqual(seen, [expected, picks.map((row) => expected[row])], `seed ${seed}`);
      for (const version of [1, undefined])
        assert.deepEqual(await readTyped(folder, { version }), items, `seed ${seed}`);
    }
  });

  test("schemaless items come back as they went in, across appends", async () => {
    for (const seed of range(4)) {
      const [random, folder] = [seeded(seed), newFolder()];
      const items = range(120).map((n) => ({ ...randomItem(random), pk: { S: `k${n}` } }));
      for (const at of [0, 40, 80])
        await writeLance(source(items.slice(at, at + 40)), folder, { mode: "append" });
      assert.deepEqual(await readLake(folder).checksum(), await source(items).checksum(), `seed ${seed}`);
      assert.equal((await py("result = keys(folder)", { folder })).length, 120);
    }
  });

  test("an empty dataset, and names that Lance forbids", async () => {
    const [empty, odd] = [newFolder(), newFolder()];
    const { items, files, version } = await writeLance(source([]), empty);
    assert.deepEqual([items, files, version, await readLake(empty).count()], [0, 0, 1, 0]);
    assert.equal(await py("result = lance.dataset(empty).to_table().num_rows", { empty }), 0);
    await append(empty, ["a"]);
    const named = keyed(["a"], () => ({
      "x.y": N(1),
      x_y: N(2),
      _rowid: N(3),
      _extra: N(4),
      "`": N(5),
      "": N(6),
    }));
    await writeLance(source(named), odd);
    const [keys, [row]] = await py("result = [keys(empty), rows(lance.dataset(odd).to_table())]", {
      empty,
      odd,
    });
    assert.deepEqual(
      [
        keys,
        Object.values(row)
          .flatMap((value) => value.N ?? [])
          .sort()
          .join(""),
      ],
      [["a"], "123456"],
    );
    assert.deepEqual(await readTyped(odd), named);
  });

  test("it searches our vectors, and its index outlasts our append", async () => {
    const [random, folder] = [seeded(1), newFolder()];
    const vectors = range(601).map(() => range(8).map(() => random.below(1e9) / 1e9));
    const items = numbered(601, (n) => ({ v: { L: vectors[n].map(N) } }));
    const odd = keyed(["none", "short"], (key) => key === "short" && { v: { L: [N(0.1)] } });
    const receipt = await writeLance(source([...odd, ...items.slice(0, 600)]), folder, { vectors: ["v"] });
    assert.deepEqual(receipt.misfits, { v: 1 });
    const nearest = (n) =>
      py(
        `
        dataset = lance.dataset(folder)
        found = dataset.to_table(nearest={"column": "v", "q": query, "k": 1})["pk"].to_pylist()
        result = [found, [dataset.stats.index_stats(index.name)["num_unindexed_rows"] for index in dataset.describe_indices()]]`,
        { folder, query: vectors[n] },
      );
    assert.deepEqual(await nearest(7), [["k7"], []]);
    await py(`lance.dataset(folder).create_index("v", "IVF_FLAT", num_partitions=2)`, { folder });
    await writeLance(source(items.slice(600)), folder, { mode: "append" });
    assert.deepEqual(
      [await nearest(8), await nearest(600)],
      [
        [["k8"], [1]],
        [["k600"], [1]],
      ],
    );

    const read = await readLake(folder).toArray();
    assert.deepEqual(read.slice(0, 2), [{ pk: "none" }, { pk: "short", v: [0.1] }]);
    const rounded = (lists) => lists.map((list) => Float32Array.from(list));
    assert.deepEqual(rounded(read.slice(2).map(({ v }) => v)), rounded(vectors));
    assert.deepEqual(await (await openLance(folder)).take([9], { columns: ["v"] }), [
      { v: rounded(vectors)[7] },
    ]);

    await writeLance(source(items), folder, { mode: "overwrite" });
    assert.deepEqual(await readTyped(folder), byKey(items), "nothing is rounded by default");
    assert.deepEqual(await py("result = lance.dataset(folder).describe_indices()", { folder }), []);
  });

  test("it appends to ours, with a schema of its own making", async () => {
    const folder = newFolder();
    const more = () => ({ tags: { SS: ["x"] }, at: { M: { city: { S: "Oslo" } } }, v: { L: [N(1), N(2)] } });
    await append(folder, ["a"], more, { vectors: { v: 2 } });
    const code = `
      v = pa.array([[1, 2]], pa.list_(pa.float32(), 2))
      lance.write_dataset(pa.table({"pk": ["b"], "tags": [["x"]], "at": [{"city": "Oslo"}], "v": v}), folder, mode="append")`;
    await py(code, { folder });
    await append(folder, ["c"], more);
    assert.deepEqual(await readTyped(folder), keyed(["a", "b", "c"], more));
  });

  test("each of its types is read as an item's, in each file version, and written back", async () => {
    const S = (S) => ({ S });
    const cases = {
      int8: ["pa.int8()", "-128", N(-128)],
      uint16: ["pa.uint16()", "65535", N(65535)],
      int32: ["pa.int32()", "-5", N(-5)],
      uint64: ["pa.uint64()", "2**64 - 1", N(2n ** 64n - 1n)],
      float: ["pa.float32()", "0.1", N(0.1)],
      decimal: ["pa.decimal128(9, 2)", "decimal.Decimal('-1.25')", N(-1.25)],
      large: ["pa.large_list(pa.large_string())", "['é', None]", { L: [S("é"), NULL] }],
      fixed: ["pa.binary(2)", "b'ab'", { B: "YWI=" }],
      date: ["pa.date32()", "-1", S("1969-12-31")],
      zoned: ["pa.timestamp('s', '+01:00')", "86400", S("1970-01-02T00:00:00.000Z")],
      vector: ["pa.list_(pa.float32(), 2)", "[1.5, 2]", { L: [N(1.5), N(2)] }],
      Vector: [
        "pa.list_(pa.struct({'x': pa.bool_()}))",
        "[{'x': True}]",
        { L: [{ M: { x: { BOOL: true } } }] },
      ],
    };
    const readOnly = {
      time: ["pa.time32('s')", "61", S("00:01:01.000")],
      half: ["pa.float16()", "1.5", N(1.5)],
      day: ["pa.date64()", "86400000", S("1970-01-02")],
      pair: ["pa.list_(pa.int16(), 2)", "[-1, None]", { L: [N(-1), NULL] }],
      word: ["pa.dictionary(pa.int32(), pa.string())", "'w'", S("w")],
    };
    const make = async (cases, version) => {
      const folder = newFolder();
      const columns = Object.entries(cases).map(
        ([name, [type, value]]) => `"${name}": pa.array([${value}, None], ${type})`,
      );
      await py(`write({"pk": ["a", "b"], ${columns}}, folder, data_storage_version=version)`, {
        folder,
        version,
      });
      const values = Object.fromEntries(Object.entries(cases).map(([name, [, , typed]]) => [name, typed]));
      const items = keyed(["a", "b"], (key) => key === "a" && values);
      assert.deepEqual(await readTyped(folder), items, version);
      return [folder, items];
    };
    for (const version of ["2.0", "2.1", "2.2"]) await make({ ...cases, ...readOnly }, version);

    const [folder, items] = await make(cases, "2.0");
    assert.deepEqual((await writeLance(source(items), folder, { mode: "append" })).misfits, {});
    const code =
      "keys(folder); table = lance.dataset(folder).to_table(); result = [rows(table[:2]), rows(table[2:])]";
    const [theirs, ours] = await py(code, { folder });
    assert.deepEqual(ours, theirs);
  });

  test("values that no item can hold are refused by column", async () => {
    for (const array of ["[float('nan')]", "pa.array([1], pa.decimal256(50, 0))"]) {
      const folder = newFolder();
      await py(`write({"odd": ${array}}, folder)`, { folder });
      await assert.rejects(readLake(folder).toArray(), coded("Unsupported", /"odd"/));
    }
  });
});

test("NULL, absence, and empty text, lists and objects stay apart", async () => {
  const inner = [
    NULL,
    { M: {} },
    { M: { k: NULL } },
    { M: { k: { S: "" } } },
    { L: [] },
    { M: { k: { S: "v" } } },
  ];
  const items = numbered(
    7,
    (n) => inner[n] && { top: inner[n], deep: { L: [inner[n], inner[5]] }, in: { M: { it: inner[n] } } },
  );
  const folder = newFolder();
  await writeLance(source(items), folder);
  assert.deepEqual(await readTyped(folder), items);
});

test("a cursor stays with its version, and is refused by a dataset in that one's place", async () => {
  const [folder, items] = [newFolder(), numbered(30)];
  await writeLance(source(items), folder, { fileBytes: 1 });
  let first;
  const slices = await inSlices(
    (cursor) => {
      first ??= cursor;
      return readLake(folder, { cursor, stopAfter: { items: 7 } });
    },
    async (reader) => {
      const read = await collect(reader.items());
      await writeLance(source(keyed(["new"])), folder, { mode: "overwrite" });
      return read;
    },
  );
  assert.deepEqual(ns(slices.flat()), range(30));
  await assert.rejects(readLake(folder, { version: 99 }).count(), coded("NotFound", /version 99/));
  rmSync(folder, { recursive: true });
  await writeLance(source(items), folder);
  await assert.rejects(readLake(folder, { cursor: first }).count(), coded("InvalidCursor"));
});

test("a request budget reads a dataset in slices, and a data file is read by itself", async () => {
  const [folder, items] = [newFolder(), numbered(60)];
  assert.equal((await writeLance(source(items, {}, 5), folder, { fileBytes: 1 })).files, 12);
  const slices = await inSlices(
    (cursor) => readLake(folder, { cursor, stopAfter: { requests: 20 } }),
    (reader) => collect(reader.items()),
  );
  assert.ok(slices.length > 1);
  assert.deepEqual(ns(slices.flat()), range(60));
  assert.deepEqual(await readTyped(join(folder, "data", filesIn(folder).sort()[0])), items.slice(0, 5));
});

test("a dataset of the first format is read and appended to", async () => {
  const folder = newFolder();
  cpSync(join(import.meta.dirname, "fixtures", "v1"), folder, { recursive: true });
  const more = (pk) => ({ "a.b": { SS: [pk] }, by: { M: { 7: N(1) } }, n: pk === "b" ? { S: "n/a" } : N(1) });
  const [run] = filesIn(folder)[0].split("-");
  await append(folder, ["c"], more);
  assert.deepEqual(await readTyped(folder), keyed(["a", "b", "c"], more));
  const [newest] = filesIn(folder, "_versions").sort();
  assert.match(
    readFileSync(join(folder, "_versions", newest), "latin1"),
    RegExp(`"${run}",1\\],\\["\\w{32}",2`),
  );
});

test("bad options are refused", async () => {
  const refusals = [
    { vectors: "v" },
    { vectors: [1] },
    { vectors: { v: 0 } },
    { fileBytes: 0 },
    { compression: "none" },
  ];
  for (const options of refusals) {
    await assert.rejects(
      append(newFolder(), [], undefined, options),
      coded("InvalidInput", RegExp(Object.keys(options))),
    );
  }
  await assert.rejects(
    append(newFolder(), ["a"], undefined, { vectors: ["v"] }),
    coded("InvalidInput", /"v"/),
  );
});
