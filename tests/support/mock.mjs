// A stand-in for DynamoDB's Scan and Query on loopback, for faults that no real server makes on demand.
import { once } from "node:events";
import { createServer } from "node:http";
import { crc32 } from "node:zlib";

export const credentials = { accessKeyId: "test", secretAccessKey: "testtest" };

/** Typed items with the keys "k0", "k1" and so on. */
export const numbered = (count, more = () => ({})) =>
  Array.from({ length: count }, (_, n) => ({ pk: { S: `k${n}` }, n: { N: String(n) }, ...more(n) }));

/** Pages through `items` as DynamoDB does. Item `i` is in segment `i % TotalSegments`. */
export function table(items, pageSize = 10) {
  return ({ input }) => {
    const { Segment = 0, TotalSegments = 1, ExclusiveStartKey, Limit = pageSize, Select } = input;
    const own = items.filter((_, at) => at % TotalSegments === Segment);
    const from = ExclusiveStartKey ? own.findIndex((item) => item.pk.S === ExclusiveStartKey.pk.S) + 1 : 0;
    const page = own.slice(from, from + Math.min(Limit, pageSize));
    return {
      Items: Select === "COUNT" ? undefined : page,
      Count: page.length,
      ScannedCount: page.length,
      LastEvaluatedKey: from + page.length < own.length ? { pk: page.at(-1).pk } : undefined,
      ConsumedCapacity: { CapacityUnits: Math.ceil(JSON.stringify(page).length / 4096) / 2 },
    };
  };
}

/** A service's error, for a handler to return. */
export const failure = (name, status = 400, message = "As the test asked") => ({
  status,
  body: JSON.stringify({ __type: `com.amazonaws.dynamodb.v20120810#${name}`, message }),
});

/** Runs a listener of Node's on loopback until the test `t` ends, and gives its origin. */
export async function startServer(t, listener) {
  const server = createServer(listener).listen(0, "127.0.0.1");
  await once(server, "listening");
  t.after(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/**
 * Serves until the test `t` ends. `handler({ input, operation, headers, index, response })` gives a reply as an
 * object, or `{ status, headers, body }`, or nothing if it answers through `response` itself or never.
 */
export async function startMock(t, handler) {
  const mock = { requests: [], inFlight: 0 };
  const endpoint = await startServer(t, async (message, response) => {
    // A cancelled scan may hang up before its request is read.
    const parts = await message.toArray().catch(() => undefined);
    if (!parts) return;
    const input = JSON.parse(Buffer.concat(parts).toString() || "{}");
    const operation = message.headers["x-amz-target"]?.split(".")[1];
    const request = { input, operation, headers: message.headers, index: mock.requests.length, response };
    mock.requests.push(request);
    mock.inFlight++;
    response.on("close", () => mock.inFlight--);
    const reply = await handler(request);
    if (!reply) return;
    const { status = 200, headers, body } = "body" in reply ? reply : { body: JSON.stringify(reply) };
    response.writeHead(status, {
      "content-type": "application/x-amz-json-1.0",
      "content-length": Buffer.byteLength(body),
      "x-amz-crc32": crc32(body),
      "x-amzn-requestid": `request-${request.index}`,
      ...headers,
    });
    response.end(body);
  });
  /** Options for `scan()`. */
  mock.connection = { endpoint, region: "us-east-1", credentials };
  return mock;
}
