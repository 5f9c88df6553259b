// Local workerd, for tests and benchmarks.
import { convertV4MiniflareOptions, Miniflare } from "miniflare";

export const compatibilityDate = "2026-04-01";

/**
 * Serves on loopback, and calls nothing else. The options have the flat form that Wrangler gives for a wrangler.toml.
 * @param {import("miniflare").V4SharedOptions & import("miniflare").V4WorkerOptions} options
 */
export const localWorkerd = (options) =>
  new Miniflare(
    convertV4MiniflareOptions({
      cf: false,
      host: "127.0.0.1",
      telemetry: { enabled: false },
      compatibilityDate,
      ...options,
    }),
  );
