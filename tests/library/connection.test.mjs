// Where requests go, and as whom.
import assert from "node:assert/strict";
import { test } from "node:test";
import { inspect } from "node:util";
import { DynamoDBClient, ScanCommand } from "@aws-sdk/client-dynamodb";
import { AwsV4Signer } from "aws4fetch";
import { scan, scanSegment } from "segscan";
import { credentials, failure, numbered, table } from "../support/mock.mjs";
import { answering, coded, input, ns, range, readerOf, rejection, serve } from "../support/reading.mjs";

const pages = table(numbered(160), 5);
const withToken = (sessionToken, more) => ({ ...credentials, sessionToken, ...more });
const tokenOf = ({ headers }) => headers["x-amz-security-token"];
const scope = ({ authorization }) => authorization.match(/Credential=(\w+)\/\d+\/([^,]+)/).slice(1);

/** The request that a scan would send. */
async function recorded(options) {
  let request;
  const { fetch } = answering((asked) => {
    request = asked;
    return { Items: [] };
  });
  await scan(input, { segments: 1, ...options, fetch }).count();
  return request;
}

/** Replaces all AWS variables for the length of the test. */
function setVariables(t, variables) {
  const original = process.env;
  process.env = Object.fromEntries(Object.entries(variables).map(([name, value]) => [`AWS_${name}`, value]));
  t.after(() => {
    process.env = original;
  });
}

test("URLs and signing regions are the AWS SDK's", async () => {
  const regions =
    "us-east-1 eu-central-2 xx-new-9 cn-north-1 us-gov-west-1 eusc-de-east-1 us-iso-east-1 us-isob-east-1 us-isof-south-1 eu-isoe-west-1 fips-us-east-1 us-west-2-fips";
  const [ours, theirs] = [{}, {}];
  for (const region of regions.split(" ")) {
    for (const flags of range(4)) {
      const options = {
        region,
        credentials: { ...credentials },
        useFipsEndpoint: flags > 1,
        useDualstackEndpoint: flags % 2 > 0,
      };
      const name = JSON.stringify([region, options.useFipsEndpoint, options.useDualstackEndpoint]);
      const { url, headers } = await recorded(options);
      ours[name] = [url, ...scope(headers)];
      const handle = ({ protocol, hostname, path, headers }) => {
        theirs[name] = [`${protocol}//${hostname}${path}`, ...scope(headers)];
        return { response: { statusCode: 200, headers: {}, body: Buffer.from("{}") } };
      };
      await new DynamoDBClient({ ...options, defaultsMode: "standard", requestHandler: { handle } }).send(
        new ScanCommand(input),
      );
    }
  }
  assert.deepEqual(ours, theirs);
});

test("signatures are those of another signer, for any port, path, token and text", async (t) => {
  const mock = await serve(t, pages);
  for (const [path, keys] of [
    ["", credentials],
    ["/a proxy/é", withToken("to/ken+=")],
  ]) {
    let sent;
    const recording = (url, init) => {
      sent = { url, ...init };
      return fetch(url, init);
    };
    const options = {
      endpoint: new URL(mock.connection.endpoint + path),
      credentials: keys,
      fetch: recording,
    };
    await mock
      .scan(options, { FilterExpression: "a = :a", ExpressionAttributeValues: { ":a": "é😀\n" } })
      .count();
    const { authorization, "accept-encoding": _, ...headers } = sent.headers;
    const { url, body } = sent;
    const datetime = headers["x-amz-date"];
    const signer = new AwsV4Signer({
      ...keys,
      url,
      body,
      headers,
      datetime,
      allHeaders: true,
      service: "dynamodb",
      region: "us-east-1",
    });
    assert.equal(authorization, await signer.authHeader());
  }
});

const keys = { ACCESS_KEY_ID: "fromEnv", SECRET_ACCESS_KEY: "secret", REGION: "eu-west-1" };
const [one, two] = ["http://127.0.0.1/one", "http://127.0.0.1/two"];
const regional = "https://dynamodb.eu-west-1.amazonaws.com/";
for (const [variables, options, url] of [
  [{ DEFAULT_REGION: "us-west-2" }, {}, regional],
  [{ REGION: "", DEFAULT_REGION: "eu-west-1", ENDPOINT_URL: "" }, {}, regional],
  [{ REGION: "us-west-2" }, { region: "eu-west-1" }, regional],
  [{ ENDPOINT_URL: one }, {}, one],
  [{ ENDPOINT_URL: one, ENDPOINT_URL_DYNAMODB: two }, {}, two],
  [{ ENDPOINT_URL_DYNAMODB: two }, { endpoint: one }, one],
  [{ ENDPOINT_URL: one, IGNORE_CONFIGURED_ENDPOINT_URLS: "true" }, {}, regional],
  [
    { USE_FIPS_ENDPOINT: "TRUE", USE_DUALSTACK_ENDPOINT: "true" },
    {},
    "https://dynamodb-fips.eu-west-1.api.aws/",
  ],
  [{ USE_FIPS_ENDPOINT: "true", USE_DUALSTACK_ENDPOINT: "false" }, { useFipsEndpoint: false }, regional],
]) {
  test(`the variables ${JSON.stringify(variables)} and the options ${JSON.stringify(options)}`, async (t) => {
    setVariables(t, { ...keys, ...variables });
    assert.equal((await recorded(options)).url, url);
  });
}

test("credentials come from the option or from the variables, never from both", async (t) => {
  setVariables(t, { ...keys, SESSION_TOKEN: "envToken" });
  const who = (request) => [scope(request.headers)[0], tokenOf(request)];
  assert.deepEqual(who(await recorded()), ["fromEnv", "envToken"]);
  assert.deepEqual(who(await recorded({ credentials })), ["test", undefined]);
});

