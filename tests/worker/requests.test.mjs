import assert from "node:assert/strict";
import { after, test } from "node:test";
import { parse } from "csv-parse/sync";
import worker, { createHandler, optionsFromEnv } from "segscan/worker";
import { startEmbedded } from "../../scripts/embedded.mjs";
import { sampleOrders } from "../../scripts/samples.mjs";
import { failure, numbered, table } from "../support/mock.mjs";
import { jsonLines } from "../support/reading.mjs";
import { assertRefused, headers, keysOf, serve, token, variablesFor } from "./support.mjs";

const orders = sampleOrders(200);
const dynamo = await startEmbedded();
after(() => dynamo.close());
await dynamo.createTable("Orders", orders, { indexes: { ByCity: { city: "S" } } });
await dynamo.createTable("Empty", []);

const handler = createHandler({
  token,
  tables: ["Orders", "Empty", "Absent"],
  connection: dynamo.connection,
});
const get = (name, query) =>
  handler(new Request(`http://worker.test/tables/${name}?${new URLSearchParams(query)}`, { headers }));
const text = async (query) => (await get("Orders", query)).text();
const small = table(numbered(30));

test("parameters choose the items", async () => {
  const inOsaka = {
    IndexName: "ByCity",
    FilterExpression: "#c = :c",
    ProjectionExpression: "pk",
    ExpressionAttributeNames: '{"#c":"city"}',
    ExpressionAttributeValues: '{":c":"Osaka"}',
  };
  const items = jsonLines(await text(inOsaka));
  assert.deepEqual(keysOf(items), keysOf(orders.filter(({ city }) => city.S === "Osaka")));
  assert.deepEqual(Object.keys(items[0]), ["pk"]);
});

test("a filter's numbers keep every digit, and its strings stay strings", async () => {
  const query = {
    FilterExpression: "paymentId = :id AND pk <> :text",
    ExpressionAttributeValues: `{":id": ${orders[6].paymentId.N}, ":text": "a \\" 12"}`,
  };
  assert.deepEqual(keysOf(jsonLines(await text(query))), ["ORDER#7"]);
});

test("parameters choose the format", async () => {
  const typed = jsonLines(await text({ typed: true })).map(({ Item }) => Item);
  assert.deepEqual(
    typed.find(({ pk }) => pk.S === "ORDER#1"),
    orders[0],
  );
  for (const columns of ["pk,city", '["pk","city"]']) {
    const response = await get("Orders", { format: "csv", columns });
    assert.equal(response.headers.get("content-type"), "text/csv; charset=utf-8");
    const rows = parse(await response.text(), { columns: true });
    assert.deepEqual([keysOf(rows), Object.keys(rows[0])], [keysOf(orders), ["pk", "city"]]);
  }
});

test("an empty table is an empty reply, an absent one 404 and a bad expression 400", async () => {
  const response = await get("Empty");
  assert.deepEqual([response.status, await response.text()], [200, ""]);
  await assertRefused(get("Absent"), 404, "ResourceNotFoundException");
  const malformed = get("Orders", { FilterExpression: "a =" });
  assert.match(await assertRefused(malformed, 400, "ValidationException"), /Filter/);
});

