import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";
import { root } from "../../scripts/tools.mjs";
import { exec, installProject, pack, scratch } from "../support/packed.mjs";
import { filesOf } from "../write/support.mjs";

const tarball = await pack();

/** These tools say what is wrong on stdout. */
const passes = (...args) =>
  exec(...args).catch(({ stdout, message }) => assert.fail(`${message}\n${stdout}`));

test("the tarball has the exports and the dist/ that other tests import from the checkout", async () => {
  const dir = scratch();
  await exec("tar", ["-xzf", tarball, "-C", dir]);
  const [built, packed] = [root, join(dir, "package")].map((folder) => ({
    manifest: readFileSync(join(folder, "package.json"), "utf8"),
    files: filesOf(join(folder, "dist")),
  }));
  assert.deepEqual(JSON.parse(packed.manifest).exports, JSON.parse(built.manifest).exports);
  assert.deepEqual([...packed.files.keys()].sort(), [...built.files.keys()].sort());
  assert.ok(built.files.has("node.js"));
  for (const [name, bytes] of built.files) assert.ok(bytes.equals(packed.files.get(name)), name);
});

test("publint finds nothing", () => passes("publint", ["run", tarball, "--strict"]));

test("the types resolve for ESM consumers", () => passes("attw", [tarball, "--profile=esm-only"]));

test("a strict project compiles against the types, without Node's", async () => {
  const { dir, write } = await installProject();
  write(
    "main.ts",
    `import { scan } from "segscan";
     import worker, { createHandler } from "segscan/worker";
     export const ids: Promise<{ id: string }[]> = scan<{ id: string }>({ TableName: "T" }).toArray();
     export const handler: (request: Request) => Promise<Response> = createHandler({ token: "t", tables: ["T"] });
     export const reply: Promise<Response> = worker.fetch(new Request("/"), { SEGSCAN_TABLES: "T" });
     // @ts-expect-error: the types must not have decayed to any
     createHandler({ token: "t", tables: "T" });`,
  );
  const compilerOptions = {
    strict: true,
    noEmit: true,
    module: "nodenext",
    lib: ["es2022", "dom"],
    types: [],
  };
  write("tsconfig.json", JSON.stringify({ compilerOptions }));
  await passes("tsc", [], { cwd: dir });
});
