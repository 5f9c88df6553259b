// stdout and stderr: pipes, failures, the progress bar and --dry-run.
import assert from "node:assert/strict";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { failure, numbered, startMock, table } from "../support/mock.mjs";
import { until } from "../support/reading.mjs";
import { assertEachOnce, cursorIn, workplace } from "./support.mjs";

const items = numbered(200);
const serve = table(items);
const never = () => new Promise(() => {});

/** A table without end, of 100 KB pages. */
const endless = ({ index }) => ({
  Items: [{ pk: { S: `k${index}` }, pad: { S: "x".repeat(100_000) } }],
  Count: 1,
  LastEvaluatedKey: { pk: { S: `k${index}` } },
});

test("| head ends the scan quietly", async (t) => {
  const cli = workplace(await startMock(t, endless));
  const { code, stdout, stderr } = await cli.shell('set -o pipefail; "$SEGSCAN" scan T | head -c 6');
  assert.deepEqual({ code, stdout, stderr }, { code: 141, stdout: '{"pk":', stderr: "" });
});

test("a consumer that stalls holds the scan back, and SIGTERM still ends it", async (t) => {
  const mock = await startMock(t, endless);
  const { child } = workplace(mock).start("scan T --segments 2");
  child.stdout.pause();
  await until(() => mock.requests.length >= 4);
  await sleep(700);
  assert.ok(mock.requests.length < 20, `${mock.requests.length} requests`);
  child.kill("SIGTERM");
  await until(() => child.exitCode !== null);
  child.stdout.destroy();
  assert.equal(child.exitCode, 143);
});

test("stdout without room is a failure", async (t) => {
  const { code, stderr } = await workplace(await startMock(t, serve)).shell(
    'ulimit -f 1; "$SEGSCAN" scan T > o',
  );
  assert.equal(code, 1, stderr);
  assert.match(stderr, /no room/);
  assert.doesNotMatch(stderr, /--cursor/);
});

test("a last write that only partly fits is a failure", async (t) => {
  const cli = workplace(await startMock(t, table(items, 200)));
  const { code, stderr } = await cli.shell('ulimit -f 1; "$SEGSCAN" scan T --segments 1 > o');
  assert.equal(code, 1, stderr);
});

test("passing throttling is waited out", async (t) => {
  let left = 3;
  const throttled = failure("ProvisionedThroughputExceededException");
  const mock = await startMock(t, (request) =>
    request.input.Segment === 2 && left-- > 0 ? throttled : serve(request),
  );
  const { stdout, stderr } = await workplace(mock).succeeds("scan T");
  assertEachOnce(stdout, items);
  assert.match(stderr, /3 requests retried/);
  assert.ok(mock.requests.every(({ operation }) => operation === "Scan"));
});

