import { bind, compile } from "#wasm/scan";
import { Instances } from "./instances.ts";

export const instances = /* @__PURE__ */ new Instances({ bind, compile });
