/** Runs the script that its first argument names, in Node, Deno or Bun, and ends stderr with the whole CPU time. */

import { writeSync } from "node:fs";
import process from "node:process";
import { pathToFileURL } from "node:url";

process.on("exit", () => {
  const { user, system } = process.cpuUsage();
  writeSync(2, `CPU ${(user + system) / 1000}\n`);
});

const [script = ""] = process.argv.splice(2, 1);
await import(pathToFileURL(script).href);
