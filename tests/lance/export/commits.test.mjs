// Versions: beside pylance's, after a crash, and made once only.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, rmSync } from "node:fs";
import { join } from "node:path";
import { after, before, describe, test } from "node:test";
import { writeBackup } from "segscan/backup";
import { openLance, readLake, writeLance } from "segscan/lake";
import { lacks } from "../../../scripts/programs.mjs";
import { root } from "../../../scripts/tools.mjs";
import { startMinio } from "../../support/minio.mjs";
import { failure, numbered, startMock, table } from "../../support/mock.mjs";
import { installProject } from "../../support/packed.mjs";
import { coded, ns, range, serve, until } from "../../support/reading.mjs";
import { N } from "../../support/typed.mjs";
import { startWorker } from "../../support/workerd.mjs";
import { newWorld } from "../../write/support.mjs";
import {
  append,
  begin,
  filesIn,
  keyed,
  newFolder,
  readKeys,
  readTyped,
  source,
  storageOf,
  usePylance,
} from "./support.mjs";

test("create, append and overwrite are one version each", async () => {
  const folder = newFolder();
  const { bytes, ...receipt } = await writeLance(source(keyed(["a", "b"])), folder);
  assert.deepEqual(receipt, { done: true, items: 2, version: 1, files: 1, misfits: {}, otherMisfits: 0 });
  await assert.rejects(
    writeLance(source(keyed(["x"])), folder),
    coded("Conflict", /"append" or "overwrite"/),
  );
  const fresh = () => ({ fresh: N(1) });
  assert.equal((await append(folder, ["c"], fresh)).version, 2);
  assert.equal(
    (await append(folder, ["d"], () => ({ fresh: { S: "text" } }), { mode: "overwrite" })).version,
    3,
  );
  assert.deepEqual(await readTyped(folder, { version: 2 }), [...keyed(["a", "b"]), ...keyed(["c"], fresh)]);
  assert.deepEqual(await readTyped(folder), [{ pk: { S: "d" }, fresh: { S: "text" } }]);
});

test("a run that fails, is stopped or loses changes nothing and leaves no file", async (t) => {
  const [folder, items, mode] = [newFolder(), numbered(50), { mode: "overwrite", fileBytes: 1 }];
  const creates = await Promise.allSettled(range(3).map(() => writeLance(source(keyed(["a"])), folder)));
  assert.deepEqual(creates.map(({ reason }) => reason?.code).sort(), ["Conflict", "Conflict", undefined]);
  const failing = await serve(t, (call) => (call.index < 3 ? table(items)(call) : failure("AccessDenied")));
  await assert.rejects(writeLance(failing.scan({ segments: 1 }), folder, mode), coded("AccessDenied"));
  assert.equal((await writeLance(source(items, { stopAfter: { items: 20 } }, 10), folder, mode)).done, false);
  assert.deepEqual(
    [await readKeys(folder), filesIn(folder).length, filesIn(folder, "_transactions").length],
    [["a"], 1, 1],
  );
});

test("a paused run whose file was cleaned up does not commit", async () => {
  const folder = newFolder();
  const end = await begin(folder);
  rmSync(join(folder, "data", filesIn(folder)[0]));
  await assert.rejects(end(), coded("Corrupt", /\.lance was removed/));
});

