// Runs the installed command as a user's shell would, with no AWS settings but those that a test gives.
import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";
import { parse } from "csv-parse/sync";
import { offline } from "../../scripts/tools.mjs";
import { installProject } from "../support/packed.mjs";
import { jsonLines } from "../support/reading.mjs";

const project = await installProject();
export const bin = join(project.dir, "node_modules", ".bin", "segscan");

/** A folder to work in, which is also the home. Unless `env` says otherwise, requests go to `server`. */
export function workplace(server, env = {}) {
  const dir = mkdtempSync(join(project.dir, "work-"));
  const base = {
    PATH: process.env.PATH,
    HOME: dir,
    ...offline,
    AWS_ENDPOINT_URL: server.connection.endpoint,
  };

  function launch(command, args, more) {
    const child = spawn(command, args, { cwd: dir, env: { ...base, ...env, ...more } });
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) {
      child[name].setEncoding("utf8").on("data", (text) => {
        output[name] += text;
      });
    }
    const ended = once(child, "close").then(([code, signal]) => ({ code, signal, ...output }));
    return { child, output, ended };
  }

  /** Arguments are a list, or one string with spaces between them. */
  const start = (args, more) => launch(bin, typeof args === "string" ? args.split(" ") : args, more);
  const run = (args, more) => start(args, more).ended;
  const path = (name) => join(dir, name);
  return {
    dir,
    path,
    start,
    run,
    /** `$SEGSCAN` is the command. */
    shell: (line) => launch("bash", ["-c", line], { SEGSCAN: bin }).ended,
    /** Under a pseudo-terminal, whose screen is the stdout of the result. */
    terminal: (line, more) =>
      launch("script", ["-qec", line, "/dev/null"], {
        SEGSCAN: bin,
        TERM: "xterm",
        SHELL: "/bin/sh",
        ...more,
      }),
    async succeeds(args, more) {
      const result = await run(args, more);
      assert.equal(result.code, 0, result.stderr);
      return result;
    },
    async fails(args, code, message, more) {
      const result = await run(args, more);
      assert.equal(result.code, code, result.stderr);
      assert.match(result.stderr, message);
      assert.doesNotMatch(result.stderr, /^\s+at .*:\d+/m, "a stack trace");
      return result;
    },
    files: () => readdirSync(dir).sort(),
    text: (name) =>
      String(name.endsWith(".gz") ? gunzipSync(readFileSync(path(name))) : readFileSync(path(name))),
  };
}

export const keysOf = (text, isCsv) =>
  (isCsv ? parse(text, { columns: true }) : jsonLines(text)).map((item) => item.pk).sort();

export function assertEachOnce(text, typedItems, { isCsv, message } = {}) {
  assert.deepEqual(keysOf(text, isCsv), typedItems.map((item) => item.pk.S).sort(), message);
}

export const cursorIn = (stderr) => /--cursor (\S+)/.exec(stderr)[1];
