// Runs a project's Worker in workerd, without nodejs_compat.
import { join } from "node:path";
import { build } from "esbuild";
import { localWorkerd } from "../../scripts/miniflare.mjs";

/** `source` is the Worker's module, and `bindings` are options of Miniflare. `logged` collects what workerd prints, such as uncaught errors. */
export async function startWorker({ dir, write }, source, bindings = {}) {
  const { outputFiles } = await build({
    entryPoints: [write("worker.js", source)],
    outdir: join(dir, "out"),
    bundle: true,
    format: "esm",
    conditions: ["workerd"],
    external: ["cloudflare:*", "node:async_hooks"],
    loader: { ".wasm": "copy" },
    write: false,
  });
  const [[script], wasms] = [".js", ".wasm"].map((end) =>
    outputFiles.filter(({ path }) => path.endsWith(end)),
  );
  const logged = [];
  const miniflare = localWorkerd({
    modulesRoot: join(dir, "out"),
    modules: [
      { type: "ESModule", path: script.path, contents: script.text },
      ...wasms.map(({ path, contents }) => ({
        type: "CompiledWasm",
        path,
        contents: new Uint8Array(contents),
      })),
    ],
    ...bindings,
    // Miniflare's own proxy would hide from the Worker that a client has left.
    unsafeDirectSockets: [{ host: "127.0.0.1" }],
    handleStructuredLogs: ({ message }) => logged.push(message),
  });
  const url = await miniflare.unsafeGetDirectURL();
  return {
    logged,
    miniflare,
    post: (path, body, signal) =>
      fetch(new URL(path, url), { method: "POST", body: JSON.stringify(body), signal }),
    stop: () => miniflare.dispose(),
  };
}
