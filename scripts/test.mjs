// `npm test`: the Rust tests, natively and in wasm, and then the JS tests. Arguments name JS test files to run alone.
import { readdirSync } from "node:fs";
import { join } from "node:path";
import { offline, root, run, WASM_TARGET } from "./tools.mjs";

for (const name of Object.keys(process.env)) {
  if (name.startsWith("AWS_")) delete process.env[name];
}
Object.assign(process.env, offline);

const files = process.argv.slice(2);
if (files.length === 0) {
  run("cargo", "test", "--quiet", "--locked", "--workspace");
  run("cargo", "test", "--locked", "--package", "segscan-item", "--lib", "--target", WASM_TARGET);
  const all = readdirSync(join(root, "tests"), { recursive: true, encoding: "utf8" });
  files.push(
    ...all
      .filter((file) => file.endsWith(".test.mjs"))
      .map((file) => join("tests", file))
      .sort(),
  );
}
if (files.length > 1) {
  const { installProject } = await import(new URL("../tests/support/packed.mjs", import.meta.url).href);
  process.env.SEGSCAN_INSTALLED = (await installProject()).dir;
}
run(
  process.execPath,
  "--test",
  "--test-reporter=spec",
  "--test-concurrency=3",
  "--test-timeout=900000",
  ...files,
);
