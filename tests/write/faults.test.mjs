// Crashes, failures, aborts and rivals: nothing reads as whole before it is, and nothing is lost or doubled.
import assert from "node:assert/strict";
import { createHash, randomBytes } from "node:crypto";
import { cpSync, readFileSync, writeFileSync } from "node:fs";
import { join, relative } from "node:path";
import { test } from "node:test";
import { writeBackup } from "segscan/backup";
import { numbered } from "../support/mock.mjs";
import { exec, scratch } from "../support/packed.mjs";
import { byNumber, checkBackup, dynamoError, filesOf, newWorld } from "./support.mjs";

const runId = "r";
const denied = () => dynamoError("AccessDenied", 403);

/** Calls `scenario(world, step)` for each request that a clean run makes. */
async function atEveryRequest(options, scenario) {
  const clean = newWorld(numbered(45));
  await clean.backUp(clean.scan(), options);
  for (let step = 1; step <= clean.calls.length; step++) await scenario(newWorld(numbered(45)), step);
}

async function finishes(world) {
  const receipt = await world.backUp(world.scan(), { runId });
  assert.deepEqual([byNumber(world.check(receipt)), world.summaries().length], [world.items, 1]);
  return receipt;
}

const onDisk = (root, receipt) =>
  byNumber(checkBackup(filesOf(root), relative(root, receipt.folder), receipt));

test("a run on disk survives kill -9 at every step", async () => {
  const script = `
    import { writeBackup } from "segscan/backup";
    import { numbered } from "./tests/support/mock.mjs";
    import { newWorld } from "./tests/write/support.mjs";
    await writeBackup(newWorld(numbered(20)).scan({ segments: 1 }), process.argv[1], { runId: "r", chunkBytes: 1 });`;
  const world = newWorld(numbered(20));
  let [steps, hasSurvived] = [0, false];
  const lane = async () => {
    while (!hasSurvived) {
      const [root, env] = [scratch(), { KILL_AT_STEP: String(++steps) }];
      const flags = ["--import", "./tests/cli/kill-at-step.mjs", "--input-type=module", "-e", script, root];
      await exec(process.execPath, flags, { env }).then(
        () => (hasSurvived = true),
        (error) => assert.equal(error.signal, "SIGKILL", error.stderr),
      );
      const receipt = await writeBackup(world.scan({ segments: 1 }), root, { runId });
      assert.deepEqual(onDisk(root, receipt), world.items);
    }
  };
  process.setMaxListeners(0);
  await Promise.all([lane(), lane()]);
  assert.ok(steps > 30);
});

test("a run goes on after any request has failed, whether or not that took effect", async () => {
  for (const takesEffect of [false, true]) {
    await atEveryRequest({ runId }, async (world, step) => {
      const fault = ({ nth, answer }) => {
        if (nth === step && takesEffect) answer();
        return nth >= step ? denied() : undefined;
      };
      await world
        .backUp(world.scan({}, {}, fault), { runId }, fault)
        .catch((error) => assert.equal(error.code, "AccessDenied"));
      await finishes(world);
    });
  }
});

test("a lost reply to any request changes nothing", async () => {
  await atEveryRequest({ runId }, async (world, step) => {
    world.fault = ({ nth, answer }) =>
      nth === step ? answer() && Promise.reject(new TypeError("fetch failed")) : undefined;
    await finishes(world);
  });
});

test("without a runId, a failure leaves no data and no summary, and the next try has room", async () => {
  await atEveryRequest({}, async (world, step) => {
    world.fault = ({ nth }) => (nth === step ? dynamoError("Refused", 403) : undefined);
    await assert.rejects(world.backUp(world.scan()), { code: "Refused" });
    assert.deepEqual(world.summaries(), []);
    // A commit may have taken effect, so its data stays.
    if (!world.calls.some((call) => call.includes("manifest-files")))
      assert.deepEqual([...world.objects.keys()], []);
    world.fault = () => {};
    assert.equal(world.check(await world.backUp(world.scan())).length, 45);
  });
});

test("what map throws is the writer's failure", async () => {
  const [world, error] = [newWorld(numbered(45)), new Error("Not this one")];
  const reader = world.scan().map((item) => (item.n === 40 ? Promise.reject(error) : item));
  await assert.rejects(world.backUp(reader), (thrown) => thrown === error);
  assert.equal(world.objects.size, 0);
});

