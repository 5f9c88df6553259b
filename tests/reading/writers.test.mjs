// Files as a writer's source, and incremental exports.
import assert from "node:assert/strict";
import { test } from "node:test";
import { gzipSync } from "node:zlib";
import { readBackup } from "segscan/backup";
import { scratch } from "../support/packed.mjs";
import { allOutputs, coded, collect, inSlices, rejection } from "../support/reading.mjs";
import { meddling, randomItems, startDatabase } from "../table/support.mjs";
import { exportOf, fileOf, gzipped, HOME, onDisk, onWeb, things, typedLines } from "./support.mjs";

const database = await startDatabase();

const Metadata = { WriteTimestampMicros: { N: "1680109764000123" } };
const key = (n) => ({ pk: { S: `k${n}` } });
const [before0, before1, before2] = things(0, 3);
const after1 = { ...key(1), n: { N: "100" }, Keys: { SS: ["x"] } };
const changes = {
  DYNAMODB_JSON: [
    { Metadata, Keys: key(0), OldImage: before0 },
    {
      Metadata: { WriteTimestampMicros: "1680109764000123" },
      Keys: key(1),
      OldImage: before1,
      NewImage: after1,
    },
    { Metadata, Keys: key(7), NewImage: key(7) },
  ].map((change) => JSON.stringify(change)),
  ION: [
    'Keys:{pk:"k0"},OldImage:{pk:"k0",n:0.}',
    'Keys:{pk:"k1"},OldImage:{pk:"k1",n:1.},NewImage:{pk:"k1",n:1d2,Keys:$dynamodb_SS::["x"]}',
    'Keys:{pk:"k7"},NewImage:{pk:"k7"}',
  ].map((rest) => `$ion_1_0 {Record:{Metadata:{WriteTimestampMicros:1680109764000123.},${rest}}}`),
};

const incremental = (lines, outputFormat = "DYNAMODB_JSON") =>
  exportOf([gzipped(lines)], { summary: { exportType: "INCREMENTAL_EXPORT", outputFormat } });

for (const [format, lines] of Object.entries(changes)) {
  test(`changes() reads an incremental export in ${format}, also in slices`, async () => {
    const when = { time: new Date("2023-03-29T17:09:24Z"), timeMicros: 1680109764000123 };
    const expected = [
      { keys: { pk: "k0" }, item: null, oldItem: { pk: "k0", n: 0 }, ...when },
      {
        keys: { pk: "k1" },
        item: { pk: "k1", n: 100, Keys: new Set("x") },
        oldItem: { pk: "k1", n: 1 },
        ...when,
      },
      { keys: { pk: "k7" }, item: { pk: "k7" }, ...when },
    ];
    assert.deepEqual(await collect(readBackup(onDisk(incremental(lines, format))).changes()), expected);
    const prefix = onDisk(incremental(lines, format), "nightly");
    const open = (cursor) => readBackup(prefix, { cursor, stopAfter: { items: 2 } });
    assert.deepEqual((await inSlices(open, (reader) => collect(reader.changes()))).flat(), expected);
  });

  test(`writeTable applies an incremental export in ${format}`, async () => {
    const table = await database.table([before0, before1, before2]);
    const receipt = await database.write(readBackup(onDisk(incremental(lines, format))), table, {
      allowNonEmpty: true,
    });
    assert.deepEqual([receipt.done, receipt.items, receipt.deleted], [true, 3, 1]);
    await database.assertHolds(table, [after1, before2, key(7)]);
  });
}

test("nothing else reads an incremental export, not even an empty one, and changes() reads nothing else", async () => {
  for (const lines of [changes.DYNAMODB_JSON, []]) {
    const location = onDisk(incremental(lines));
    const outputs = [...Object.values(allOutputs), (reader) => collect(reader.entries({ keys: ["pk"] }))];
    for (const output of outputs)
      await assert.rejects(output(readBackup(location)), coded("InvalidInput", /only changes\(\)/));
  }
  await assert.rejects(
    collect(readBackup(onDisk(exportOf([]))).changes()),
    coded("InvalidInput", /only an incremental/),
  );
});

