import { spawn } from "node:child_process";
import { once } from "node:events";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { BENCH, compile } from "../bundle.ts";
import type { Target } from "../protocol.ts";
import { peakOf } from "./peak.ts";
import { PROGRAMS, type ProgramName } from "./process.ts";
import type { Session } from "./runtime.ts";

const PEAK_EVERY_MS = 20;

/** Each run is a whole process, which must say "N items". Only `verify` does so on stdout, which is otherwise discarded. */
export async function wholeProcess(
  runtime: ProgramName,
  argsFor: (target: Target) => Promise<string[]> | string[],
): Promise<Session> {
  const [program, ...flags] = PROGRAMS[runtime](true);
  const host = await compile("hosts/usage");
  let peak = Number.NaN;
  return {
    async run(target) {
      const args = [...flags, host, ...(await argsFor(target))];
      const child = spawn(program, args, {
        stdio: ["ignore", args.includes("verify") ? "pipe" : "ignore", "pipe"],
      });
      const watch = setInterval(() => {
        peak = peakOf(child.pid) || peak;
      }, PEAK_EVERY_MS).unref();
      const outputs = [child.stdout, child.stderr].map((stream) => (stream ? text(stream) : ""));
      const [[code], ...texts] = await Promise.all([once(child, "close"), ...outputs]);
      clearInterval(watch);
      const said = texts.join("");
      const [, items, cpuMs] = /([\d,]+) items?\b.*CPU (\S+)/s.exec(said) ?? [];
      if (code !== 0 || !items) throw new Error(said);
      return { items: Number(items.replaceAll(",", "")), cpuMs: Number(cpuMs) };
    },
    peak: async () => peak,
    async stop() {},
  };
}

export const commandLine: typeof wholeProcess = (runtime, argsFor) =>
  wholeProcess(runtime, async (target) => [
    join(BENCH, "../dist/cli.js"),
    ...(await argsFor(target)),
    ...["--endpoint-url", target.endpoint],
  ]);
