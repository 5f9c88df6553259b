// A table and a bucket behind one `fetch`, in memory, and a check of backups that uses nothing of segscan's.
import assert from "node:assert/strict";
import { createHash } from "node:crypto";
import { readdirSync, readFileSync } from "node:fs";
import { join, relative } from "node:path";
import { gunzipSync } from "node:zlib";
import { scan } from "segscan";
import { writeBackup } from "segscan/backup";
import { credentials } from "../support/mock.mjs";
import { jsonLines } from "../support/reading.mjs";

export const DEFINITION = {
  TableName: "Orders",
  TableArn: "arn:aws:dynamodb:us-east-1:000000000000:table/Orders",
  KeySchema: [{ AttributeName: "pk", KeyType: "HASH" }],
};

const md5 = (bytes, encoding = "base64") => createHash("md5").update(bytes).digest(encoding);
const s3Error = (status, code) => new Response(`<Error><Code>${code}</Code></Error>`, { status });
export const dynamoError = (name, status = 400) => Response.json({ __type: `x#${name}` }, { status });

/** Unlike a place in a list, a key keeps its segment and its order while other items come and go. */
function dynamo(world, operation, input) {
  if (operation === "DescribeTable") return { Table: DEFINITION };
  if (operation === "BatchGetItem") {
    const [[name, { Keys }]] = Object.entries(input.RequestItems);
    return { Responses: { [name]: Keys.map((key) => ({ ...key, found: { BOOL: true } })) } };
  }
  const { Segment = 0, TotalSegments = 1, ExclusiveStartKey, Limit = 10 } = input;
  const rest = world.items
    .filter(({ pk, n }) => n.N % TotalSegments === Segment && pk.S > (ExclusiveStartKey?.pk.S ?? ""))
    .sort((a, b) => (a.pk.S < b.pk.S ? -1 : 1));
  const Items = rest.slice(0, Math.min(Limit, 10));
  const LastEvaluatedKey = Items.length < rest.length ? { pk: Items.at(-1).pk } : undefined;
  const Count = Items.length;
  return { Items, Count, ScannedCount: Count, LastEvaluatedKey, ConsumedCapacity: { CapacityUnits: 1 } };
}

function bucket(objects, key, query, { method, headers, body }) {
  const etag = (bytes) => `"${md5(bytes, "hex")}"`;
  const old = objects.get(key);
  if (query.has("list-type")) {
    const prefix = query.get("prefix");
    const entries = [...objects.keys()]
      .filter((key) => key.startsWith(prefix))
      .map((key) => {
        const end = query.has("delimiter") ? key.indexOf("/", prefix.length) + 1 : 0;
        if (end) return `<CommonPrefixes><Prefix>${key.slice(0, end)}</Prefix></CommonPrefixes>`;
        return `<Contents><Key>${key}</Key><Size>${objects.get(key).length}</Size></Contents>`;
      });
    return new Response(`<List><IsTruncated>false</IsTruncated>${[...new Set(entries)].join("")}</List>`);
  }
  if (method === "GET")
    return old ? new Response(old, { headers: { etag: etag(old) } }) : s3Error(404, "NoSuchKey");
  if (method === "DELETE")
    return (objects.delete(key) && new Response(null, { status: 204 })) || new Response();
  const isUnmet = headers["if-match"]
    ? !old || etag(old) !== headers["if-match"]
    : headers["if-none-match"] && old;
  if (isUnmet) return s3Error(412, "PreconditionFailed");
  objects.set(key, Buffer.from(body));
  return new Response(null, { headers: { etag: etag(body) } });
}

/** `world.fault({ call, nth, answer, signal })` may answer instead, where `call` is such as "Scan" or "PUT p/key". */
export function newWorld(items) {
  const world = { items, objects: new Map(), calls: [], fault: () => {} };
  const through = (fault) => async (address, init) => {
    const url = new URL(address);
    const operation = init.headers["x-amz-target"]?.split(".")[1];
    const key = decodeURIComponent(url.pathname.slice("/b/".length));
    const call = operation ?? `${init.method} ${key}`;
    const answer = () =>
      operation
        ? Response.json(dynamo(world, operation, JSON.parse(init.body)))
        : bucket(world.objects, key, url.searchParams, init);
    const nth = world.calls.push(call);
    await new Promise(setImmediate);
    return (await (fault ?? world.fault)({ call, nth, answer, signal: init.signal })) ?? answer();
  };
  const connection = { endpoint: "http://127.0.0.1:1", region: "us-east-1", credentials };
  world.scan = (options = {}, input = {}, fault = undefined) =>
    scan(
      { TableName: "Orders", ...input },
      { ...connection, fetch: through(fault), segments: 3, ...options },
    );
  world.store = (fault) => ({ s3: connection, fetch: through(fault) });
  /** Each page gets a file of its own, or nearly. */
  world.backUp = (reader, options = {}, fault = undefined) =>
    writeBackup(reader, "s3://b/p", { ...world.store(fault), chunkBytes: 1, ...options });
  world.summaries = () => [...world.objects.keys()].filter((key) => key.endsWith("manifest-summary.json"));
  world.check = (receipt) => checkBackup(world.objects, receipt.folder.replace("s3://b/", ""), receipt);
  return world;
}

/** A folder's files by their relative paths. */
export function filesOf(root) {
  const files = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const paths = files.map((entry) => join(entry.parentPath, entry.name));
  return new Map(paths.map((path) => [relative(root, path).replaceAll("\\", "/"), readFileSync(path)]));
}

/** Checks that the manifests and `data/` agree to the byte, and gives the typed items. */
export function checkBackup(objects, folder, receipt) {
  const read = (name) => objects.get(`${folder}/${name}`);
  const lines = (bytes) => jsonLines(String(bytes));
  for (const name of ["manifest-summary", "manifest-files"]) {
    assert.equal(read(`${name}.md5`).toString(), md5(read(`${name}.json`)));
  }
  const summary = JSON.parse(read("manifest-summary.json"));
  const files = lines(objects.get(summary.manifestFilesS3Key));
  assert.deepEqual(
    [...objects.keys()].filter((key) => key.startsWith(`${folder}/data/`)).sort(),
    files.map((file) => file.dataFileS3Key).sort(),
  );
  const items = files.flatMap(({ dataFileS3Key, md5Checksum, itemCount }) => {
    const own = lines(gunzipSync(objects.get(dataFileS3Key)));
    assert.deepEqual([md5(objects.get(dataFileS3Key)), own.length], [md5Checksum, itemCount]);
    return own.map((line) => line.Item);
  });
  assert.deepEqual(
    [summary.itemCount, receipt.items, receipt.chunks],
    [items.length, items.length, files.length],
  );
  assert.equal(JSON.parse(read("manifest-segscan.json")).checksum, receipt.checksum);
  return items;
}

export const byNumber = (items) => items.toSorted((a, b) => a.n.N - b.n.N);

/** Repeats `slice` until it is done, and gives every receipt. */
export async function untilDone(slice) {
  const receipts = [];
  while (!receipts.at(-1)?.done) {
    assert.ok(receipts.length < 400, "The run makes no progress");
    receipts.push(await slice(receipts.length));
  }
  return receipts;
}
