// `--out` and `--resume`: every item exactly once, however a run ends.
import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { failure, numbered, startMock, table } from "../support/mock.mjs";
import { exec } from "../support/packed.mjs";
import { seeded } from "../support/random.mjs";
import { until } from "../support/reading.mjs";
import { assertEachOnce, keysOf, workplace } from "./support.mjs";

const items = numbered(400, (n) => ({ note: { S: `line ${n}\n"é", ${"x".repeat(100)}` } }));

/** `mock.fault(request)`, once a test sets it, may delay a reply or give another. */
async function setUp(t) {
  const serve = table(items);
  const mock = await startMock(t, async (request) => (await mock.fault?.(request)) ?? serve(request));
  return { mock, cli: workplace(mock) };
}

const never = () => new Promise(() => {});
const progressOf = (cli, name) =>
  cli.files().includes(`${name}.progress`) && JSON.parse(cli.text(`${name}.progress`));

function assertFinished(cli, name, message) {
  assertEachOnce(cli.text(name), items, { isCsv: name.includes(".csv"), message });
  assert.deepEqual(cli.files(), [name], message);
}

/** Starts a run that hangs once it has a checkpoint. */
async function startStalled(mock, cli, name) {
  mock.fault = ({ input }) => input.ExclusiveStartKey && never();
  const running = cli.start(`scan T --out ${name}`);
  await until(() => progressOf(cli, name).bytes > 0);
  return running;
}

for (const [seed, name] of ["o.ndjson", "o.csv.gz"].entries()) {
  test(`${name} survives SIGKILL and SIGINT at random points`, async (t) => {
    const { mock, cli } = await setUp(t);
    const { below } = seeded(seed + 1);
    const line = `scan T --out ${name} --resume --page-size 3 --segments 4`;
    for (let round = 0; round < 6; round++) {
      const signal = round % 2 ? "SIGINT" : "SIGKILL";
      const { child, ended } = cli.start(`${line} --concurrency ${1 + below(4)}`);
      let left = 4 + below(12);
      mock.fault = async () => {
        if (--left === 0) setTimeout(() => child.kill(signal), below(5));
        await (left < -4 ? never() : sleep(below(100)));
      };
      const result = await ended;
      if (signal === "SIGKILL") assert.equal(result.signal, signal);
      else assert.equal(result.code, 130, result.stderr);
      assert.ok(!cli.files().includes(name));
    }
    mock.fault = undefined;
    assert.match((await cli.succeeds(line)).stderr, /400 items.*complete, resumed/);
    assertFinished(cli, name);
    if (name.endsWith(".gz"))
      assert.equal((await exec("gunzip", ["-c", cli.path(name)])).stdout, cli.text(name));
  });
}

for (const replaces of [false, true]) {
  test(`SIGKILL before each step on disk, ${replaces ? "replacing a file" : "for a new file"}`, async (t) => {
    const { mock } = await setUp(t);
    const name = replaces ? "o.ndjson" : "o.csv.gz";
    const line = `scan T --out ${name}${replaces ? " --force" : ""}`;
    const NODE_OPTIONS = `--import ${new URL("kill-at-step.mjs", import.meta.url)}`;
    let afterPublishing = 0;
    for (let step = 1; ; step++) {
      const cli = workplace(mock);
      if (replaces) fs.writeFileSync(cli.path(name), "old");
      if ((await cli.run(line, { NODE_OPTIONS, KILL_AT_STEP: step })).signal !== "SIGKILL") break;
      const isPublished = cli.files().includes(name) && cli.text(name) !== "old";
      if (isPublished) assertEachOnce(cli.text(name), items, { isCsv: !replaces });
      else assert.equal(cli.files().includes(name), replaces);
      // With the progress file gone too, the work is over, and the file is as any other.
      if (isPublished && !progressOf(cli, name)) continue;
      const requests = mock.requests.length;
      assert.match((await cli.succeeds(`${line} --resume`)).stderr, /^Wrote 400 items/);
      assertFinished(cli, name, `step ${step}`);
      if (isPublished) assert.equal(mock.requests.length, requests);
      afterPublishing += isPublished;
    }
    assert.ok(afterPublishing >= 2);
  });
}

