// What we write, as deltalake, pyarrow and DuckDB read it.
import assert from "node:assert/strict";
import { cpSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { after, before, describe, test } from "node:test";
import { writeDelta } from "segscan/lake";
import { lacks } from "../../../scripts/programs.mjs";
import { startMinio } from "../../support/minio.mjs";
import { startMock, table } from "../../support/mock.mjs";
import { installProject } from "../../support/packed.mjs";
import { range } from "../../support/reading.mjs";
import { N } from "../../support/typed.mjs";
import { startWorker } from "../../support/workerd.mjs";
import {
  actions,
  byKey,
  keyed,
  newFolder,
  readKeys,
  readTyped,
  source,
  startPeer,
  storageOf,
} from "./support.mjs";

const items = range(300).map((n) => ({
  pk: { S: `k${n}` },
  text: { S: ["", "é漢😀", 'a"\\\n'][n % 3] },
  wide: N(2n ** 63n - 1n - BigInt(n)),
  price: N(`-${n}.25`),
  exact: N(`0.${"1234567890".repeat(3)}${n}1`),
  huge: N(`${n + 1}${"0".repeat(30)}`),
  flag: { BOOL: n % 2 === 0 },
  bytes: { B: ["", "AP+A"][n % 2] },
  tags: { SS: [`a${n}`, "b"] },
  sizes: { NS: ["1", String(n + 2)] },
  lines: { L: range(n % 3).map((qty) => ({ M: { qty: N(qty), sku: { S: `s${n}` } } })) },
  address: { M: { city: { S: "Oslo" }, geo: { L: [N(`59.${n}1`), N(10)] } } },
  byUser: { M: { [`user-${n}`]: N(n) } },
  ...(n % 5 === 0 && { sometimes: { S: "here" } }),
  drifting: n === 7 ? { S: "n/a" } : N(n),
}));

/** Columns have no sets, and `_extra` has what they lack. */
function plain(value) {
  const [[type, inner]] = Object.entries(value);
  if (type === "SS" || type === "NS") return { L: inner.map((member) => ({ [type[0]]: member })) };
  if (type !== "M") return value;
  const { _extra, ...rest } = inner;
  const members = Object.entries({ ...rest, ...JSON.parse(_extra?.S ?? "{}") });
  return { M: Object.fromEntries(members.map(([name, member]) => [name, plain(member)])) };
}
const comparable = (rows) => byKey(rows.map((M) => plain({ M }).M));

describe("our tables in other readers", { skip: lacks.python() || lacks.conda() }, () => {
  let peer, minio;
  before(async () => {
    [peer, minio] = await Promise.all([startPeer(), startMinio()]);
  });
  after(() => Promise.all([peer.stop(), minio.stop()]));

  async function assertAllRead(url, storage = null) {
    const seen = await peer.run("result = read_by_all(url, storage)", { url, storage });
    for (const reader of ["deltalake", "pyarrow", "duckdb"]) {
      assert.deepEqual(comparable(seen[reader]), comparable(items), reader);
      assert.deepEqual(
        seen[reader].filter((row) => row._extra).map(({ pk }) => pk.S),
        ["k7"],
      );
    }
  }

  test("every value is equal, from Node to files and to MinIO", async () => {
    const [folder, url] = [newFolder(), `s3://${await minio.bucket()}/orders`];
    assert.deepEqual((await writeDelta(source(items), folder)).misfits, { drifting: 1 });
    await assertAllRead(folder);
    await writeDelta(source(items), url, { s3: minio.s3 });
    await assertAllRead(url, storageOf(minio));
    assert.deepEqual(await readTyped(url, { s3: minio.s3 }), byKey(items));
  });

  test("every value is equal, from workerd to R2 in slices of 50 requests", async (t) => {
    const { connection } = await startMock(t, table(items, 5));
    const worker = await startWorker(
      await installProject(),
      `import { scan } from "segscan";
      import { readLake, writeDelta } from "segscan/lake";
      export default {
        async fetch(request, { LAKE }) {
          const [connection, location] = [await request.json(), { bucket: LAKE, prefix: "orders" }];
          const reader = scan({ TableName: "Orders" }, { ...connection, stopAfter: { requests: 50 } });
          const receipt = await writeDelta(reader, location, { runId: "daily" });
          return Response.json({ ...receipt, read: receipt.done && (await readLake(location).checksum()) });
        },
      };`,
      { r2Buckets: ["LAKE"] },
    );
    t.after(worker.stop);
    const receipts = [];
    while (!receipts.at(-1)?.done) {
      const response = await worker.post("/", connection);
      assert.ok(response.ok && receipts.length < 20, worker.logged.join(""));
      receipts.push(await response.json());
    }
    assert.ok(receipts.length > 1);
    assert.deepEqual(receipts.at(-1).read, await source(items).checksum());

    const [r2, folder, bucket] = [
      await worker.miniflare.getR2Bucket("LAKE"),
      newFolder(),
      await minio.bucket(),
    ];
    for (const { key } of (await r2.list()).objects) {
      const body = Buffer.from(await (await r2.get(key)).arrayBuffer());
      mkdirSync(dirname(join(folder, key)), { recursive: true });
      writeFileSync(join(folder, key), body);
      await minio.call(`${bucket}/${key}`, { method: "PUT", body });
    }
    await assertAllRead(join(folder, "orders"));
    await assertAllRead(`s3://${bucket}/orders`, storageOf(minio));
  });

  test("statistics hide no row from a filter", async () => {
    const folder = newFolder();
    const values = {
      text: ["a".repeat(200), `${"z".repeat(31)}\u{10ffff}${"😀".repeat(40)}`, "\uffff", "😀", ""].map(
        (S) => ({ S }),
      ),
      whole: [-(2n ** 63n), 2n ** 63n - 1n, 2n ** 53n + 1n, 0, 7].map(N),
      exact: ["0.10000000000000000001", "-123456789012345678.00000000000000000001", "0.3", "5", "-0.5"].map(
        N,
      ),
      price: ["0.07", "19.99", "-1234567.89", "0.29", "1000"].map(N),
      double: ["0.1", "-2.5", "1e-30", "0", "0.30000000000000004"].map(N),
    };
    const columns = {
      pk: "string",
      text: "string",
      whole: "int64",
      exact: "decimal(38,20)",
      price: "decimal(12,2)",
      double: "double",
      nested: { struct: { n: "int64" } },
    };
    for (const n of range(5)) {
      const own = Object.fromEntries(Object.entries(values).map(([name, list]) => [name, list[n]]));
      const rows = [{ pk: { S: `k${n}` }, ...own, nested: { M: { n: N(n) } } }, { pk: { S: `nulls${n}` } }];
      await writeDelta(source(rows), folder, { mode: "append", columns });
    }
    const { numRecords, minValues, maxValues, nullCount } = JSON.parse(actions(folder, 4, "add")[0].stats);
    assert.deepEqual(
      [
        numRecords,
        minValues.pk,
        maxValues.pk,
        minValues.whole,
        maxValues.nested,
        nullCount.pk,
        nullCount.nested,
      ],
      [2, "k4", "nulls4", 7, { n: 4 }, 0, { n: 1 }],
    );
    const found = await peer.run(
      `
      import pyarrow.compute as pc
      from deltalake import QueryBuilder
      table = DeltaTable(folder)
      dataset, sql, result = table.to_pyarrow_dataset(), QueryBuilder().register("t", table), []
      for name in names:
          column = dataset.to_table()[name]
          for value in column.drop_null():
              result.append(dataset.to_table(filter=pc.field(name) == value).num_rows)
              kind = {"text": "text", "whole": "bigint", "double": "double"}.get(name) or str(column.type).replace("128", "")
              result.append(pa.table(sql.execute(f"select pk from t where \\"{name}\\" = cast('{value}' as {kind})").read_all()).num_rows)
          result.append(dataset.to_table(filter=pc.field(name).is_null()).num_rows - 4)`,
      { folder, names: Object.keys(values) },
    );
    assert.deepEqual(found, Array(55).fill(1));
  });

  test("our checkpoints stand in for the commits before them", async () => {
    const [folder, keys] = [newFolder(), range(23).map((n) => `k${n}`)];
    for (const key of keys)
      await writeDelta(source(keyed([key])), folder, { mode: key === "k3" ? "overwrite" : "append" });
    const log = join(folder, "_delta_log");
    for (const name of readdirSync(log).filter((name) => Number.parseInt(name, 10) < 20))
      rmSync(join(log, name));
    const seen = await peer.run(
      `
      from deltalake import write_deltalake
      write_deltalake(folder, pa.table({"pk": ["theirs"]}), mode="append", schema_mode="merge")
      table = DeltaTable(folder)
      stats = pa.table(table.get_add_actions(flatten=True))["min.pk"]
      result = [sorted(table.to_pyarrow_table()["pk"].to_pylist()), sorted(stats.to_pylist())]
      result.append(len(table.vacuum(retention_hours=0, enforce_retention_duration=False)))`,
      { folder },
    );
    const expected = [...keys.slice(3), "theirs"].sort();
    assert.deepEqual(seen, [expected, expected, 3]);
    assert.deepEqual(await readKeys(folder), expected);
  });

  test("an empty table, and names that Delta forbids or confuses", async () => {
    const [empty, odd] = [newFolder(), newFolder()];
    await writeDelta(source([]), empty);
    const named = keyed(["a"], () => ({ "a b": N(1), a_b: N(2), A_B: N(3), _extra: N(4), "x.y": N(5) }));
    await writeDelta(source(named), odd);
    const code = "result = [rows(DeltaTable(folder).to_pyarrow_table()) for folder in folders]";
    const [none, [row]] = await peer.run(code, { folders: [empty, odd] });
    assert.deepEqual(
      [
        none,
        Object.values(row)
          .flatMap((value) => value.N ?? [])
          .sort(),
      ],
      [[], ["1", "2", "3", "4", "5"]],
    );
    assert.deepEqual(await readTyped(odd), named);
  });
});

test("a table of the first format is read and appended to", async () => {
  const folder = newFolder();
  cpSync(join(import.meta.dirname, "fixtures", "v1"), folder, { recursive: true });
  const more = (pk) => ({ "a b": { SS: [pk] }, n: pk === "b" ? { S: "n/a" } : N(1) });
  await writeDelta(source(keyed(["c"], more)), folder, { mode: "append" });
  assert.deepEqual(await readTyped(folder), keyed(["a", "b", "c"], more));
});
