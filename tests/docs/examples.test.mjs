// The examples, as the packed package ships them, against real servers.
import assert from "node:assert/strict";
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  writeFileSync,
} from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";
import { paginateScan } from "@aws-sdk/client-dynamodb";
import { marshall, unmarshall } from "@aws-sdk/util-dynamodb";
import { parse } from "csv-parse/sync";
import { unstable_getMiniflareWorkerOptions } from "wrangler";
import { startEmbedded } from "../../scripts/embedded.mjs";
import { localWorkerd } from "../../scripts/miniflare.mjs";
import { lacks, python } from "../../scripts/programs.mjs";
import { bundleWithWrangler } from "../packaging/platforms.mjs";
import { startMinio } from "../support/minio.mjs";
import { exec, scratch } from "../support/packed.mjs";
import { environment, installWithPeers, range } from "./support.mjs";

const users = range(40).map((n) => ({
  id: `u${n}`,
  country: ["PT", "JP", "KE"][n % 3],
  email: `person${n}@mail.test`,
  phone: `555-${n}`,
}));
// Some orders have a customer who is gone, and some have none.
const orders = range(300).map((n) => ({
  id: `o${n}`,
  status: n % 2 ? "PAID" : "NEW",
  total: n + 0.5,
  ...(n % 50 > 0 && { customerId: `u${n % 45}` }),
}));
const products = range(200).map((n) => ({ sku: `p${n}`, name: `Café press ${n}`, price: n + 0.25, cost: n }));

const project = await installWithPeers();
const examples = join(project.dir, "app");
cpSync(join(project.dir, "node_modules/segscan/examples"), examples, { recursive: true });

const byId = (items) => items.toSorted((a, b) => a.id.localeCompare(b.id));

async function startDynamo(t, tables) {
  const dynamo = await startEmbedded();
  t.after(() => dynamo.close());
  for (const [name, items] of Object.entries(tables)) {
    const typed = items.map((item) => marshall(item));
    await dynamo.createTable(name, typed, { key: { [Object.keys(items[0])[0]]: "S" } });
  }
  return dynamo;
}

async function itemsOf({ client }, TableName) {
  const items = [];
  for await (const { Items } of paginateScan({ client }, { TableName })) items.push(...Items);
  return byId(items.map((item) => unmarshall(item)));
}

/** Gives `run(script, ...args)`, which resolves to the exit code and the output, and the folder that it runs in. */
function workplace(dynamo, minio) {
  const cwd = mkdtempSync(join(project.dir, "work-"));
  const env = environment(cwd, dynamo, minio);
  const run = (script, ...args) =>
    exec(process.execPath, [join(examples, script), ...args], { cwd, env }).then(
      (result) => ({ code: 0, ...result }),
      (error) => error,
    );
  return { cwd, run };
}

/** Deploys a folder to workerd by its own wrangler.toml. */
async function deploy(t, name, bindings) {
  const folder = join(examples, name);
  const { workerOptions } = unstable_getMiniflareWorkerOptions(join(folder, "wrangler.toml"));
  const miniflare = localWorkerd({
    ...workerOptions,
    ...(await bundleWithWrangler(folder)),
    bindings: { ...workerOptions.bindings, ...bindings },
    handleStructuredLogs() {},
  });
  t.after(() => miniflare.dispose());
  return { miniflare, bucket: await miniflare.getR2Bucket("LAKE") };
}

test("filtered-csv.js", async (t) => {
  const { cwd, run } = workplace(await startDynamo(t, { Orders: orders }));
  const { stdout, stderr } = await run("filtered-csv.js");
  assert.equal(stdout, "100 of 300 orders\n", stderr);
  const paid = orders.filter(({ status, total }) => status === "PAID" && total >= 100);
  assert.deepEqual(
    byId(parse(readFileSync(join(cwd, "paid.csv")), { columns: true })),
    byId(paid.map(({ id, customerId, total }) => ({ id, customerId, total: String(total) }))),
  );
});

test("backfill.js", async (t) => {
  const dynamo = await startDynamo(t, { Orders: orders, Users: users });
  const { cwd, run } = workplace(dynamo);
  // The join alone costs over 20 read units, so no machine can finish within this first slice.
  const first = await run("backfill.js", "--seconds=3", "--rcu=3");
  assert.equal(first.code, 3, first.stderr);
  assert.ok(existsSync(join(cwd, "backfill.cursor")));
  const last = await run("backfill.js", "--seconds=600");
  assert.deepEqual([last.code, last.stdout], [0, "Done\n"], last.stderr);
  assert.deepEqual(readdirSync(cwd), []);
  const filled = orders.map((order) => {
    const customer = users.find(({ id }) => id === order.customerId);
    return customer ? { ...order, country: customer.country } : order;
  });
  assert.deepEqual(await itemsOf(dynamo, "Orders"), byId(filled));
});

