/** Imports a contender and runs one scan. Prints when it ended, and on stderr a receipt like the command line's. */

import { writeSync } from "node:fs";
import process from "node:process";
import { pathToFileURL } from "node:url";

const [file = "", name = "", target = ""] = process.argv.slice(2);
const start = performance.now();
const items = await (await import(pathToFileURL(file).href))[name](JSON.parse(target));
writeSync(1, JSON.stringify({ items, sinceImport: performance.now() - start, endedAt: Date.now() }));
writeSync(2, `${items} items\n`);
process.exit();
