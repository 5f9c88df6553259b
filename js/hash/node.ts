// Node's `crypto.subtle` hands each call to another thread, which costs more than a short hash.
import { createHash } from "node:crypto";
import type { sha256 as onWeb } from "./web.ts";

export const sha256: typeof onWeb = async (bytes) => createHash("sha256").update(bytes).digest("hex");