test("scrubbed-copy.js", async (t) => {
  const [source, target] = [await startDynamo(t, { Users: users }), await startDynamo(t, {})];
  const { stdout, stderr } = await workplace(source).run("scrubbed-copy.js", target.connection.endpoint);
  assert.equal(stdout, "Copied 40 users\n", stderr);
  const scrubbed = users.map(({ id, country }) => ({ id, country, email: `${id}@example.com` }));
  assert.deepEqual(await itemsOf(target, "Users"), byId(scrubbed));
  assert.deepEqual(await itemsOf(source, "Users"), byId(users));
});

test("verified-backup.js", { skip: lacks.conda() }, async (t) => {
  const minio = await startMinio();
  t.after(() => minio.stop());
  const bucket = await minio.bucket();
  const backUp = (dynamo) => workplace(dynamo, minio).run("verified-backup.js", `s3://${bucket}/o`, "monday");
  const dynamo = await startDynamo(t, { Orders: orders });
  const whole = await backUp(dynamo);
  assert.equal(whole.code, 0, whole.stderr);
  assert.match(whole.stdout, /is whole, with 300 items\n$/);

  const changed = await backUp(await startDynamo(t, { Orders: orders.with(7, { id: "o7" }) }));
  assert.deepEqual([changed.code, changed.stdout], [4, `${whole.stdout}The table has changed since\n`]);

  const listing = await (await minio.call(`${bucket}?list-type=2`)).text();
  await minio.call(`${bucket}/${listing.match(/<Key>([^<]+\.gz)</)[1]}`, { method: "PUT", body: "damaged" });
  const damaged = await backUp(dynamo);
  assert.equal(damaged.code, 1);
  assert.match(damaged.stderr, /Corrupt/);
});

test("nightly-delta", { skip: lacks.python() }, async (t) => {
  // Enough pages for several slices.
  const large = orders.map((order) => ({ ...order, note: "x".repeat(60_000) }));
  const dynamo = await startDynamo(t, { Orders: large });
  const { endpoint, credentials } = dynamo.connection;
  const { miniflare, bucket } = await deploy(t, "nightly-delta", {
    AWS_ENDPOINT_URL: endpoint,
    AWS_ACCESS_KEY_ID: credentials.accessKeyId,
    AWS_SECRET_ACCESS_KEY: credentials.secretAccessKey,
    MAX_REQUESTS: 25,
  });
  const worker = await miniflare.getWorker();
  const commits = async () => (await bucket.list({ prefix: "orders/_delta_log/0" })).objects.length;
  const tick = async (day) =>
    assert.equal((await worker.scheduled({ scheduledTime: new Date(day) })).outcome, "ok");
  for (const [before, day] of ["2027-01-02", "2027-01-03"].entries()) {
    let slices = 0;
    for (; (await commits()) === before; slices++) await tick(day);
    assert.ok(slices > 1, `${slices} slices`);
    await tick(day);
    assert.equal(await commits(), before + 1);
  }

  const copy = scratch();
  for (const { key } of (await bucket.list()).objects) {
    mkdirSync(dirname(join(copy, key)), { recursive: true });
    writeFileSync(join(copy, key), Buffer.from(await (await bucket.get(key)).arrayBuffer()));
  }
  const program = `import deltalake, json, os
rows = deltalake.DeltaTable("orders").to_pyarrow_table(columns=["id", "total"]).to_pylist()
print(json.dumps(rows, default=float), flush=True)
os._exit(0)`;
  const { stdout } = await exec(await python(), ["-c", program], { cwd: copy });
  assert.deepEqual(byId(JSON.parse(stdout)), byId(orders.map(({ id, total }) => ({ id, total }))));
});

test("lance-lookup", async (t) => {
  const { cwd, run } = workplace(await startDynamo(t, { Products: products }));
  const exported = await run("../node_modules/segscan/dist/cli.js", "export", "Products", "./products.lance");
  assert.equal(exported.code, 0, exported.stderr);
  const { miniflare, bucket } = await deploy(t, "lance-lookup");
  for (const entry of readdirSync(cwd, { recursive: true, withFileTypes: true })) {
    const path = join(entry.parentPath, entry.name);
    if (entry.isFile()) await bucket.put(path.slice(cwd.length + 1), new Uint8Array(readFileSync(path)));
  }
  const get = (sku) => miniflare.dispatchFetch(`http://localhost/?sku=${sku}`);
  const wanted = [products[0], products[77], products[199]];
  const found = await Promise.all(wanted.map(async ({ sku }) => (await get(sku)).json()));
  assert.deepEqual(
    found,
    wanted.map(({ cost, ...shown }) => shown),
  );
  const missing = await get("nothing");
  assert.deepEqual([missing.status, await missing.text()], [404, "No such product"]);
});
