import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { BENCH, compile } from "../bundle.ts";
import type { Target } from "../protocol.ts";
import { PROGRAMS } from "./process.ts";
import type { Session } from "./runtime.ts";

/** Each run is a whole process. A scan's items go to the null device, and their number is that of the receipt. */
export async function commandLine(
  runtime: string,
  argsFor: (target: Target) => string[],
): Promise<Session | undefined> {
  if (!Object.hasOwn(PROGRAMS, runtime)) return undefined;
  const [program, ...flags] = await PROGRAMS[runtime as keyof typeof PROGRAMS](true);
  const scripts = [await compile("hosts/usage"), join(BENCH, "../dist/cli.js")];
  return {
    async run(target) {
      const args = argsFor(target);
      const child = spawn(program, [...flags, ...scripts, ...args, "--endpoint-url", target.endpoint], {
        stdio: ["ignore", args[0] === "scan" ? "ignore" : "pipe", "pipe"],
      });
      const outputs = [child.stdout, child.stderr].map((stream) => (stream ? text(stream) : ""));
      const [[code], ...texts] = await Promise.all([once(child, "close"), ...outputs]);
      const [, items, cpuMs] = /([\d,]+) items.*CPU (\S+)/s.exec(texts.join("")) ?? [];
      if (code !== 0 || !items) throw new Error(texts.join(""));
      return { items: Number(items.replaceAll(",", "")), cpuMs: Number(cpuMs) };
    },
    async stop() {},
  };
}