test("a run that is killed again and again commits each item once, and keeps no spare file", async (t) => {
  const [folder, items] = [newFolder(), numbered(600, () => ({ pad: { S: "x".repeat(20_000) } }))];
  const { connection } = await startMock(t, table(items, 10));
  const program = `
    import { scan } from "segscan";
    import { writeLance } from "segscan/lake";
    const reader = scan({ TableName: "Things" }, { ...${JSON.stringify(connection)}, segments: 3 });
    await writeLance(reader, ${JSON.stringify(folder)}, { runId: "night", fileBytes: 300_000 });`;
  const count = () => (existsSync(join(folder, "data")) ? filesIn(folder).length : 0);
  let kills = 0;
  for (let code = null; code === null; kills += code === null ? 1 : 0) {
    const child = spawn(process.execPath, ["--input-type=module", "--eval", program], {
      cwd: root,
      stdio: "inherit",
    });
    const [ended, enough] = [once(child, "close"), count() + 7];
    await until(() => child.exitCode !== null || count() >= enough);
    child.kill("SIGKILL");
    [code] = await ended;
    assert.ok(!code && kills < 50);
  }
  assert.ok(kills > 0);
  assert.deepEqual(ns(await readLake(folder).toArray()), range(600));
  assert.deepEqual([filesIn(folder).length, filesIn(folder, "_transactions").length], [30, 1]);
});

test("workerd writes to R2 in slices of 50 requests", async (t) => {
  const items = numbered(300, (n) => ({ tags: { SS: [`t${n}`] } }));
  const { connection } = await startMock(t, table(items, 5));
  const worker = await startWorker(
    await installProject(),
    `import { scan } from "segscan";
    import { readLake, writeLance } from "segscan/lake";
    export default {
      async fetch(request, { LAKE }) {
        const location = { bucket: LAKE, prefix: "things" };
        const reader = scan({ TableName: "Things" }, { ...(await request.json()), stopAfter: { requests: 50 } });
        const { done } = await writeLance(reader, location, { runId: "daily" });
        return Response.json(done && (await readLake(location).checksum()));
      },
    };`,
    { r2Buckets: ["LAKE"] },
  );
  t.after(worker.stop);
  const answers = [];
  while (!answers.at(-1)) {
    const response = await worker.post("/", connection);
    assert.ok(response.ok && answers.length < 20, worker.logged.join(""));
    answers.push(await response.json());
  }
  assert.ok(answers.length > 1);
  assert.deepEqual(answers.at(-1), await source(items).checksum());
});