test("output past the checkpoint is discarded", async (t) => {
  const { cli } = await setUp(t);
  await cli.fails("scan T --out o.gz --max-read-units 3", 3, /--resume/);
  await assert.rejects(exec("gunzip", ["-t", "-S", ".partial", cli.path("o.gz.partial")]), /unexpected end/);
  assert.equal(fs.statSync(cli.path("o.gz.progress")).mode & 0o777, 0o600);
  fs.appendFileSync(cli.path("o.gz.partial"), "torn".repeat(50_000));
  await cli.succeeds("scan T --out o.gz --resume");
  assertFinished(cli, "o.gz");
});

test("a write that finds no room can be resumed", async (t) => {
  const { cli } = await setUp(t);
  const { code, stderr } = await cli.shell('ulimit -f 20; "$SEGSCAN" scan T --out o.ndjson');
  assert.equal(code, 1);
  assert.match(stderr, /no room.*\n.*--resume/);
  assert.deepEqual(cli.files(), ["o.ndjson.partial", "o.ndjson.progress"]);
  await cli.succeeds("scan T --out o.ndjson --resume");
  assertFinished(cli, "o.ndjson");
});

test("endless throttling publishes nothing, and leaves no failure line", async (t) => {
  const { mock, cli } = await setUp(t);
  mock.fault = ({ input }) => (input.Segment === 2 ? failure("ThrottlingException") : undefined);
  await cli.fails(
    "scan T --out o.ndjson --throttle-timeout 1s",
    1,
    /ThrottlingException.*--rcu.*\n.*--resume/,
  );
  assert.deepEqual(cli.files(), ["o.ndjson.partial", "o.ndjson.progress"]);
  assert.doesNotMatch(cli.text("o.ndjson.partial"), /segscan failed/);
  mock.fault = undefined;
  await cli.succeeds("scan T --out o.ndjson --resume");
  assertFinished(cli, "o.ndjson");
});

test("a stretch of empty pages is checkpointed too", async (t) => {
  const { mock, cli } = await setUp(t);
  const empty = { Items: [], Count: 0, ScannedCount: 1, LastEvaluatedKey: { pk: { S: "k0" } } };
  mock.fault = ({ input }) => (input.ExclusiveStartKey ? never() : empty);
  const { child, ended } = cli.start("scan T --out o --segments 1");
  await until(
    () => progressOf(cli, "o") && Buffer.from(progressOf(cli, "o").cursor, "base64url").includes("k0"),
  );
  child.kill("SIGKILL");
  await ended;
  mock.fault = undefined;
  await cli.succeeds("scan T --out o --resume");
  assertEachOnce(cli.text("o"), items.slice(1));
});

test("--max-items counts across resumes", async (t) => {
  const { cli } = await setUp(t);
  const line = "scan T --out o.csv --max-items 123";
  await cli.fails(`${line} --max-read-units 3`, 3, /Stopped at --max-read-units/);
  assert.match((await cli.succeeds(`${line} --resume`)).stderr, /123 items.*stopped at --max-items/);
  const keys = keysOf(cli.text("o.csv"), true);
  assert.deepEqual([keys.length, new Set(keys).size], [123, 123]);
});

test("an unfinished file is kept from other flags and from a plain rerun", async (t) => {
  const { mock, cli } = await setUp(t);
  await cli.fails("scan T --out o --segments 4 --max-read-units 3", 3, /--resume/);
  const state = () => [mock.requests.length, cli.files(), cli.text("o.partial"), cli.text("o.progress")];
  const before = state();
  await cli.fails("scan T --out o", 1, /unfinished. Add --resume/);
  for (const [flags, message] of [
    ["T --segments 8", /scan of 4 segments/],
    ["T --index other", /another input/],
    ["T --filter n=1", /another input/],
    ["T --region eu-west-1", /another input/],
    ["U", /another input/],
    ["T --format csv", /started with --format ndjson/],
    ["T --max-items 5", /started without --max-items/],
    [`T --endpoint-url ${mock.connection.endpoint}/other`, /started with --endpoint-url/],
  ]) {
    await cli.fails(`scan ${flags} --out o --resume`, 1, message);
  }
  assert.deepEqual(state(), before);

  fs.truncateSync(cli.path("o.partial"), 10);
  await cli.fails("scan T --out o --resume", 1, /o.partial is missing or has been changed/);
  fs.writeFileSync(cli.path("o.progress"), '{"version":2}');
  await cli.fails("scan T --out o --resume", 1, /newer segscan/);
  fs.writeFileSync(cli.path("o.progress"), "{");
  await cli.fails("scan T --out o --resume", 1, /damaged.*--force/);
  await cli.succeeds("scan T --out o --force");
  assertFinished(cli, "o");
});