test("a failure ends stdout with an unparsable line, and gives a cursor", async (t) => {
  let isBroken = true;
  const denied = failure("AccessDeniedException", 400, "No \u001b[31mentry");
  const mock = await startMock(t, (request) =>
    isBroken && request.input.Segment === 2 ? denied : serve(request),
  );
  const cli = workplace(mock);
  const scan = await cli.fails(
    "scan T --concurrency 1",
    1,
    /No {2}\[31mentry.*\nAllow dynamodb:Scan.*\n.*remove that/,
  );
  const count = await cli.fails("count T --concurrency 1", 1, /--cursor/);
  assert.equal(count.stdout, "");
  const lastLine = scan.stdout.split(/(?<=\n)/).at(-1);
  assert.throws(() => JSON.parse(lastLine));

  isBroken = false;
  const rest = await cli.succeeds(`scan T --starting-token ${cursorIn(scan.stderr)}`);
  assertEachOnce(scan.stdout.slice(0, -lastLine.length) + rest.stdout, items);
  assert.equal((await cli.succeeds(`count T --cursor ${cursorIn(count.stderr)}`)).stdout, "200\n");
});

test("a time cap exits with 3 and a cursor", async (t) => {
  let isSlow = true;
  const mock = await startMock(t, (request) =>
    isSlow && request.input.ExclusiveStartKey ? never() : serve(request),
  );
  const cli = workplace(mock);
  const first = await cli.fails("scan T --max-time 3s", 3, /Stopped at --max-time/);
  isSlow = false;
  const rest = await cli.succeeds(`scan T --max-time 1h --cursor ${cursorIn(first.stderr)}`);
  assertEachOnce(first.stdout + rest.stdout, items);
});

test("--rcu holds the pace, and ordinary flags reach the request", async (t) => {
  const mock = await startMock(t, (request) => ({
    ...serve(request),
    ConsumedCapacity: { CapacityUnits: 128 },
  }));
  await workplace(mock).fails(
    "scan T --rcu 1 --max-time 3s --segments 32 --consistent-read",
    3,
    /--max-time/,
  );
  const sent = mock.requests.map(({ input }) => [input.TotalSegments, input.ConsistentRead]);
  assert.deepEqual(sent, [[32, true]]);
});

test("a cap that allows no page is a failure, so that loops cannot spin", async (t) => {
  await workplace(await startMock(t, never)).fails("count T --max-time 50ms", 1, /raise --max-time/);
});

/** Scans under a terminal, holding segment 5 back until the screen shows `awaited`. */
async function watchBar(t, description, awaited) {
  let isHeld = true;
  const mock = await startMock(t, async (request) => {
    if (request.operation === "DescribeTable") return description();
    if (request.input.Segment === 5) await until(() => !isHeld);
    return serve(request);
  });
  const cli = workplace(mock);
  const { output, ended } = cli.terminal('stty cols 100; "$SEGSCAN" scan T > o');
  await until(() => awaited.test(output.stdout)).finally(() => {
    isHeld = false;
  });
  const { code, stdout: screen } = await ended;
  assert.equal(code, 0, screen);
  assertEachOnce(cli.text("o"), items);
  assert.doesNotMatch(screen, /NaN|Infinity|undefined/);
  assert.match(screen.split("\u001b[K").at(-1), /^Wrote 200 items[^\n]*\n$/);
  return screen;
}

test("the bar shows items, speed, capacity, time left and a long segment", async (t) => {
  const line =
    /\[#{10}--\] 87% {2}175 items {2}[\d.]+ MB\/s {2}10\.5 RCU {2}[\d.]+s left {2}only segment 5 left/;
  await watchBar(t, () => ({ Table: { ItemCount: 200 } }), line);
});

for (const [name, description] of Object.entries({
  denied: () => failure("AccessDeniedException"),
  "never answered": never,
  "all zeros": () => ({
    Table: { ItemCount: 0, TableSizeBytes: 0, ProvisionedThroughput: { ReadCapacityUnits: 0 } },
  }),
  "out of date": () => ({ Table: { ItemCount: 20 } }),
})) {
  test(`the bar does without a DescribeTable that is ${name}`, async (t) => {
    const screen = await watchBar(t, description, /\[K175 items.*only segment 5 left/);
    assert.doesNotMatch(screen, /AccessDenied|\d{3}%/);
  });
}

test("Ctrl-C on a terminal leaves the work ready to resume", async (t) => {
  const mock = await startMock(t, (request) =>
    request.operation === "Scan" && !request.input.ExclusiveStartKey ? serve(request) : never(),
  );
  const { child, output, ended } = workplace(mock).terminal('exec "$SEGSCAN" scan T --out o');
  await until(() => output.stdout.includes("80 items"));
  child.stdin.write("\u0003");
  const { code, stdout } = await ended;
  assert.equal(code, 130);
  assert.match(stdout, /Interrupted.*\r\n.*o\.partial.*--resume/);
});

test("--dry-run estimates from DescribeTable alone", async (t) => {
  const index = { IndexName: "small", ItemCount: 1000, IndexSizeBytes: 409_600 };
  const Table = { ItemCount: 4e6, TableSizeBytes: 4.096e9, GlobalSecondaryIndexes: [index] };
  const replies = { Big: { Table }, New: { Table: { ItemCount: 0, TableSizeBytes: 0 } } };
  const mock = await startMock(
    t,
    ({ input }) => replies[input.TableName] ?? failure("AccessDeniedException"),
  );
  const cli = workplace(mock);
  const estimate = async (line) => (await cli.succeeds(`${line} --dry-run`)).stdout;
  assert.match(
    await estimate("scan Big --rcu 100 --out o"),
    /4\.1 GB in 4,000,000 .*\n.* 500,000 read.*\n.*1h 23m/,
  );
  assert.match(await estimate("count Big --index small --consistent-read"), /410 kB.*\n.* 100 read units/);
  assert.match(await estimate("scan New"), /Size: +unknown/);
  await cli.fails("scan Big --index other --dry-run", 1, /It has: small/);
  await cli.fails("scan Secret --dry-run", 1, /needs dynamodb:DescribeTable/);
  assert.ok(mock.requests.every(({ operation }) => operation === "DescribeTable"));
  assert.deepEqual(cli.files(), []);
});
