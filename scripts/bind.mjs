// `bind.mjs NAME FILE` turns a compiled module into js/generated/NAME/, which the TypeScript imports as "#wasm/NAME".
import { createHash } from "node:crypto";
import { existsSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { brotliCompressSync, constants, deflateRawSync } from "node:zlib";
import zopfli from "@gfx/zopfli";
import { build } from "esbuild";
import { keepsNames, shrink } from "./shrink.mjs";
import { root, run } from "./tools.mjs";
import { isQuick, wasmOf } from "./wasm.mjs";

await bind(String(process.argv[2]), String(process.argv[3]));

/** @param {string} name @param {string} compiled */
async function bind(name, compiled) {
  const folder = join(root, "js", "generated", name);
  const stampFile = join(folder, "stamp");
  const stamp = createHash("sha256")
    .update(readFileSync(compiled))
    .update(readFileSync(new URL(import.meta.url)))
    .update(readFileSync(new URL("shrink.mjs", import.meta.url)))
    .update(String(keepsNames))
    .digest("hex");
  if (existsSync(stampFile) && readFileSync(stampFile, "utf8") === stamp) return;

  const flags = ["--target=web", "--omit-default-module-path", "--out-name=glue", `--out-dir=${folder}`];
  run("wasm-bindgen", compiled, ...flags);
  if (!isQuick) await shrink(wasmOf(name), name !== "scan");
  const files = { "bindings.js": await bindings(folder), ...(await loaders(name)), stamp };
  for (const [file, text] of Object.entries(files)) writeFileSync(join(folder, file), text);
}

/**
 * wasm-bindgen's glue serves one instance. Inside a function, each call makes the glue for another.
 * @param {string} folder
 */
async function bindings(folder) {
  const { outputFiles } = await build({
    stdin: { contents: 'export * from "./glue.js";', resolveDir: folder },
    absWorkingDir: root,
    bundle: true,
    globalName: "glue",
    write: false,
  });
  return `export function bind() {\n${outputFiles[0]?.text}return glue;\n}\n`;
}

/**
 * One for each condition of the package's exports.
 * @param {string} name
 */
async function loaders(name) {
  const bytes = readFileSync(wasmOf(name));
  const isShipped = !isQuick && !keepsNames;
  const brotli = brotliCompressSync(bytes, {
    params: { [constants.BROTLI_PARAM_QUALITY]: isShipped ? 11 : 1 },
  });
  const deflated = isShipped
    ? await zopfli.deflateAsync(bytes, { numiterations: 5 })
    : deflateRawSync(bytes, { level: 1 });
  /** @type {(from: string, compile: string) => string} */
  const loader = (from, compile) =>
    `import ${from};\nexport { bind } from "./bindings.js";\nexport const compile = () => ${compile};\n`;
  /** @type {(file: string, packed: Uint8Array) => string} */
  const embed = (file, packed) =>
    loader(
      `{ compile as unpack } from "../../load/${file}"`,
      `unpack("${Buffer.from(packed).toString("base64")}")`,
    );
  return {
    "node.js": embed("node.ts", brotli),
    "default.js": embed("embedded.ts", deflated),
    // Workers and Vercel's edge runtime may not compile bytes. Their bundlers turn these imports into compiled modules.
    "workerd.js": loader(`module from "./${name}.wasm"`, "module"),
    // From outside the sandbox, a module would fail wasm-bindgen's `instanceof`, and be taken for bytes.
    "edge-light.js": loader(
      `module from "./${name}.wasm?module"`,
      "Object.setPrototypeOf(module, WebAssembly.Module.prototype)",
    ),
    "loader.d.ts": `export type * from "./glue.js";
export type Glue = typeof import("./glue.js");
export function bind(): Glue;
export function compile(): WebAssembly.Module;\n`,
  };
}
