// Which columns items get, and that nothing is lost whichever they get.
import assert from "node:assert/strict";
import { test } from "node:test";
import { fileURLToPath } from "node:url";
import { readLake, writeParquet } from "segscan/lake";
import { randomItem, seeded } from "../../support/random.mjs";
import { coded, range } from "../../support/reading.mjs";
import { B, L, M, N, NULL, S } from "../../support/typed.mjs";
import { checkWithOthers, judge, newPath, order, roundTrip, skip, source, typedItems } from "./support.mjs";

test("each kind of attribute gets its type, and others read every value from it", { skip }, async () => {
  const items = range(600).map(order);
  const { path, misfits } = await roundTrip(items, { rowGroupBytes: 20_000 });
  const { types, groups, extras } = await checkWithOthers(path, items);
  assert.deepEqual(types, {
    count: "int64",
    digest: "binary",
    id: "decimal128(38, 0)",
    lines: "list<element: struct<notes: list<element: string>, qty: int64>>",
    note: "string",
    paid: "bool",
    pk: "string",
    price: "decimal128(18, 4)",
    ratio: "double",
    seen: "map<string, int64 ('seen')>",
    "ship to": "struct<city: string, floor: int64, zip: string>",
    sizes: "list<element: int64>",
    tags: "list<element: string>",
    _extra: "string",
  });
  assert.deepEqual([misfits, extras], [{}, 0]);
  assert.ok(groups > 1);
});

test("empty, false, zero, NULL and absent stay apart, at every level", async () => {
  const values = [
    S(""),
    B(""),
    NULL,
    { BOOL: false },
    N(0),
    L([]),
    M({}),
    { SS: [""] },
    L([S("")]),
    L([NULL]),
  ];
  for (const usual of values) {
    const wrapped = (v) => ({ v, inner: M({ v }), list: L([v]), deep: L([M({ v })]) });
    const absent = { inner: M({}), list: L([]), deep: L([M({})]) };
    await roundTrip([...[usual, usual, ...values].map(wrapped), absent, {}]);
  }
});

test("a NULL shows as null and is no misfit", async () => {
  const { misfits } = await roundTrip([{ v: N(1) }, { v: NULL }, {}]);
  assert.deepEqual(misfits, {});
});

test("a number's spelling changes neither its column nor its text", { skip }, async () => {
  const path = newPath();
  await writeParquet(source([{ t: N("17e11"), n: N("42.") }]), path);
  const { types } = await checkWithOthers(path, [{ t: N("1700000000000"), n: N(42) }]);
  assert.deepEqual(types, { n: "int64", t: "int64", _extra: "string" });
});

test("values and attributes that come after the sample are kept and counted", { skip }, async () => {
  const late = [N(1.5), S("n/a"), M({}), M({ k: NULL })].map((v) => ({ v, late: v }));
  const items = [...range(10_000).map(() => ({ v: N(1), pad: S("x".repeat(1000)) })), ...late];
  const { path, misfits, otherMisfits } = await roundTrip(items);
  assert.deepEqual([misfits, otherMisfits], [{ v: 4, late: 4 }, 0]);
  const { types, extras } = await checkWithOthers(path, items);
  assert.deepEqual([types, extras], [{ pad: "string", v: "int64", _extra: "string" }, 4]);
});

test("a nested misfit leaves the rest of its attribute in the column", { skip }, async () => {
  const items = [N(1), N(2), S("three")].map((zip) => ({ to: M({ city: S("Oslo"), zip }) }));
  const { path, misfits } = await roundTrip(items);
  assert.deepEqual(misfits, { to: 1 });
  const rows = await judge("query", path, 'select "to".city, "to".zip from read_parquet(?)');
  assert.deepEqual(rows.at(-1), ["Oslo", null]);
});

test("thousands of names make few columns and a short receipt", { skip }, async () => {
  const items = range(3000).map((n) => ({ pk: S(n), [`day${n}`]: N(n) }));
  const { path, misfits, otherMisfits } = await roundTrip(items);
  assert.deepEqual([Object.keys(misfits).length, otherMisfits], [100, 2900]);
  assert.deepEqual(Object.keys((await checkWithOthers(path, items)).types), ["pk", "_extra"]);
  const dense = range(2).map(() => Object.fromEntries(range(3000).map((n) => [`a${n}`, N(n)])));
  const { types } = await checkWithOthers((await roundTrip(dense)).path, dense);
  assert.equal(Object.keys(types).length, 501);
});

