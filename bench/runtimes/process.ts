import { execFile, spawn } from "node:child_process";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { promisify } from "node:util";
import { BENCH, compile } from "../bundle.ts";
import { peakOf } from "./peak.ts";
import type { Runtime, Session } from "./runtime.ts";

/** A process that answers each line of input as `hosts/repeat.ts` does. */
export function processSession(command: string, args: string[]): Session {
  const child = spawn(command, args, { stdio: ["pipe", "pipe", "inherit"] });
  const closed = new Promise<void>((resolve) => child.on("close", resolve).on("error", console.error));
  const replies = createInterface({ input: child.stdout })[Symbol.asyncIterator]();
  // A child that has died is reported by its missing reply.
  child.stdin.on("error", () => {});
  return {
    async run(target) {
      child.stdin.write(`${JSON.stringify(target)}\n`);
      const { done, value } = await replies.next();
      if (done) throw new Error("Its process ended early");
      return JSON.parse(value);
    },
    peak: async () => peakOf(child.pid),
    stop() {
      child.stdin.end();
      return closed;
    },
  };
}

type Program = (isCommand?: boolean) => [path: string, ...flags: string[]];

const processRuntime =
  (program: Program): Runtime =>
  async (module, name) => {
    const [command, ...flags] = program();
    const args = [...flags, await compile("hosts/repeat"), await compile(`contenders/${module}`), name];
    return processSession(command, args);
  };

const installed = (name: string) => join(BENCH, "../node_modules/.bin", name);
const DENO_FLAGS = ["run", "--no-lock", "--allow-read", "--allow-env", "--allow-sys"];

export const PROGRAMS = {
  node: () => [process.execPath],
  // The command line locks its output with a local socket, whose name is random.
  deno: (isCommand) => [
    installed("deno"),
    ...DENO_FLAGS,
    ...(isCommand ? ["--allow-net", "--allow-write"] : ["--allow-net=127.0.0.1"]),
  ],
  bun: () => [installed("bun"), "--no-install"],
} satisfies Record<string, Program>;

export type ProgramName = keyof typeof PROGRAMS;
export const isProgram = (runtime: string): runtime is ProgramName => Object.hasOwn(PROGRAMS, runtime);

export const node = (...flags: string[]) => processRuntime(() => [process.execPath, ...flags]);
export const deno = processRuntime(PROGRAMS.deno);
export const bun = processRuntime(PROGRAMS.bun);

/** Runs it to its end, and parses what it printed. */
export async function runProgram<T>(runtime: ProgramName, ...args: string[]) {
  const [program, ...flags] = PROGRAMS[runtime](false);
  const startedAt = Date.now();
  const { stdout } = await promisify(execFile)(program, [...flags, ...args]);
  return { ...(JSON.parse(stdout) as T), startedAt };
}
