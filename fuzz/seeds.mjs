// Valid inputs for each target to start from, made by segscan itself.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { gzipSync } from "node:zlib";
import { scan } from "segscan";
import { readBackup, writeBackup } from "segscan/backup";
import { memoryLedger, openJob } from "segscan/jobs";
import { writeDelta, writeLance, writeParquet } from "segscan/lake";
import { chance } from "../tests/simulation/clock.mjs";
import { addTable } from "../tests/simulation/data.mjs";
import { Dynamo } from "../tests/simulation/dynamo.mjs";

const ION = '$ion_1_0 {Item:{pk:"a",n:12.5d1,b:{{AP8=}},s:$dynamodb_SS::["x"],l:[null,true,{m:1.}]}}\n';
const CHANGE =
  '{"Metadata":{"WriteTimestampMicros":{"N":"1"}},"Keys":{"pk":{"S":"a"}},"OldImage":{"n":{"NS":["1.5"]}}';
const TEMPLATES = ["USER#{a}", "{{{m.b}}}", '{["x.y"]}-{l[0]}', '{ m.["b"] }{l.n}'];

/** As `files.rs` unpacks it. */
function pack(folder, wanted = /./) {
  const names = readdirSync(folder, { recursive: true }).filter(
    (name) => wanted.test(name) && statSync(join(folder, name)).isFile(),
  );
  const sums = [];
  const files = names.sort().map((name) => {
    const bytes = readFileSync(join(folder, name));
    const text = sums.reduce(
      (text, sum, at) => text.replaceAll(sum, `<md5 ${at}>`),
      bytes.toString("latin1"),
    );
    sums.push(createHash("md5").update(bytes).digest("base64"));
    return `\n==== ${name}\n${text}`;
  });
  return Buffer.from(files.join(""), "latin1");
}

/** `scratch` is an empty folder. */
export async function makeSeeds(scratch) {
  const random = chance(1);
  const dynamo = Object.assign(new Dynamo(random), { pageSize: 6 });
  addTable({ dynamo, random }, "Orders", 16);
  addTable({ dynamo, random }, "Small", 1);
  const page = [];
  const fetch = async (_, request) => {
    const { body, status } = dynamo.answer(request, false);
    page.push(body);
    return new Response(body, { status });
  };
  const connection = { fetch, region: "us-east-1", credentials: { accessKeyId: "a", secretAccessKey: "b" } };
  const read = (TableName, more) => scan({ TableName }, { ...connection, segments: 1, ...more });
  const at = (name) => join(scratch, name);

  const typed = Buffer.from(await new Response(read("Orders").ndjson({ typed: true })).arrayBuffer());
  const { folder } = await writeBackup(read("Orders"), at("backup"));
  const seeds = {
    lines: [typed, gzipSync(typed), ION],
    backup: [pack(folder)],
    changes: [`${CHANGE}}\n${CHANGE},"NewImage":{"l":{"L":[{"M":{"b":{"B":"AP8="}}}]}}}\n`],
    delta: [],
    lance: [],
    parquet: [],
  };
  for (const name of ["Small", "Orders"]) {
    for (const compression of ["none", "snappy"]) {
      await writeParquet(read(name), at("one.parquet"), { compression });
      seeds.parquet.push(readFileSync(at("one.parquet")));
    }
    await writeLance(read(name), at(`lance-${name}`));
    seeds.lance.push(pack(at(`lance-${name}`)));
  }
  // The last of these commits has a checkpoint.
  for (let version = 0; version <= 10; version++) {
    await writeDelta(read("Small"), at("delta"), { mode: "overwrite", compression: "none" });
    if (version < 2) seeds.delta.push(pack(at("delta")));
  }
  seeds.delta.push(pack(at("delta"), /checkpoint/));

  const stopAfter = { items: 4 };
  const readers = [
    read("Orders", { segments: 3, stopAfter, readUnitsPerSecond: 50 }),
    readBackup(folder, { stopAfter }),
  ];
  seeds.cursor = [];
  for (const reader of readers) {
    for await (const _ of reader.items())
      seeds.cursor.push(Buffer.from(reader.cursor(), "base64url").subarray(1, -4));
  }

  const [ledger, shard] = [memoryLedger(), []];
  const swap = (job, key, expected, next) => {
    if (next?.value[0] === 1) shard.push(next.value.slice(0, -4));
    return ledger.swap(job, key, expected, next);
  };
  const terms = { segments: 4, maxAttempts: 2, readUnitsPerSecond: 1000, consumer: "one" };
  const job = await openJob(
    { ...ledger, swap },
    "job",
    { TableName: "Orders", Limit: 2 },
    { ...connection, ...terms },
  );
  await job.work((_, { segment }) => segment === 1 && Promise.reject(new Error("No")));
  const group = shard.map((record) => record.subarray(2, 2 + record[1] - 4));
  return { ...seeds, page, template: TEMPLATES, shard, group };
}