test("an existing file is replaced only when asked, and only by a whole one", async (t) => {
  const { mock, cli } = await setUp(t);
  fs.writeFileSync(cli.path("o"), "old", { mode: 0o600 });
  await cli.fails("scan T --out o", 1, /already exists.*--force/);
  await cli.fails("scan T --out o --resume", 1, /already exists.*--force/);
  assert.equal(mock.requests.length, 0);
  mock.fault = () => failure("ResourceNotFoundException");
  await cli.fails("scan T --out o --force", 1, /ResourceNotFound/);
  assert.deepEqual([cli.files(), cli.text("o")], [["o"], "old"]);

  mock.fault = undefined;
  fs.symlinkSync("o", cli.path("link"));
  await cli.succeeds("scan T --out link --force");
  assertEachOnce(cli.text("o"), items);
  assert.equal(fs.statSync(cli.path("o")).mode & 0o777, 0o600);
});

test("a file that appears during the scan is kept", async (t) => {
  const { mock, cli } = await setUp(t);
  mock.fault = () => fs.writeFileSync(cli.path("o"), "theirs");
  await cli.fails("scan T --out o", 1, /already exists/);
  assert.equal(cli.text("o"), "theirs");
  mock.fault = () => failure("AccessDeniedException");
  await cli.succeeds("scan T --out o --resume --force");
  assertFinished(cli, "o");
});

test("a second run on one file is turned away, even while the first is suspended", async (t) => {
  const { mock, cli } = await setUp(t);
  const first = await startStalled(mock, cli, "o");
  t.after(() => first.child.kill("SIGKILL"));
  await cli.fails("scan T --out o --force", 1, /Another segscan is writing o/);
  first.child.kill("SIGSTOP");
  await cli.fails("scan T --out o --resume", 1, /Another segscan is writing o/);
  first.child.kill("SIGKILL");
  await first.ended;

  mock.fault = undefined;
  const results = await Promise.all([1, 2, 3].map(() => cli.run("scan T --out o --resume")));
  assert.deepEqual(results.map(({ code }) => code).sort(), [0, 1, 1]);
  assertFinished(cli, "o");
});

test("another machine's claim holds until it is no longer renewed", async (t) => {
  const { cli } = await setUp(t);
  const claim = cli.path("o.lock-00000000-0000000000000000");
  fs.writeFileSync(claim, "");
  await cli.fails("scan T --out o", 1, /on another machine/);
  fs.utimesSync(claim, 1, 1);
  await cli.succeeds("scan T --out o");
  assertFinished(cli, "o");
});

test("devices and pipes are written straight through", async (t) => {
  const { cli } = await setUp(t);
  fs.symlinkSync("/dev/null", cli.path("nothing"));
  assert.match((await cli.succeeds("scan T --out nothing")).stderr, /400 items/);
  assert.deepEqual(cli.files(), ["nothing"]);
  assertEachOnce((await cli.succeeds("scan T --out -")).stdout, items);
  const piped = await cli.shell(
    'mkfifo pipe.gz; "$SEGSCAN" scan T --out pipe.gz & gunzip < pipe.gz; wait $!',
  );
  assert.equal(piped.code, 0, piped.stderr);
  assertEachOnce(piped.stdout, items);
  await cli.fails("scan T --out .", 2, /not a file/);
  await cli.fails("scan T --out missing/o", 2, /no folder missing/);
  await cli.fails("scan T --out o --cursor abc", 2, /would lack its start/);
});

test("a version 1 progress file still resumes", async (t) => {
  const { mock, cli } = await setUp(t);
  fs.cpSync(new URL("fixtures/progress-v1", import.meta.url), cli.dir, { recursive: true });
  const progress = JSON.parse(cli.text("o.csv.gz.progress"));
  progress.settings["--endpoint-url"] = mock.connection.endpoint;
  fs.writeFileSync(cli.path("o.csv.gz.progress"), JSON.stringify(progress));
  const line = "scan T --out o.csv.gz --attributes pk,n,note --filter n>=0 --max-items 1000 --resume";
  assert.match((await cli.succeeds(line)).stderr, /resumed/);
  assertFinished(cli, "o.csv.gz");
});
