/** Imports a contender and runs one scan. Prints when it ended, and on stderr a receipt like the command line's. */

import { pathToFileURL } from "node:url";

const [file = "", name = "", target = ""] = process.argv.slice(2);
const start = performance.now();
const items = await (await import(pathToFileURL(file).href))[name](JSON.parse(target));
const timing = JSON.stringify({ items, sinceImport: performance.now() - start, endedAt: Date.now() });
process.stderr.write(`${items} items\n`);
process.stdout.write(timing, () => process.exit());