test("a change without keys or a time is a bad line, and never a delete", async () => {
  for (const change of [
    { Metadata },
    { Keys: key(0) },
    { Metadata: {}, Keys: key(0) },
    { Metadata, Keys: 1 },
  ]) {
    const location = onDisk(incremental([JSON.stringify(change)]));
    await assert.rejects(collect(readBackup(location).changes()), coded("Corrupt", /at line 1/));
  }
});

test("an export is restored in slices under a request budget, which its manifests are read once for", async (t) => {
  const items = randomItems(4, 300);
  const site = await onWeb(t, exportOf([items.slice(0, 120), items.slice(120)]));
  const [table, fetch, progress] = [await database.table(), meddling(), scratch()];
  let slices = 0;
  for (let done = false; !done; slices++) {
    let sent = -fetch.calls.length;
    const counted = (...call) => {
      sent++;
      return globalThis.fetch(...call);
    };
    const reader = readBackup(site.url, { fetch: counted, stopAfter: { requests: 30, items: 70 } });
    ({ done } = await database.write(reader, table, { fetch, runId: "a", progress }));
    assert.ok(sent + fetch.calls.length <= 30);
  }
  assert.ok(slices >= 5);
  assert.equal(site.requests.filter(({ key }) => key.endsWith("manifest-files.json")).length, slices);
  await database.assertHolds(table, items);
  const other = readBackup(onDisk(exportOf([items])));
  await assert.rejects(database.write(other, table, { runId: "a", progress }), coded("Conflict"));
});

test("a restore is given nothing of a damaged file, however large", async () => {
  const items = things(0, 1500, 1000);
  const replaced = {
    ...exportOf([items]),
    [`${HOME}/data/part0.json.gz`]: gzipSync(typedLines(things(1, 1501, 1000))),
  };
  const locations = [
    onDisk(replaced),
    fileOf(`${typedLines(items)}{"Item":`),
    fileOf(gzipSync(typedLines(items)).subarray(0, -1)),
  ];
  const table = await database.table();
  for (const location of locations) {
    for (const maxBufferBytes of [200_000, undefined]) {
      await assert.rejects(
        database.write(readBackup(location, { maxBufferBytes }), table),
        coded("Corrupt", /part0|items\.json/),
      );
    }
  }
  await database.assertHolds(table, []);
  await database.write(readBackup(fileOf(typedLines(items)), { maxBufferBytes: 200_000 }).start(), table);
  await database.assertHolds(table, items);
});

test("a projected export is not restored unasked", async () => {
  const summary = { filterSpecification: { projectionExpression: "pk" } };
  const reader = readBackup(onDisk(exportOf([[key(0)]], { summary })));
  await assert.rejects(database.write(reader, await database.table()), coded("InvalidInput", /allowAltered/));
});

test("a damaged change is named by its line and its fault", async () => {
  const whole = JSON.stringify({ Metadata, Keys: key(0), OldImage: null, NewImage: key(0), More: [1] });
  const faults = [
    [JSON.stringify({ Metadata, NewImage: key(1) }), /not a change/],
    [whole.replace('"Keys"', '"NewImage":{},"Keys"'), /once each/],
    [JSON.stringify({ Metadata: {}, Keys: key(1) }), /no WriteTimestampMicros/],
    [JSON.stringify({ Metadata, Keys: key(1), OldImage: { n: { N: "x" } } }), /number is malformed/],
    [whole.slice(0, -1), /cut short/],
    [whole + whole, /not DynamoDB JSON/],
  ];
  for (const [line, fault] of faults) {
    const error = await rejection(collect(readBackup(onDisk(incremental([whole, line]))).changes()));
    assert.equal(error.code, "Corrupt");
    assert.match(error.message, /line 2/);
    assert.match(error.message, fault);
  }
});