test("names that collide are renamed, whatever their order", { skip }, async () => {
  const names = ["Name", "name", "NAME", "_extra", "", "a\n"];
  const columnsOf = async (names) => {
    const flat = Object.fromEntries(names.map((name) => [name, S(name)]));
    const items = [{ ...flat, inner: M(flat) }];
    const { path, misfits } = await roundTrip(items);
    assert.deepEqual(misfits, {});
    return Object.keys((await checkWithOthers(path, items)).types);
  };
  const columns = await columnsOf(names);
  assert.equal(new Set(columns.map((name) => name.toLowerCase())).size, names.length + 2);
  assert.ok(columns.includes("name"));
  assert.deepEqual(await columnsOf(names.toReversed()), columns);
});

test("given columns take what fits them, and nothing is rounded", async () => {
  const cases = {
    int32: [
      [N(2 ** 31 - 1), N(-(2 ** 31))],
      [N(2 ** 31), N(0.5)],
    ],
    int64: [[N(-(2n ** 63n))], [N(2n ** 63n), N(10n ** 60n)]],
    float: [[N(0.1)], [N(0.123456789), N(2 ** 24 + 1)]],
    double: [[N(0.1 + 0.2)], [N("0.10000000000000001"), N(2n ** 53n + 1n)]],
    "decimal(4,2)": [
      [N(-99.99), N(0.05)],
      [N(100), N(0.001)],
    ],
    "decimal(38,38)": [[N(`-0.${"9".repeat(38)}`), N(0)], [N(1)]],
    date: [[S("1969-12-31")], [S("2027-02-30"), S("2027-1-2"), N(1)]],
    timestamp: [[S("1969-01-02T03:04:05.678Z")], [S("2027-01-02T03:04:05+01:00"), S("now")]],
    string: [[S("😀")], [S("\ud83d"), B("")]],
  };
  for (const [type, [fits, others]] of Object.entries(cases)) {
    const { misfits } = await roundTrip(
      [...fits, ...others].map((v) => ({ v })),
      { columns: { v: type } },
    );
    assert.deepEqual(misfits, { v: others.length }, type);
  }
});

test("only given columns are made, unless the rest is inferred", async () => {
  const items = [{ a: M({ z: { NS: ["1"] }, y: L([M({ k: S("") })]) }), b: N(1) }];
  const columns = { a: { struct: { z: { set: "int32" }, y: { list: { map: "string" } } } } };
  assert.deepEqual((await roundTrip(items, { columns })).misfits, { b: 1 });
  assert.deepEqual((await roundTrip(items, { columns, inferColumns: true })).misfits, {});
});

test("a type that does not exist is refused", async () => {
  const endless = {};
  endless.list = endless;
  for (const v of ["int", "decimal(39,0)", { set: "boolean" }, { struct: {} }, { list: 1n }, null, endless]) {
    await assert.rejects(
      writeParquet(source([]), newPath(), { columns: { v } }),
      coded("InvalidInput", /column/),
    );
  }
});

test("an empty table gives a valid, empty file", { skip }, async () => {
  const { path } = await roundTrip([], { columns: { pk: "string" } });
  assert.deepEqual((await checkWithOthers(path, [])).types, { pk: "string", _extra: "string" });
  await checkWithOthers((await roundTrip([])).path, []);
});

/** Items that mostly share a shape, with some values left out and some swapped for any other. */
function family(random) {
  const stray = () => Object.values(randomItem(random, 2))[0] ?? NULL;
  const varyAll = (map) =>
    Object.fromEntries(
      Object.entries(map).flatMap(([name, value]) => (random.below(8) ? [[name, vary(value)]] : [])),
    );
  const vary = (value) => {
    if (random.below(12) === 0) return stray();
    if (value.L?.length) return L(random.some(3, () => vary(value.L[0])));
    return value.M ? M(varyAll(value.M)) : value;
  };
  const model = { ...randomItem(random, 4), ...randomItem(random, 4) };
  return random.some(80, () => varyAll(model));
}

test("random items come back exactly", async () => {
  for (const seed of range(100))
    await roundTrip(family(seeded(seed)), { compression: seed % 2 ? "none" : "snappy" });
});

test("others read random items", { skip }, async () => {
  const items = range(30).flatMap((seed) => family(seeded(seed)).map((item) => ({ [`f${seed}`]: M(item) })));
  await checkWithOthers((await roundTrip(items)).path, items);
});

test("a file of the first format version is read", async () => {
  const path = fileURLToPath(new URL("fixtures/version-1.parquet", import.meta.url));
  assert.deepEqual(await typedItems(readLake(path)), [
    { name: S("a"), Name: S("b"), tags: { SS: ["x"] }, to: M({ zip: NULL }), n: N(1) },
    { name: NULL, n: S("many") },
  ]);
});
