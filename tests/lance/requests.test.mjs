// What is asked of the store, in which order, and within which budgets.
import assert from "node:assert/strict";
import { readdirSync, statSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { openLance } from "segscan/lake";
import { collect } from "../support/reading.mjs";
import { assertRows, expectedRows, fakeSite, make, pathOf, skip, VERSIONS, wasmBytes } from "./support.mjs";

const sum = (numbers) => numbers.reduce((a, b) => a + b, 0);
const bytesOf = (requests) => sum(requests.map(({ start, end }) => end - start));

/** Holds requests back until the reader has nothing more to ask, so that each round trip shows. */
function inRounds() {
  const rounds = [];
  let answered;
  const site = fakeSite({
    gate(request) {
      if (!answered) rounds.push([]);
      rounds.at(-1).push(request);
      answered ??= sleep(1).then(() => {
        answered = undefined;
      });
      return answered;
    },
  });
  return { ...site, rounds };
}

// Two lists, a string and its bytes; or the page's index and then one chunk.
for (const [version, trips] of [
  ["2.0", 4],
  ["2.2", 2],
]) {
  test(`one row of a list of lists of strings in ${version} takes ${trips} round trips`, {
    skip,
  }, async () => {
    const name = `large-${version}`;
    await make("large", version);
    const [file, ...others] = readdirSync(join(pathOf(name), "data"));
    const { size } = statSync(join(pathOf(name), "data", file));
    assert.ok(size > 100e6 && others.length === 0);

    const { fetch, log, rounds, urlOf } = inRounds();
    const dataset = await openLance(urlOf(name), { fetch });
    const expected = expectedRows(name);
    for (const at of [0, 5, 12]) {
      const before = dataset.stats();
      rounds.length = 0;
      assertRows(await dataset.take([7 + at * 9973]), [expected[at]]);
      assert.ok(rounds.length <= trips, `${rounds.length} round trips`);
      assert.ok(rounds.flat().length <= 4, `${rounds.flat().length} requests`);
      const { requests, bytes } = dataset.stats();
      assert.deepEqual(
        [requests - before.requests, bytes - before.bytes],
        [rounds.flat().length, bytesOf(rounds.flat())],
      );
      assert.ok(bytes - before.bytes < size / 1000);
    }
    assert.equal(dataset.stats().requests, log.length);
    assert.ok(dataset.stats().bytes < size / 100);

    rounds.length = 0;
    assertRows(await dataset.take(expected.map((_, at) => 7 + at * 9973)), expected);
    assert.ok(rounds.length <= 4, "rows are read side by side");
  });

  test(`with one request at a time, each row of ${version} is finished before the next`, {
    skip,
  }, async () => {
    await make("large", version);
    const [{ fetch, log, urlOf }, name] = [fakeSite(), `large-${version}`];
    const indices = expectedRows(name).map((_, at) => 7 + at * 9973);
    for (const maxBufferBytes of [1, 2 ** 25]) {
      const open = () => openLance(urlOf(name), { fetch, concurrency: 1, maxBufferBytes });
      const [alone, together] = [await open(), await open()];
      // The offsets of the top level are so small that those of later rows may come along.
      const lastRequests = [];
      for (const index of indices) {
        await alone.take([index]);
        lastRequests.push(log.at(-1).start);
      }
      log.length = 0;
      assertRows(await together.take(indices.toReversed()), expectedRows(name).toReversed());
      const places = lastRequests.map((start) => log.findIndex((request) => request.start === start));
      for (const [row, place] of places.entries()) {
        assert.ok(place > (places[row - 1] ?? -1), `row ${row} came too early`);
        assert.ok(place < (row + 1) * 5, `row ${row} came only with request ${place}`);
      }
    }
  });

  test(`a read of ${version} keeps to its budgets, and to its consumer's pace`, { skip }, async () => {
    await make("large", version);
    let [flying, most] = [0, 0];
    const gate = async () => {
      most = Math.max(most, ++flying);
      await sleep(1);
      flying--;
    };
    const { fetch, urlOf } = fakeSite({ gate });
    const maxBufferBytes = 4 * 2 ** 20;
    const dataset = await openLance(urlOf(`large-${version}`), { fetch, concurrency: 3, maxBufferBytes });
    const [opening, stream] = [dataset.stats(), dataset.read()];
    await sleep(10);
    assert.deepEqual(dataset.stats(), opening);
    let rows = 0;
    for await (const _ of stream) {
      if (rows++ % 10_000 > 0) continue;
      await sleep(20);
      // No row is stored in more than 1,300 bytes.
      assert.ok(dataset.stats().bytes - opening.bytes - rows * 1300 < 1.5 * maxBufferBytes);
    }
    assert.equal(rows, 120_000);
    assert.equal(most, 3);
  });

  test(`rows of ${version} that are far larger than their file are read in parts`, { skip }, async () => {
    await make("swelling");
    const dataset = await openLance(pathOf(`swelling-${version}`));
    let rows = 0;
    for await (const { id, text } of dataset.read()) {
      assert.deepEqual([id, text.length, text.at(-1)], [rows, 100_000, "ab"[rows++ % 2]]);
    }
    assert.equal(rows, 3000);
    assert.ok(wasmBytes() < 96e6, `${wasmBytes()} bytes`);
  });
}

for (const version of VERSIONS) {
  test(`nested data of ${version} does not deadlock under the least budget`, { skip }, async () => {
    await make("random_files", 2);
    const [{ fetch, urlOf }, name] = [fakeSite(), `random-${version}-2`];
    const dataset = await openLance(urlOf(name), { fetch });
    for (const concurrency of [1, 4]) {
      const rows = dataset.read({
        ranges: [
          [120, 135],
          [0, 3],
        ],
        concurrency,
        maxBufferBytes: 1,
      });
      const expected = expectedRows(name);
      assertRows(await collect(rows), [...expected.slice(120, 135), ...expected.slice(0, 3)]);
    }
  });

  test(`in ${version}, nearby ranges merge, and only the chosen columns are touched`, { skip }, async () => {
    await make("small");
    const { fetch, log, urlOf } = fakeSite();
    const requestsOf = async (indices, columns) => {
      const dataset = await openLance(urlOf(`small-${version}`), { fetch });
      log.length = 0;
      const rows = await dataset.take(indices, { columns });
      assert.deepEqual(Object.keys(rows[0]), columns);
      return log.splice(0);
    };
    const scattered = Array.from({ length: 100 }, (_, at) => at * 5);
    // From 2.1 on, a page's index comes first.
    assert.equal((await requestsOf(scattered, ["vector"])).length, version === "2.0" ? 1 : 2);
    const between = await requestsOf(scattered, ["name", "tags"]);
    for (const { start, end } of await requestsOf(scattered, ["vector", "id"])) {
      assert.ok(between.every((other) => other.end <= start || end <= other.start));
    }
    assert.deepEqual(await requestsOf([1], []), []);
  });
}

test("the files of a large dataset are opened when they are needed, once", { skip }, async () => {
  await make("small");
  const { fetch, log, urlOf } = fakeSite();
  const dataset = await openLance(urlOf("many"), { fetch });
  const dataFiles = () => new Set(log.map(({ path }) => path).filter((path) => path.includes("/data/"))).size;
  assert.equal(dataFiles(), 0);
  await dataset.take([15, 17, 395]);
  assert.equal(dataFiles(), 2);
  log.length = 0;
  await dataset.take([11], { columns: ["id"] });
  assert.equal(log.length, 1);
  assertRows(await collect(dataset.read()), expectedRows("many"));
});

test("a site cannot list, so its newest version is probed for, with or without a hint", {
  skip,
}, async () => {
  await make("histories");
  for (const hint of [undefined, '{"version":3}', "nonsense"]) {
    const edit = (path, bytes) => (path.endsWith("hint.json") ? hint && Buffer.from(hint) : bytes);
    for (const version of ["2.0", "2.2"]) {
      const { fetch, urlOf } = fakeSite({ edit });
      assert.equal((await openLance(urlOf(`history-${version}`), { fetch })).version, 9);
    }
  }
});

test("one call neither waits for another's requests nor suffers from its end", { skip }, async () => {
  await make("small");
  let isStuck = false;
  const stuck = [];
  const gate = (request) =>
    isStuck &&
    new Promise((_, reject) => {
      stuck.push(request);
      request.signal.onabort = () => reject(request.signal.reason);
    });
  const { fetch, urlOf } = fakeSite({ gate });
  const [dataset, expected] = [await openLance(urlOf("small-2.2"), { fetch }), expectedRows("small-2.2")];
  isStuck = true;
  const [controller, reason] = [new AbortController(), new Error("Enough")];
  const taking = dataset.take([3], { signal: controller.signal });
  const reader = dataset.read().getReader();
  const reading = reader.read();
  await sleep(1);
  isStuck = false;
  assertRows(await dataset.take([3]), [expected[3]]);

  controller.abort(reason);
  await assert.rejects(taking, reason);
  await reader.cancel();
  assert.equal((await reading).done, true);
  assert.ok(stuck.length >= 2 && stuck.every(({ signal }) => signal.aborted));
  await assert.rejects(dataset.take([3], { signal: controller.signal }), reason);
  assertRows(await collect(dataset.read()), expected);

  isStuck = true;
  await assert.rejects(openLance(urlOf("small-2.2"), { fetch, signal: AbortSignal.abort(reason) }), reason);
  const opener = new AbortController();
  const opening = openLance(urlOf("small-2.2"), { fetch, signal: opener.signal });
  await sleep(1);
  opener.abort(reason);
  await assert.rejects(opening, reason);
});

test("an abort ends a stream, even with rows at hand", { skip }, async () => {
  await make("small");
  const [controller, reason] = [new AbortController(), new Error("Enough")];
  let rows = 0;
  await assert.rejects(async () => {
    for await (const _ of (await openLance(pathOf("small-2.2"))).read({ signal: controller.signal })) {
      if (++rows === 2) controller.abort(reason);
    }
  }, reason);
  assert.equal(rows, 2);
});

test("a failed request is tried again, and one that keeps failing fails the stream", { skip }, async () => {
  await make("small");
  let failures = 0;
  const { fetch, urlOf } = fakeSite({
    gate: () => failures-- > 0 && Promise.reject(new TypeError("No route")),
  });
  const dataset = await openLance(urlOf("small-2.0"), { fetch, retry: { attempts: 2 } });
  failures = 1;
  assertRows(await collect(dataset.read()), expectedRows("small-2.0"));
  failures = 1000;
  await assert.rejects(collect(dataset.read()), { code: "NetworkError" });
});
