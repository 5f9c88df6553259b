// The stores by themselves, which the package does not export.
import { join } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { build } from "esbuild";
import { scratch } from "../support/packed.mjs";

const contents = `
  import { instances } from "./js/backup/instances.ts";
  import { openStore } from "./js/store/open.ts";
  import { Work } from "./js/work.ts";
  export const open = (location, options = {}, spend, use) =>
    openStore(new Work(instances), location, options, spend, use);`;
const outfile = join(scratch(), "stores.mjs");
const resolveDir = fileURLToPath(new URL("../..", import.meta.url));
await build({ stdin: { contents, resolveDir }, bundle: true, format: "esm", platform: "node", outfile });

export const storesUrl = pathToFileURL(outfile).href;
export const { open } = await import(storesUrl);

export const MIB = 2 ** 20;
export const bytes = (text) => new TextEncoder().encode(text);

export const s3Error = (status, code, message = "As the test asked", headers = {}) =>
  new Response(
    `<?xml version="1.0" encoding="UTF-8"?>\n<Error><Code>${code}</Code><Message>${message}</Message></Error>`,
    { status, headers },
  );
