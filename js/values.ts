// The JS values that stand for DynamoDB's, as `marshall` and `stringify` both see them.

import { Bytes } from "./bytes.ts";
import { ExactNumber } from "./classes/index.ts";
import { invalidInput } from "./error.ts";

export interface Spelling {
  /** DynamoDB JSON, as against plain JSON. */
  isTyped: boolean;
  /** For output that is text in the end: a set is a list, and a value such as a `Date` is its `toJSON()`. */
  isLenient: boolean;
}

/** The same as the page parser's. It also ends cycles. */
const MAX_DEPTH = 128;

/** Writes values as JSON. Attributes that are `undefined` are left out; anything else that cannot be kept is an error. */
export class JsonWriter extends Bytes {
  private readonly name: string;
  private readonly isTyped: boolean;
  private readonly isLenient: boolean;
  /** Its first `depth` steps lead to the value that is being written. */
  private readonly path: (string | number)[] = [];
  private depth = 0;

  /** Messages call the value `name`. */
  constructor(name: string, { isTyped, isLenient }: Spelling) {
    super();
    [this.name, this.isTyped, this.isLenient] = [name, isTyped, isLenient];
  }

  /** A map without the `M` around it. */
  item(item: unknown): void {
    const value = this.simplify(item);
    if (!isMap(value)) throw invalidInput("An item must be an object of attributes");
    this.map(value);
  }

  value(given: unknown): void {
    const value = typeof given === "object" ? this.simplify(given) : given;
    if (typeof value === "string") {
      this.typed('{"S":');
      this.quoted(value);
    } else if (typeof value === "boolean") {
      this.typed('{"BOOL":');
      this.ascii(value ? "true" : "false");
    } else if (value === null) {
      this.ascii(this.isTyped ? '{"NULL":true' : "null");
    } else if (typeof value !== "object" || value instanceof ExactNumber) {
      this.typed('{"N":"');
      this.ascii(this.decimal(value));
      this.typed('"');
    } else if (Array.isArray(value)) {
      this.typed('{"L":');
      this.list(value);
    } else if (value instanceof Uint8Array) {
      this.typed('{"B":');
      this.ascii(`"${value.toBase64()}"`);
    } else if (value instanceof Set) {
      this.set(value);
    } else {
      this.typed('{"M":');
      this.map(value);
    }
    this.typed("}");
  }

  /** Gives a primitive, an array, a `Uint8Array`, a `Set`, an `ExactNumber` or an object of attributes. */
  private simplify(value: unknown, isFromToJSON = false): unknown {
    if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
    if (ArrayBuffer.isView(value))
      return value instanceof Uint8Array
        ? value
        : new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
    const { toAttributeValue, toJSON } = value as { toAttributeValue?: unknown; toJSON?: unknown };
    // The AWS SDK's NumberValue.
    if (typeof toAttributeValue === "function") return new ExactNumber(String(value));
    const hasToJSON = typeof toJSON === "function" && !isFromToJSON;
    if (value instanceof ExactNumber) return value;
    if (hasToJSON && this.isLenient) return this.simplify(toJSON.call(value), true);
    // Unlike `instanceof`, this holds across realms.
    const kind = Object.prototype.toString.call(value);
    if (kind === "[object Object]") {
      // Its fields are not its value: those of a decimal library's number, say, or none at all if they are private.
      return hasToJSON ? this.refuse("has a toJSON(): convert it to plain values") : value;
    }
    if (kind === "[object Map]") return Object.fromEntries(value as Map<string, unknown>);
    if (kind === "[object ArrayBuffer]") return new Uint8Array(value as ArrayBuffer);
    if (kind !== "[object Set]") {
      this.refuse(
        `is a ${kind.slice(8, -1)}, which DynamoDB has no type for: convert it to a string or a number`,
      );
    }
    if (this.isLenient) return [...(value as Set<unknown>)];
    return value instanceof Set ? value : new Set(value as Set<unknown>);
  }

  private decimal(value: unknown): string {
    if (typeof value === "number") {
      return Number.isFinite(value)
        ? plainDecimal(value)
        : this.refuse(`is ${value}: DynamoDB has no such number`);
    }
    if (typeof value === "bigint" || value instanceof ExactNumber) return String(value);
    return this.refuse(`is ${value === undefined ? "undefined" : `a ${typeof value}`}: use null`);
  }

  private list(members: unknown[]): void {
    this.ascii("[");
    for (let index = 0; index < members.length; index++) {
      if (index > 0) this.ascii(",");
      this.member(members[index], index);
    }
    this.ascii("]");
  }

  private map(map: object): void {
    let before = "{";
    for (const name of Object.keys(map)) {
      const value = (map as Record<string, unknown>)[name];
      if (value === undefined) continue;
      this.ascii(before);
      this.quoted(name);
      this.ascii(":");
      this.member(value, name);
      before = ",";
    }
    this.ascii(before === "{" ? "{}" : "}");
  }

  private set(set: Set<unknown>): void {
    const [types, texts] = [new Set<string>(), new Set<string>()];
    for (const given of set) {
      const member = this.simplify(given);
      const isNumber =
        typeof member === "number" || typeof member === "bigint" || member instanceof ExactNumber;
      const isBinary = member instanceof Uint8Array;
      types.add(isNumber ? "N" : isBinary ? "B" : typeof member === "string" ? "S" : "");
      texts.add(isNumber ? this.decimal(member) : isBinary ? member.toBase64() : (member as string));
    }
    const [type] = types;
    if (type === undefined) this.refuse("is an empty Set, which DynamoDB does not allow: use an array");
    if (!type || types.size > 1)
      this.refuse("is a Set that is not all strings, all numbers or all binary: use an array");
    let before = `{"${type}S":[`;
    for (const text of texts) {
      this.ascii(before);
      this.quoted(text);
      before = ",";
    }
    this.ascii("]");
  }

  private member(value: unknown, step: string | number): void {
    this.path[this.depth] = step;
    if (++this.depth > MAX_DEPTH) this.refuse("nests too deep, or refers to itself");
    this.value(value);
    this.depth--;
  }

  /** Writes what only DynamoDB JSON has. */
  private typed(text: string): void {
    if (this.isTyped) this.ascii(text);
  }

  private refuse(reason: string): never {
    const steps = this.path
      .slice(0, Math.min(this.depth, 8))
      .map((step) => (typeof step === "number" ? `[${step}]` : `.${step}`));
    throw invalidInput(`${this.name}${steps.join("")} ${reason}`);
  }
}

const isMap = (value: unknown): value is object =>
  Object.prototype.toString.call(value) === "[object Object]" && !(value instanceof ExactNumber);

/** Without an exponent, as DynamoDB spells it. */
function plainDecimal(value: number): string {
  const text = String(value);
  if (!text.includes("e")) return text;
  const [mantissa = "", exponent] = String(Math.abs(value)).split("e");
  const [digits, shift] = [mantissa.replace(".", ""), Number(exponent)];
  return (
    (value < 0 ? "-" : "") +
    (shift < 0 ? `0.${"0".repeat(-shift - 1)}${digits}` : digits.padEnd(shift + 1, "0"))
  );
}
