// Credentials, region and endpoint from flags, the environment and AWS's config files.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { mkdirSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import { numbered, startMock, startServer, table } from "../support/mock.mjs";
import { until } from "../support/reading.mjs";
import { workplace } from "./support.mjs";

const NO_KEYS = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined };
const NO_REGION = { AWS_REGION: undefined };
const NO_ENDPOINT = { AWS_ENDPOINT_URL: undefined };
const keys = (id) => `aws_access_key_id = ${id}\naws_secret_access_key = secret`;

async function setUp(t) {
  const serve = table(numbered(3));
  const [mock, other] = [await startMock(t, serve), await startMock(t, serve)];
  const cli = workplace(mock);
  mkdirSync(cli.path(".aws/sso/cache"), { recursive: true });
  writeFileSync(cli.path(".aws/credentials"), `[default]\n${keys("DEFAULT")}\n[prod]\n${keys("PROD")}\n`);
  const printed = JSON.stringify({ Version: 1, AccessKeyId: "PROCESS", SecretAccessKey: "secret" });
  writeFileSync(cli.path("keys.json"), printed);
  writeFileSync(
    cli.path(".aws/config"),
    `[default]
region = eu-west-1
[profile prod]
region = ap-south-1
endpoint_url = ${other.connection.endpoint}
[profile tool]
credential_process = cat keys.json
endpoint_url = ${mock.connection.endpoint}
services = local
[services local]
dynamodb =
  endpoint_url = ${other.connection.endpoint}
[profile role]
role_arn = arn:aws:iam::111122223333:role/reader
source_profile = prod
mfa_serial = device
[profile sso]
sso_start_url = start
sso_region = us-west-2
sso_account_id = 111122223333
sso_role_name = reader
`,
  );

  /** The key id and region that a command signs with, and the server that it asks. */
  async function signer(flags, env) {
    mock.requests.length = other.requests.length = 0;
    const { stdout, stderr } = await cli.succeeds(`count ${flags} --quiet`, env);
    assert.deepEqual([stdout, stderr], ["3\n", ""]);
    const [, id, region] = /Credential=(\w+)\/\d+\/([\w-]+)/.exec(
      (mock.requests[0] ?? other.requests[0]).headers.authorization,
    );
    return `${id} ${region} ${mock.requests.length > 0 ? "mock" : "other"}`;
  }
  return { cli, mock, signer };
}

test("flags beat the environment, which beats the profile", async (t) => {
  const { mock, signer } = await setUp(t);
  for (const [flags, env, expected] of [
    ["T", {}, "test us-east-1 mock"],
    ["T", NO_REGION, "test eu-west-1 mock"],
    ["T", { ...NO_KEYS, ...NO_REGION }, "DEFAULT eu-west-1 mock"],
    ["T --profile prod", {}, "PROD us-east-1 mock"],
    ["T --profile prod", { ...NO_REGION, ...NO_ENDPOINT }, "PROD ap-south-1 other"],
    [
      `T --profile prod --region sa-east-1 --endpoint-url ${mock.connection.endpoint}`,
      NO_ENDPOINT,
      "PROD sa-east-1 mock",
    ],
    ["T", { AWS_PROFILE: "prod", ...NO_KEYS }, "PROD us-east-1 mock"],
    ["T", { AWS_PROFILE: "prod", ...NO_REGION }, "test ap-south-1 mock"],
    ["T --profile tool", NO_ENDPOINT, "PROCESS us-east-1 other"],
    ["arn:aws:dynamodb:ca-central-1:111122223333:table/T", {}, "test ca-central-1 mock"],
  ]) {
    assert.equal(await signer(flags, env), expected, `${flags} ${JSON.stringify(env)}`);
  }
});

test("an SSO login is used, and its absence explained", async (t) => {
  const { cli, signer } = await setUp(t);
  const roleCredentials = {
    accessKeyId: "SSO",
    secretAccessKey: "s",
    sessionToken: "t",
    expiration: Date.now() + 36e5,
  };
  const portal = await startMock(t, () => ({ roleCredentials }));
  const env = { AWS_ENDPOINT_URL_SSO: portal.connection.endpoint };
  await cli.fails("count T --profile sso", 1, /aws sso login --profile sso/, env);
  const cache = `.aws/sso/cache/${createHash("sha1").update("start").digest("hex")}.json`;
  writeFileSync(
    cli.path(cache),
    JSON.stringify({ accessToken: "token", expiresAt: new Date(Date.now() + 36e5) }),
  );
  assert.equal(await signer("T --profile sso", env), "SSO us-east-1 mock");
});

test("a role that needs MFA asks for the code", async (t) => {
  const { cli, mock } = await setUp(t);
  let asked;
  const sts = await startServer(t, async (request, response) => {
    asked = new URLSearchParams(Buffer.concat(await request.toArray()).toString());
    response.end(`<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>ROLE</AccessKeyId>
      <SecretAccessKey>s</SecretAccessKey><SessionToken>t</SessionToken><Expiration>2999-01-01T00:00:00Z</Expiration>
      </Credentials></AssumeRoleResult></AssumeRoleResponse>`);
  });
  const env = { AWS_ENDPOINT_URL_STS: sts };
  const { child, output, ended } = cli.terminal('"$SEGSCAN" count T --profile role --quiet', env);
  await until(() => output.stdout.includes("MFA code for device"));
  child.stdin.write("123456\n");
  assert.equal((await ended).code, 0, output.stdout);
  assert.equal(asked.get("TokenCode"), "123456");
  assert.match(mock.requests[0].headers.authorization, /Credential=ROLE/);
});

test("what is missing is named before any request", async (t) => {
  const { cli, mock } = await setUp(t);
  await cli.fails("scan T --profile typo", 2, /no AWS profile "typo"/);
  const bare = workplace(mock);
  await bare.fails("scan T", 2, /No region. Add --region/, NO_REGION);
  await bare.fails("scan T --out o", 1, /No AWS credentials.*\n.*aws configure/, NO_KEYS);
  assert.deepEqual([mock.requests, bare.files()], [[], []]);
});

test("a file is not resumed as someone else", async (t) => {
  const { cli } = await setUp(t);
  await cli.fails("scan T --profile prod --out o --max-read-units 1", 3, /--resume/);
  await cli.fails("scan T --out o --resume", 1, /started with --profile prod/);
});
