// For runtimes that may compile bytes. Bundlers lose separate files, so the wasm is part of the script.
// It is deflated first, because its base64 would compress badly in transit.
import { inflateSync, strToU8 } from "fflate";

export function compile(base64: string): WebAssembly.Module {
  return new WebAssembly.Module(inflateSync(strToU8(atob(base64), true)));
}