for (const owner of ["writer", "reader"]) {
  test(`the ${owner}'s signal ends any request that hangs, and the run can go on`, async () => {
    await atEveryRequest({ runId }, async (world, step) => {
      const [controller, reason] = [new AbortController(), new Error("Enough")];
      const own = { signal: controller.signal };
      let hanging;
      const fault = ({ nth, signal }) => {
        if (nth !== step) return;
        hanging = signal;
        controller.abort(reason);
        return new Promise((_, reject) =>
          signal.aborted ? reject(reason) : signal.addEventListener("abort", reject),
        );
      };
      const reader = world.scan(owner === "reader" ? own : {}, {}, fault);
      await world.backUp(reader, { runId, ...(owner === "writer" && own) }, fault).then(
        // Only the receipt was left to record.
        (receipt) => world.check(receipt),
        (error) => assert.equal(error, reason),
      );
      assert.ok(hanging.aborted, world.calls[step - 1]);
      await finishes(world);
    });
  });
}

test("an abort does not wait for a store that has stopped answering", async () => {
  const [world, controller] = [newWorld(numbered(45)), new AbortController()];
  world.fault = ({ call, signal }) => {
    if (call.includes("/data/")) controller.abort();
    if (controller.signal.aborted)
      return new Promise((_, reject) => signal.addEventListener("abort", reject));
  };
  const retry = { timeoutMs: 2 ** 30 };
  await assert.rejects(world.backUp(world.scan(), { signal: controller.signal, retry }), {
    name: "AbortError",
  });
});

test("a call that stalls at any request, and wakes after another has finished the run, adds nothing", async () => {
  await atEveryRequest({ runId }, async (world, step) => {
    let rival;
    const stall = async ({ nth }) => {
      if (nth < step) return;
      rival ??= world.backUp(world.scan(), { runId });
      await rival;
    };
    const receipt = await world.backUp(world.scan({}, {}, stall), { runId }, stall);
    assert.deepEqual([receipt, await finishes(world)], [await rival, receipt]);
  });
});

test("of several calls at once, each finishes or is told of the Conflict", async () => {
  const [world, root] = [newWorld(numbered(200)), scratch()];
  const calls = [1, 2, 3].map(() => writeBackup(world.scan(), root, { runId, chunkBytes: 1 }));
  const outcomes = await Promise.allSettled(calls);
  assert.ok(outcomes.some(({ value }) => value));
  for (const { value, reason } of outcomes) {
    if (value) assert.deepEqual(onDisk(root, value), world.items);
    else assert.equal(reason.code, "Conflict");
  }
});

function frozenRun() {
  const root = scratch();
  cpSync(new URL("fixtures/progress-v1", import.meta.url), root, { recursive: true });
  return { root, record: join(root, "_segscan/runs/r.json"), world: newWorld(numbered(45)) };
}

test("a run that the first version began is finished", async () => {
  const { root, world } = frozenRun();
  assert.deepEqual(onDisk(root, await writeBackup(world.scan(), root, { runId })), world.items);
  assert.equal(world.calls.filter((call) => call === "Scan").length, 4);
});

test("a record that is damaged, or from a later version, is refused", async () => {
  for (const [change, code] of [
    [(text) => text.slice(0, -9), "Corrupt"],
    [() => "null", "Corrupt"],
    [(text) => JSON.stringify({ ...JSON.parse(text), cursor: undefined }), "Corrupt"],
    [(text) => JSON.stringify({ ...JSON.parse(text), parts: [] }), "Corrupt"],
    [() => '{"version":2}', "Unsupported"],
  ]) {
    const { root, record, world } = frozenRun();
    writeFileSync(record, change(readFileSync(record, "utf8")));
    await assert.rejects(writeBackup(world.scan(), root, { runId }), { code });
    assert.ok(![...filesOf(root).keys()].some((name) => name.includes("summary")));
  }
});

test("a fetch of the user's may keep the bodies that it is given", async (t) => {
  for (const isGlobal of [false, true]) {
    const blob = () => ({ B: randomBytes(50_000).toString("base64") });
    const world = newWorld(numbered(60).map((item) => ({ ...item, blob: blob() })));
    const [{ s3, fetch: answer }, puts] = [world.store(), []];
    const fetch = (url, init) => {
      if (url.includes("/data/")) puts.push(init);
      return answer(url, init);
    };
    if (isGlobal) t.mock.method(globalThis, "fetch", fetch);
    await writeBackup(world.scan(), "s3://b/p", { s3, chunkBytes: 1, ...(!isGlobal && { fetch }) });
    assert.equal(puts.length, 6);
    for (const { body, headers } of puts) {
      assert.equal(createHash("md5").update(body).digest("base64"), headers["content-md5"]);
    }
  }
});