describe("beside pylance", { skip: lacks.python() }, () => {
  const py = usePylance();
  const TWO = `{"pk": ["a", "b"], "old": [1, 2]}`;
  const number = () => ({ v: N(1) });

  test("we append to what it has made and changed", async (t) => {
    const cases = {
      "a deletion": `write(${TWO}, folder).insert(pa.table({"pk": ["x", "y"]})); lance.dataset(folder).delete("pk > 'b' and pk < 'y'"); lance.dataset(folder).delete("pk = 'y'")`,
      "deleted rows in a fragment": `write({"pk": ["a", "x", "b"]}, folder).delete("pk = 'x'")`,
      "a dropped column": `write(${TWO}, folder).drop_columns(["old"])`,
      "an added column": `write(${TWO}, folder).add_columns({"twice": "old * 2"})`,
      "a scalar index": `write(${TWO}, folder).create_scalar_index("pk", "BTREE")`,
      "the older names of manifests": `write(${TWO}, folder, enable_v2_manifest_paths=False)`,
      settings: `write(${TWO}, folder).update_config({"owner": "ops"})`,
      "a cleanup": `write(${TWO}, folder); write(${TWO}, folder, mode="overwrite").cleanup_old_versions(retain_versions=1)`,
    };
    for (const [name, code] of Object.entries(cases)) {
      await t.test(name, async () => {
        const folder = newFolder();
        const state = `dataset = lance.dataset(folder); result = [dataset.config(), len(dataset.describe_indices())]`;
        const [before, items] = [await py(`${code}; ${state}`, { folder }), await readTyped(folder)];
        await append(folder, ["c"], number);
        assert.deepEqual(await py(state, { folder }), before);
        const read = `keys(folder); result = rows(lance.dataset(folder).to_table(filter="pk in ('a', 'b', 'c', 'x')"))`;
        for (const seen of [await py(read, { folder }), await readTyped(folder)]) {
          assert.deepEqual(seen, [...items, ...keyed(["c"], number)]);
        }
        await append(folder, ["d"], number, { mode: "overwrite" });
        assert.deepEqual(
          await py(`write({"pk": ["e"]}, folder, mode="append"); result = keys(folder)`, { folder }),
          ["d", "e"],
        );
      });
    }
  });

  test("what we cannot honour is refused by name, before a file is written", async () => {
    const cases = [
      [`lance.write_dataset(pa.table(${TWO}), folder)`, /file version 2\.2/],
      [`write({"pk": ["a"], "w": pa.array(["x"]).dictionary_encode()}, folder)`, /"w".*dict:string/],
      [
        `write({"pk": ["a"], "w": pa.array([[1]], pa.list_(pa.float64(), 1))}, folder)`,
        /"w".*fixed_size_list:double:1/,
      ],
      [`write(${TWO}, folder, enable_stable_row_ids=True)`, /stable row ids/, "nor overwritten"],
    ];
    for (const [code, message, isFinal] of cases) {
      const folder = newFolder();
      await py(code, { folder });
      await assert.rejects(append(folder, ["c"]), coded("Unsupported", message));
      assert.equal(filesIn(folder).length, 1);
      const overwriting = append(folder, ["c"], number, { mode: "overwrite" });
      if (isFinal) await assert.rejects(overwriting, coded("Unsupported", message));
      else assert.deepEqual(await overwriting.then(() => py("result = keys(folder)", { folder })), ["c"]);
    }
    const folder = newFolder();
    await py(`write(pa.table({"id": [1]}, pa.schema([pa.field("id", pa.int64(), False)])), folder)`, {
      folder,
    });
    await assert.rejects(append(folder, ["c"]), coded("InvalidInput", /"id" cannot be null/));
  });

  test("an overwrite spares a dataset that was made anew, at whatever version", async () => {
    const create = `write(${TWO}, folder, max_rows_per_file=1)`;
    const second = `${create}.insert(pa.table({"pk": ["c"]}))`;
    for (const remake of [create, second, `${second}; lance.dataset(folder).optimize.compact_files()`]) {
      const folder = newFolder();
      await py(second, { folder });
      const end = await begin(folder, { mode: "overwrite" }, number);
      rmSync(join(folder, "_versions"), { recursive: true });
      const theirs = await py(`${remake}; result = keys(folder)`, { folder });
      await assert.rejects(end(), coded("Conflict", /after this overwrite began/));
      assert.deepEqual(await readKeys(folder), theirs);
    }
  });

  test("what it commits during our run is a conflict only where it must be", async (t) => {
    const [insert, compact] = [`.insert(pa.table({"pk": ["c"]}))`, ".optimize.compact_files()"];
    const cases = [
      ["append", insert, ["a", "b", "c"]],
      ["append", compact, ["a", "b"]],
      ["append", `.delete("pk = 'a'")`, ["b"]],
      ["append", `.add_columns({"other": "old"})`, ["a", "b"]],
      ["append", `.add_columns({"v": "nullif(old, 0)"})`, ["a", "b"]],
      ["append", `.drop_columns(["old"])`, ["a", "b"]],
      ["append", `.add_columns({"v": "pk"})`, /column "v"/],
      ["append", `.alter_columns({"path": "old", "data_type": pa.int32()})`, /column "old"/],
      ["overwrite", compact, []],
      ["overwrite", `.create_scalar_index("pk", "BTREE")`, []],
      ["overwrite", insert, /Version 2 /],
      ["overwrite", `.delete("pk = 'a'")`, /Version 2 /],
    ];
    for (const [mode, change, expected] of cases) {
      await t.test(`${mode} after ${change}`, async () => {
        const folder = newFolder();
        await py(`write(${TWO}, folder, max_rows_per_file=1)`, { folder });
        const end = await begin(folder, { mode }, number);
        const theirs = await py(`lance.dataset(folder)${change}; result = keys(folder)`, { folder });
        const isConflict = expected instanceof RegExp;
        await (isConflict ? assert.rejects(end(), coded("Conflict", expected)) : end());
        assert.deepEqual(
          await py("result = keys(folder)", { folder }),
          isConflict ? theirs : [...expected, "late", "later"],
        );
        if (!isConflict)
          assert.deepEqual((await readTyped(folder)).slice(-2), keyed(["late", "later"], number));
      });
    }
  });

  test("it commits on top of ours from an older version, but does not drop our new column", async () => {
    const folder = newFolder();
    await append(folder, ["a", "b"], () => ({ old: N(1) }));
    await append(folder, ["c"]);
    await py(`lance.dataset(folder, version=1).delete("pk = 'a'")`, { folder });
    await append(folder, ["d"], number);
    await py(`lance.dataset(folder, version=1).insert(pa.table({"pk": ["e"]}))`, { folder });
    await append(folder, ["f"], () => ({ w: N(2) }));
    await assert.rejects(
      py(`lance.dataset(folder, version=5).drop_columns(["old"])`, { folder }),
      /conflict/i,
    );
    assert.deepEqual(await py("result = keys(folder)", { folder }), ["b", "c", "d", "e", "f"]);
    assert.deepEqual((await readTyped(folder)).slice(2), [
      ...keyed(["d"], number),
      ...keyed(["e"]),
      { pk: { S: "f" }, w: N(2) },
    ]);
  });

  describe("on MinIO", { skip: lacks.conda() }, () => {
    let minio, storage, s3;
    before(async () => {
      minio = await startMinio();
      [storage, s3] = [storageOf(minio), minio.s3];
    });
    after(() => minio.stop());
    const newUrl = async () => `s3://${await minio.bucket()}/things`;

    /** Options for a connection that breaks for good after the request for which `isLast` holds. Its reply is lost. */
    function breaking(isLast) {
      let isBroken = false;
      async function send(url, init) {
        const response = isBroken ? undefined : await fetch(url, init);
        isBroken ||= isLast(`${init.method} ${url}`);
        if (isBroken) throw new TypeError("fetch failed");
        return response;
      }
      return { s3, fetch: send, retry: { attempts: 1 } };
    }
    const isCommit = (request) => /^PUT .*\.manifest$/.test(request);

    test("its writers and ours, all at once, lose and double nothing", async () => {
      const url = await newUrl();
      await append(url, ["first"], undefined, { s3 });
      const keysOf = (writer) => range(10).map((n) => `${writer}${n}`);
      const theirs = py(
        `
        from concurrent.futures import ThreadPoolExecutor
        def work(names):
            for name in names:
                write({"pk": [name]}, url, mode="append", storage_options=storage)
        list(ThreadPoolExecutor(2).map(work, lists))`,
        { url, storage, lists: ["p", "q"].map(keysOf) },
      );
      const ours = ["r", "s"].map(async (writer) => {
        for (const key of keysOf(writer)) await append(url, [key], undefined, { s3 });
      });
      await Promise.all([theirs, ...ours]);
      const expected = ["first", ...["p", "q", "r", "s"].flatMap(keysOf)];
      assert.deepEqual(
        [await py("result = keys(url, storage)", { url, storage }), await readKeys(url, { s3 })],
        [expected, expected],
      );
    });

    test("a run that breaks off after any request is committed once when it is repeated", async () => {
      const [url, expected] = [await newUrl(), []];
      for (let steps = 1, isWhole = false; !isWhole; steps++) {
        const [key, runId] = [`k${100 + steps}`, `run-${steps}`];
        let sent = 0;
        const options = { ...breaking(() => ++sent === steps), runId };
        isWhole = await append(url, [key], undefined, options).then(
          () => sent < steps,
          (error) => !coded("NetworkError")(error),
        );
        assert.equal((await append(url, [key], undefined, { s3, runId })).version, steps);
        expected.push(key);
      }
      assert.ok(expected.length > 8);
      assert.deepEqual(await py("result = keys(url, storage)", { url, storage }), expected);
    });

    test("a commit whose reply is lost knows its own version, without a runId too", async () => {
      const url = await newUrl();
      let lost = 0;
      async function send(url, init) {
        const response = await fetch(url, init);
        if (isCommit(`${init.method} ${url}`) && lost++ === 0) throw new TypeError("fetch failed");
        return response;
      }
      assert.equal((await append(url, ["a"], undefined, { s3, fetch: send, mode: "create" })).version, 1);
      assert.deepEqual([lost > 0, await readKeys(url, { s3 })], [true, ["a"]]);
    });

    test("a commit is not repeated after compaction and cleanup, nor after a hundred others", async () => {
      const url = await newUrl();
      const run = (runId, options) => append(url, [runId], undefined, { s3, ...options, runId });
      const runIds = ["tidied", "buried", "forgotten"];
      for (const runId of runIds) await assert.rejects(run(runId, breaking(isCommit)), coded("NetworkError"));
      const tidy = (more) =>
        py(
          `dataset = lance.dataset(url, storage_options=storage); dataset.optimize.compact_files(); ${more}`,
          { url, storage },
        );
      const cleanup = "dataset.cleanup_old_versions(retain_versions=1)";
      await tidy(cleanup);
      assert.equal((await run("tidied")).version, 1);
      for (const _ of range(101)) await append(url, [], undefined, { s3 });
      assert.equal((await run("buried")).version, 2);
      await tidy(cleanup);
      await assert.rejects(run("forgotten"), coded("Conflict", /cleaned up/));
      assert.deepEqual(await readKeys(url, { s3 }), runIds.toSorted());
    });

    test("several callers that commit one run at once make one version", async () => {
      const url = await newUrl();
      const run = (options) => append(url, ["a"], undefined, { s3, ...options, runId: "shared" });
      await assert.rejects(run(breaking((request) => /^PUT .*\.txn$/.test(request))), coded("NetworkError"));
      const outcomes = await Promise.allSettled(range(4).map(() => run()));
      // Of callers with one runId, only one may record its receipt.
      for (const { value, reason } of outcomes) assert.ok(value?.version === 1 || coded("Conflict")(reason));
      const code = "result = [keys(url, storage), lance.dataset(url, storage_options=storage).version]";
      assert.deepEqual(await py(code, { url, storage }), [["a"], 1]);
    });

    test("one row of a file of many pages takes a few small reads", async () => {
      const url = await newUrl();
      const words = (n) => ({ L: range(4).map((word) => ({ S: `${n}-${word}`.padEnd(1000) })) });
      const { bytes, files } = await writeLance(
        source(
          numbered(5000, (n) => ({ words: words(n) })),
          {},
          250,
        ),
        url,
        { s3 },
      );
      let [requests, fetched] = [0, 0];
      async function send(url, init) {
        const response = await fetch(url, init);
        [requests, fetched] = [requests + 1, fetched + Number(response.headers.get("content-length"))];
        return response;
      }
      const dataset = await openLance(url, { s3, fetch: send });
      assert.ok(files === 1 && bytes > 20e6 && fetched < bytes / 20);
      [requests, fetched] = [0, 0];
      assert.deepEqual(await dataset.take([3333], { columns: ["words"] }), [
        { words: words(3333).L.map(({ S }) => S) },
      ]);
      assert.ok(requests <= 3 && fetched < 5000, `${requests} requests, ${fetched} bytes`);
    });
  });
});

test("a writer refuses a dataset that was made anew after it had looked at it", async () => {
  const [folder, world] = [newFolder(), newWorld([])];
  await append(folder, ["old"]);
  const store = world.store(async ({ nth }) => {
    if (nth > 1) return;
    rmSync(folder, { recursive: true });
    await append(folder, ["new"]);
  });
  await assert.rejects(
    writeBackup(readLake(folder), "s3://b/p", store),
    coded("InvalidCursor", /began with/),
  );
  assert.deepEqual(world.summaries(), []);
});
