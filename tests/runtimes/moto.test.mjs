// moto checks signatures as AWS does, which dynalite does not.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { test } from "node:test";
import { DynamoDBClient } from "@aws-sdk/client-dynamodb";
import { AwsClient } from "aws4fetch";
import { describeTable, query, scan } from "segscan";
import { readBackup, writeTable } from "segscan/backup";
import { createTable } from "../../scripts/embedded.mjs";
import { lacks, python } from "../../scripts/programs.mjs";
import { credentials, numbered } from "../support/mock.mjs";
import { installProject } from "../support/packed.mjs";
import { coded, input, ns, range, until } from "../support/reading.mjs";
import { startWorker } from "../support/workerd.mjs";

const skip = lacks.python();

async function startMoto(t) {
  const server = await python("moto_server");
  const moto = spawn(server, ["--host", "127.0.0.1", "--port", "0"], { stdio: ["ignore", "ignore", "pipe"] });
  const ended = once(moto, "close");
  t.after(() => moto.kill() && ended);
  let log = "";
  moto.stderr.on("data", (chunk) => {
    log += chunk;
  });
  const address = () => log.match(/(http:\/\/127\.0\.0\.1:\d+)\D/)?.[1];
  await until(() => address() ?? assert.equal(moto.exitCode, null, log));
  return address();
}

/** Makes a user and a role that may do anything, and gives their keys. */
async function makeKeys(endpoint) {
  const call = async (service, Action, parameters) => {
    const client = new AwsClient({ ...credentials, service, region: "us-east-1", retries: 0 });
    const response = await client.fetch(endpoint, {
      body: String(new URLSearchParams({ Action, ...parameters })),
      headers: { "content-type": "application/x-www-form-urlencoded" },
    });
    const xml = await response.text();
    assert.ok(response.ok, xml);
    const field = (name) => xml.match(`<${name}>([^<]+)`)?.[1];
    return {
      arn: field("Arn"),
      accessKeyId: field("AccessKeyId"),
      secretAccessKey: field("SecretAccessKey"),
      sessionToken: field("SessionToken"),
    };
  };
  const allow = (statement) =>
    JSON.stringify({ Version: "2012-10-17", Statement: [{ Effect: "Allow", ...statement }] });
  const policy = { PolicyName: "all", PolicyDocument: allow({ Action: "*", Resource: "*" }) };
  await call("iam", "CreateUser", { UserName: "reader" });
  await call("iam", "PutUserPolicy", { UserName: "reader", ...policy });
  const trust = allow({ Action: "sts:AssumeRole", Principal: { AWS: "*" } });
  const { arn } = await call("iam", "CreateRole", { RoleName: "reader", AssumeRolePolicyDocument: trust });
  await call("iam", "PutRolePolicy", { RoleName: "reader", ...policy });
  return {
    user: await call("iam", "CreateAccessKey", { UserName: "reader" }),
    session: await call("sts", "AssumeRole", { RoleArn: arn, RoleSessionName: "test" }),
  };
}

/** Has a table with these items, and checks every request from then on. */
async function startStrictMoto(t, items) {
  const connection = { endpoint: await startMoto(t), region: "us-east-1" };
  const client = new DynamoDBClient({ ...connection, credentials: { ...credentials } });
  await createTable(client, input.TableName, items);
  client.destroy();
  const keys = await makeKeys(connection.endpoint);
  await fetch(`${connection.endpoint}/moto-api/reset-auth`, { method: "POST", body: "0" });
  return { connection, ...keys };
}

test("moto accepts our signatures, with a session token too, and refuses wrong keys", { skip }, async (t) => {
  const { connection, user, session } = await startStrictMoto(t, numbered(30));
  const filtered = {
    ...input,
    Limit: 7,
    FilterExpression: "pk <> :text",
    ExpressionAttributeValues: { ":text": "é😀 +%" },
  };
  const byKey = { ...input, KeyConditionExpression: "pk = :pk", ExpressionAttributeValues: { ":pk": "k1" } };
  for (const keys of [user, session]) {
    const options = { ...connection, credentials: keys };
    assert.deepEqual(ns(await scan(filtered, { ...options, segments: 2 }).toArray()), range(30));
    assert.equal(await query(byKey, options).count(), 1);
    assert.equal((await describeTable(input, options)).ItemCount, 30);
    const wrongSecret = { ...connection, credentials: { ...keys, secretAccessKey: "wrong" } };
    await assert.rejects(scan(input, wrongSecret).count(), coded("SignatureDoesNotMatch", /signature/));
  }
  for (const sessionToken of ["wrong", undefined]) {
    await assert.rejects(scan(input, { ...connection, credentials: { ...session, sessionToken } }).count(), {
      status: 403,
    });
  }
});

test("moto accepts writes that the runtime has hashed, and short ones that it has not", {
  skip,
}, async (t) => {
  const { connection, user } = await startStrictMoto(t, []);
  const options = { ...connection, credentials: user };
  const worker = await startWorker(
    await installProject(),
    `import { readBackup, writeTable } from "segscan/backup";
     export default {
       async fetch(request) {
         const { lines, input, options } = await request.json();
         const reader = readBackup({ ids: [0], read: () => lines });
         return Response.json(await writeTable(reader, input, { ...options, allowNonEmpty: true }));
       },
     };`,
  );
  t.after(() => worker.stop());
  // One batch of 25 items, and one of a single item.
  const linesOf = (name) =>
    range(26)
      .map((n) => JSON.stringify({ pk: { S: name + n }, text: { S: "é😀".repeat(200) } }))
      .join("\n");
  await writeTable(readBackup({ ids: [0], read: () => linesOf("node") }), input, options);
  const response = await worker.post("/", { lines: linesOf("workerd"), input, options });
  assert.ok(response.ok, worker.logged.join(""));
  assert.equal(await scan(input, options).count(), 52);
});