test("parameters reach DynamoDB, and formulas are escaped unless asked", async (t) => {
  const { ask, mock } = await serve(t, table(numbered(1, () => ({ f: { S: "=1" } }))));
  await (await ask("/tables/T?segments=3&Limit=7&ConsistentRead=true")).text();
  const { TotalSegments, Limit, ConsistentRead } = mock.requests[0].input;
  assert.deepEqual([TotalSegments, Limit, ConsistentRead], [3, 7, true]);
  assert.match(await (await ask("/tables/T?format=csv&columns=f")).text(), /'=1/);
  assert.match(await (await ask("/tables/T?format=csv&columns=f&escapeFormulas=false")).text(), /^=1/m);
});

test("nothing is sent for a request that is not allowed", async (t) => {
  const { ask, post, mock } = await serve(t, small, { maxSegments: 4, readUnitsPerSecond: 1e6 });
  for (const authorization of ["", "Bearer", token, `Bearer ${token}x`, `Bearer ${token.slice(0, -1)}`]) {
    await assertRefused(ask("/tables/T", { headers: { authorization } }), 401, "Unauthorized");
  }
  await assertRefused(ask("/tables/Other", { headers: {} }), 401, "Unauthorized");
  for (const name of ["Other", "t", "T/", "", "%", "constructor"]) {
    await assertRefused(ask(`/tables/${name}`), 404, "ResourceNotFoundException");
  }
  await assertRefused(ask("/"), 404, "NotFound");
  await assertRefused(ask("/tables/T", { method: "DELETE" }), 405, "MethodNotAllowed");
  for (const query of [
    `endpoint=${mock.connection.endpoint}`,
    ...["region=eu-west-1", "credentials=x", "TableName=Other", "maxBufferBytes=1e9", "cursor=x", "filter=a"],
    ...["segments=5", "segments=0", "segments=1.5", "segments=1&segments=2", "concurrency=7"],
    ...["readUnitsPerSecond=1000001", "readUnitsPerSecond=Infinity", "stopAfter.items=1"],
    ...["format=xml", "columns=a", "typed=yes", "format=csv&columns=a,a", "FilterExpression="],
    ...["ExpressionAttributeNames=[", "ExpressionAttributeValues=1"],
    'ExpressionAttributeValues={":a":{"S":"x"}}',
  ]) {
    await assertRefused(ask(`/tables/T?${query}`), 400, "InvalidInput");
  }
  await assertRefused(post("/tables/T", "nonsense"), 400, "InvalidCursor");
  await assertRefused(post("/tables/T", "a".repeat(300_000)), 413, "InvalidCursor");
  assert.equal(mock.requests.length, 0);
  assert.equal(jsonLines(await (await ask("/tables/T")).text()).length, 30);
  assert.equal(mock.requests[0].input.TotalSegments, 4);
});

test("without its settings the Worker serves nothing", async (t) => {
  const { mock } = await serve(t, small);
  const env = variablesFor(mock.connection, "Other, T");
  const ask = (changes) =>
    worker.fetch(new Request("http://worker.test/tables/T", { headers }), { ...env, ...changes });
  for (const [name, value] of [
    ["SEGSCAN_TOKEN", undefined],
    ["SEGSCAN_TOKEN", "hunter2"],
    ["SEGSCAN_TABLES", ""],
    ["SEGSCAN_READ_UNITS_PER_SECOND", "lots"],
    ["SEGSCAN_MAX_DOWNLOADS", 9],
    ["SEGSCAN_CORS_ORIGINS", "example.com"],
  ]) {
    const message = await assertRefused(ask({ [name]: value }), 500, "NotConfigured");
    assert.ok(message.includes(name) && !message.includes("hunter2"), message);
  }
  const log = t.mock.method(console, "error", () => {});
  await assertRefused(ask({ AWS_ENDPOINT_URL: "not a URL" }), 500, "NotConfigured");
  assert.match(log.mock.calls[0].arguments[0].cause.message, /endpoint must be/);
  assert.equal(mock.requests.length, 0);
  assert.equal(jsonLines(await (await ask({})).text()).length, 30);
  assert.throws(() => createHandler({ ...optionsFromEnv(env), readUnits: 5 }), /readUnits is not an option/);
});

test("a failure before the first byte has a fitting status, and tells only the log why", async (t) => {
  const secret = "arn:aws:iam::123456789012:role/private";
  const connection = { retry: { attempts: 1, throttleMs: 0 } };
  for (const [code, upstream, status] of [
    ["AccessDeniedException", 400, 502],
    ["InternalServerError", 500, 502],
    ["ThrottlingException", 400, 503],
  ]) {
    const { ask, post, errors } = await serve(t, () => failure(code, upstream, secret), { connection });
    for (const send of [ask, post]) {
      assert.doesNotMatch(await assertRefused(send("/tables/T"), status, code), /arn:/);
      assert.ok(errors.pop().message.includes(secret));
    }
  }
  const silent = await serve(t, () => {}, { connection: { retry: { attempts: 1, timeoutMs: 20 } } });
  assert.doesNotMatch(await assertRefused(silent.ask("/tables/T"), 504, "Timeout"), /127\.0/);
});

test("a table's name stays text in headers", async (t) => {
  const name = 'a"; b\r\nx: ü/c';
  const { ask, mock } = await serve(t, small, { tables: [name], basePath: "/api" });
  const response = await ask(`/api/tables/${encodeURIComponent(name)}`);
  await response.text();
  assert.equal(response.headers.get("content-disposition"), 'attachment; filename="a___b__x____c.ndjson"');
  assert.equal(mock.requests[0].input.TableName, name);
});

test("there is no CORS but for the origins named", async (t) => {
  const origin = "https://app.example";
  const allowed = async ({ ask }, method, origin) => {
    const response = await ask("/tables/T", { method, headers: { origin } });
    return [response.status, response.headers.get("access-control-allow-origin")];
  };
  assert.deepEqual(await allowed(await serve(t, small), "OPTIONS", origin), [401, null]);
  const open = await serve(t, small, { corsOrigins: [origin] });
  assert.deepEqual(await allowed(open, "OPTIONS", origin), [204, origin]);
  assert.deepEqual(await allowed(open, "GET", origin), [401, origin]);
  assert.deepEqual(await allowed(open, "OPTIONS", `${origin}.test`), [401, null]);
});