test("a missing region or missing credentials name the mend", (t) => {
  setVariables(t, { ACCESS_KEY_ID: "alone" });
  assert.throws(() => scan(input, { credentials }), coded("InvalidInput", /region option.*AWS_REGION/));
  assert.throws(
    () => scan(input, { region: "us-east-1" }),
    coded("InvalidInput", /credentials option.*AWS_ACCESS_KEY_ID/),
  );
});

test("a provider is asked once for all segments, and once more when its grant expires", async (t) => {
  t.mock.timers.enable({ apis: ["Date"], now: Date.now() });
  const mock = await serve(t, (request) => {
    if (request.index === 12) t.mock.timers.tick(3_600_000);
    return pages(request);
  });
  let grants = 0;
  const provider = async () =>
    withToken(`grant${++grants}`, { expiration: new Date(Date.now() + 3_600_000) });
  assert.equal(await mock.scan({ credentials: provider }).count(), 160);
  assert.deepEqual(
    [grants, tokenOf(mock.requests[0]), tokenOf(mock.requests.at(-1))],
    [2, "grant1", "grant2"],
  );
});

const expiring = (request) =>
  request.index >= 3 && tokenOf(request) === "A" ? failure("ExpiredTokenException") : pages(request);

test("an expired token is refreshed once for all segments, past a provider's cache and its passing fault", async (t) => {
  for (const answers of [
    ["A", "B"],
    ["A", undefined, "B"],
  ]) {
    const provider = t.mock.fn(async () => {
      const token = answers[provider.mock.callCount()];
      return token ? withToken(token) : Promise.reject(new Error("Briefly down"));
    });
    assert.deepEqual(
      ns(await (await serve(t, expiring)).scan({ credentials: provider }).toArray()),
      range(160),
    );
    assert.deepEqual(
      provider.mock.calls.map((call) => call.arguments[0].forceRefresh),
      answers.map((_, at) => at > 0),
    );
  }
});

test("expired fixed keys stop the scan at once, with a cursor", async (t) => {
  const [mock, seen] = [await serve(t, expiring), []];
  const reader = mock.scan({ credentials: withToken("A") });
  const error = await rejection(reader.forEachBatch((batch) => seen.push(...batch)));
  coded("ExpiredTokenException")(error);
  assert.equal(reader.stats().retries, 0);
  assert.deepEqual(ns([...seen, ...(await mock.scan({ cursor: error.cursor }).toArray())]), range(160));
});

test("a provider that fails, gives nonsense or never answers is named", async () => {
  const cause = new Error("SSO session is over");
  const error = await rejection(readerOf([], { credentials: () => Promise.reject(cause) }).count());
  coded("CredentialsError", /SSO session is over/)(error);
  assert.equal(error.cause, cause);
  await assert.rejects(readerOf([], { credentials: () => {} }).count(), coded("InvalidInput", /accessKeyId/));
  const stuck = { credentials: () => new Promise(() => {}), retry: { attempts: 1, timeoutMs: 20 } };
  await assert.rejects(readerOf([], stuck).count(), coded("Timeout", /credentials provider/));
});

test("a wrong clock is corrected from the reply's date, and pages of a segment remember it", async (t) => {
  const serverTime = () => Date.now() - 3_600_000;
  const mock = await serve(t, (request) => {
    const signedAt = Date.parse(
      request.headers["x-amz-date"].replace(/(....)(..)(..T..)(..)/, "$1-$2-$3:$4:"),
    );
    if (Math.abs(signedAt - serverTime()) < 300_000) return pages(request);
    return {
      ...failure("InvalidSignatureException"),
      headers: { date: new Date(serverTime()).toUTCString() },
    };
  });
  const provider = t.mock.fn(() => credentials);
  const segment = scanSegment(input, { ...mock.connection, credentials: provider, segment: 0, segments: 1 });
  await segment.page((await segment.page()).lastKey);
  assert.deepEqual([mock.requests.length, provider.mock.callCount()], [3, 1]);
  assert.equal(await mock.scan().count(), 160);
});

test("secrets appear in no error, span, cursor or printed reader", async (t) => {
  const secret = withToken("TOKEN-SECRET", { secretAccessKey: "ACCESS-SECRET" });
  const mock = await serve(t, (request) =>
    failure("InvalidSignatureException", 400, `Signed: ${tokenOf(request)}`),
  );
  const told = [];
  const note = (...args) =>
    told.push(args) && { setAttribute: note, addEvent: note, setStatus: note, end: note };
  for (const options of [
    {},
    { credentials: { ...secret, sessionToken: "TOKEN\nSECRET" } },
    { credentials: async () => ({ ...secret, secretAccessKey: "SECRET\0" }) },
    { credentials: "ACCESS-SECRET" },
    { secretAccessKey: "ACCESS-SECRET" },
    { endpoint: mock.connection.endpoint.replace("//", "//user:SECRET@") },
  ]) {
    const reading = async () => {
      const reader = mock.scan({ credentials: secret, tracer: { startSpan: note }, ...options });
      told.push(reader, Buffer.from(reader.cursor(), "base64url").toString());
      await reader.count();
    };
    told.push(await rejection(reading()));
  }
  const printed = inspect(told, { depth: null, showHidden: true, maxArrayLength: null });
  assert.match(printed, /Signed: \[redacted\]/);
  assert.doesNotMatch(printed, /SECRET(?!_ACCESS_KEY)/);
});
