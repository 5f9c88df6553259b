// Runs an installed project's code where users run it, with the checkout's own tools.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readdirSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { createInterface } from "node:readline";
import { EdgeRuntime } from "edge-runtime";
import { build } from "esbuild";
import { compatibilityDate, localWorkerd } from "../../scripts/miniflare.mjs";
import { startServer } from "../support/mock.mjs";
import { exec, scratch } from "../support/packed.mjs";

/** Gives the modules that `wrangler deploy` would upload from `cwd`, by its wrangler.toml or else from `entry`. */
export async function bundleWithWrangler(cwd, entry) {
  const out = scratch();
  const env = { ...process.env, WRANGLER_LOG_PATH: scratch() };
  const args = entry ? [entry, "--name=test", `--compatibility-date=${compatibilityDate}`] : [];
  await exec("wrangler", ["deploy", ...args, "--dry-run", "--outdir", out], { cwd, env });
  const files = (ending, type) =>
    readdirSync(out)
      .filter((name) => name.endsWith(ending))
      .map((name) => ({ type, path: join(out, name) }));
  return { modulesRoot: out, modules: [...files(".js", "ESModule"), ...files(".wasm", "CompiledWasm")] };
}

/** Serves until the test `t` ends, and gives the URL. */
export async function startWorkerd(t, options) {
  const miniflare = localWorkerd({
    // Miniflare's own entry hides disconnects from the Worker.
    unsafeDirectSockets: [{ host: "127.0.0.1" }],
    handleStructuredLogs() {},
    ...options,
  });
  t.after(() => miniflare.dispose());
  return (await miniflare.unsafeGetDirectURL()).origin;
}

/** Builds as Vercel does, where `x.wasm?module` becomes a compiled module that the runtime provides. */
export async function startEdgeRuntime(entry) {
  let wasm;
  const compiledModules = {
    name: "compiled-modules",
    setup(build) {
      build.onLoad({ filter: /\.wasm$/ }, ({ path, suffix }) => {
        if (suffix !== "?module") return undefined;
        wasm = new WebAssembly.Module(readFileSync(path));
        return { contents: "export default COMPILED_WASM" };
      });
    },
  };
  const { outputFiles } = await build({
    entryPoints: [entry],
    bundle: true,
    conditions: ["edge-light", "worker"],
    plugins: [compiledModules],
    write: false,
  });
  return new EdgeRuntime({
    initialCode: outputFiles[0].text,
    codeGeneration: { strings: false, wasm: false },
    extend: (context) => Object.assign(context, { COMPILED_WASM: wasm }),
  });
}

/** Runs a server until the test `t` ends, and gives the first line that it prints with a loopback URL. */
export async function startProcess(t, command, args, options) {
  const child = spawn(command, args, { ...options, stdio: ["ignore", "pipe", "pipe"] });
  const [exited, errors] = [once(child, "exit"), child.stderr.toArray()];
  t.after(() => {
    child.kill();
    return exited;
  });
  for await (const line of createInterface({ input: child.stdout })) {
    if (line.includes("http://127.0.0.1:")) return line;
  }
  throw new Error(`${command} ended: ${(await errors).join("")}`);
}

/** Serves pages and scripts, which `read(path)` gives, and gives the first page's URL. */
export async function servePages(t, read) {
  const types = { ".html": "text/html", ".js": "text/javascript" };
  const origin = await startServer(t, ({ url }, response) => {
    const type = types[extname(url)];
    if (type) response.writeHead(200, { "content-type": `${type}; charset=utf-8` }).end(read(url));
    else response.writeHead(404).end();
  });
  return `${origin}/index.html`;
}
