import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { scan } from "segscan";
import { readLake, writeParquet } from "segscan/lake";
import { lacks, python } from "../../../scripts/programs.mjs";
import { exec, scratch } from "../../support/packed.mjs";
import { answering, input, jsonLines, text } from "../../support/reading.mjs";
import { B, L, M, N, NULL, S } from "../../support/typed.mjs";

export const skip = lacks.python();

const folder = scratch();
let files = 0;
export const newPath = (ending = ".parquet") => join(folder, `${++files}${ending}`);

/** Gives typed items in their order. */
export function source(items, options, pageItems = 500) {
  const page = ({ input }) => {
    const from = Number(input.ExclusiveStartKey?.at.N ?? 0);
    const to = from + pageItems;
    return {
      Items: items.slice(from, to),
      LastEvaluatedKey: to < items.length ? { at: { N: `${to}` } } : undefined,
    };
  };
  return scan(input, { ...answering(page), segments: 1, ...options });
}

export const typedItems = async (reader) =>
  jsonLines(await text(reader.ndjson({ typed: true }))).map(({ Item }) => Item);

/** Writes the items, and checks that `readLake` gives them back. */
export async function roundTrip(items, options) {
  const path = newPath();
  const receipt = await writeParquet(source(items), path, options);
  assert.deepEqual([receipt.done, receipt.items], [true, items.length]);
  assert.deepEqual(await typedItems(readLake(path)), items);
  return { path, ...receipt };
}

/** Calls a function of judge.py. */
export async function judge(...call) {
  const script = fileURLToPath(new URL("judge.py", import.meta.url));
  return JSON.parse((await exec(await python(), ["-B", script, ...call.map(String)])).stdout);
}

export function checkWithOthers(path, items, s3) {
  const expected = newPath(".json");
  writeFileSync(expected, JSON.stringify(items));
  return judge("check", path, expected, ...(s3 ? [JSON.stringify(s3)] : []));
}

export const order = (n) => ({
  pk: S(`ORDER#${n} é"\n`),
  count: N(n - 5),
  id: N(10n ** 30n - BigInt(n)),
  price: N(`${n}.25`),
  ratio: N((n + 1) / 7),
  paid: { BOOL: n % 2 === 0 },
  digest: B(Buffer.from([n % 256, 255]).toString("base64")),
  tags: { SS: ["a", `t${n % 3}`] },
  sizes: { NS: ["1", `${n + 2}`] },
  "ship to": M({ city: S("Oslo"), zip: n % 3 ? S(n) : NULL, ...(n % 2 && { floor: N(n) }) }),
  lines: L(Array.from({ length: n % 3 }, (_, at) => (n % 5 ? M({ qty: N(at), notes: L([]) }) : NULL))),
  seen: M(n % 4 ? { [`user${n}`]: N(n), [`user${n + 1}`]: NULL } : {}),
  ...(n % 2 && { note: S("x".repeat(n % 100)) }),
});
