// The values in a join's key: templates such as "USER#{customer.id}", and constants.
import { invalidInput } from "./error.ts";
import { marshallValue } from "./marshall.ts";
import { instances } from "./scan-instances.ts";

/** `Piece` in `src/join/spec.rs`. */
export interface Piece {
  constant?: [type: string, text: string] | null;
  path: string[];
}

/** A key holds at most 2,048 bytes. */
const MAX_LENGTH = 4096;

/** Replies are matched to keys by their text, in DynamoDB's own spelling. */
const ODD_SPELLING = /e|\..*0$|^-0$/i;

/** A number or binary value is a constant. */
export function parseTemplate(template: unknown, name: string): Piece[] {
  const [[type, text]] = Object.entries(marshallValue(template, name)) as [[string, string]];
  const isUsable = type === "N" ? !ODD_SPELLING.test(text) : type === "S" || type === "B";
  if (!isUsable || text === "" || text.length > MAX_LENGTH) {
    throw invalidInput(
      `${name} must be a template such as "USER#{id}", binary or a plain number without spare zeros, and fit in a key`,
    );
  }
  if (type !== "S") return [{ constant: [type, text], path: [] }];
  // On its way into wasm, half of a surrogate pair would become another character.
  if (/\p{Surrogate}/u.test(text)) throw invalidInput(`${name} holds text that is not valid Unicode`);
  const instance = instances.acquire();
  const parsed: Piece[] | number = JSON.parse(instance.glue.parseTemplate(text));
  instances.recycle(instance);
  if (typeof parsed !== "number") return parsed;
  const forms = 'write {a}, {a.b}, {a[0]} or {["a.b"]}, and {{ or }} for a brace';
  throw invalidInput(`${name} is a malformed template at character ${parsed}: ${forms}`);
}
