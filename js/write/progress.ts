// The record of a run: its place in the source and the parts that hold everything before it, in one write.
import { sha256 } from "#hash";
import { SegscanError } from "../error.ts";
import type { Records, Written } from "./sink.ts";
import type { Checkpoint } from "./source.ts";

const VERSION = 1;
/** More parts than this move to a list of their own, so that a checkpoint's cost does not grow with the run. */
const PARTS_PER_LIST = 256;

interface List<Part> {
  parts: Part[];
  /** The key of the list before. */
  earlier?: string | undefined;
}

interface State<Plan, Part, Receipt> extends List<Part> {
  version: number;
  id: string;
  /** Some file systems take two spellings for one name. */
  runId: string | undefined;
  target: string;
  /** A hash, since the description may hold a filter's values. */
  source: string;
  items: number;
  plan?: Plan;
  cursor?: string | undefined;
  /** Once the source has ended, the parts are final. */
  isRead: boolean;
  receipt?: Receipt;
}

export const randomName = (): string => crypto.randomUUID().replaceAll("-", "");

export const hash = (text: string): Promise<string> => sha256(new TextEncoder().encode(text));

export class Progress<Plan, Part extends Written, Receipt> {
  state: State<Plan, Part, Receipt>;
  /** Whether this call has recorded anything that the next need not repeat. */
  hasAdvanced = false;
  /** Whether another call has recorded something since this one last did. */
  isOvertaken = false;
  readonly #runId: string | undefined;
  /** Without a `runId`, nothing is stored. */
  readonly #records: Records | undefined;
  readonly #key: string;
  #version: string | undefined;

  constructor(records: Records | undefined, runId: string | undefined, target: string, source: string) {
    this.#runId = runId;
    this.#records = runId === undefined ? undefined : records;
    // Readers of lake tables pass over a folder that starts with an underscore.
    this.#key = `_segscan/runs/${encodeURIComponent(runId ?? "")}.json`;
    this.state = {
      version: VERSION,
      id: randomName(),
      runId,
      target,
      source,
      items: 0,
      parts: [],
      isRead: false,
    };
  }

  async load(): Promise<void> {
    const found = await this.#records?.read(this.#key);
    if (!found) return;
    const state = this.#parse<State<Plan, Part, Receipt>>(found.text);
    if (state.version > VERSION) {
      throw new SegscanError(
        "Unsupported",
        `A newer segscan began the run "${this.#runId}": upgrade to continue it`,
      );
    }
    // Without its cursor, the run would write its first items again.
    const hasPlace = state.isRead || state.cursor !== undefined || state.items === 0;
    if (state.version !== VERSION || state.plan === undefined || !hasPlace) throw this.#damaged();
    for (const side of ["runId", "source", "target"] as const) {
      if (state[side] === this.state[side]) continue;
      const message = `The run "${this.#runId}" was begun with another ${side}: repeat that call, or use a new runId`;
      throw new SegscanError("Conflict", message);
    }
    [this.state, this.#version] = [state, found.version];
  }

  async begin(plan: Plan): Promise<void> {
    await this.#save({ plan });
    this.hasAdvanced = this.#records !== undefined;
  }

  async advance({ cursor }: Checkpoint, part: Part | undefined): Promise<void> {
    let { parts, earlier, items } = this.state;
    if (this.#records && parts.length >= PARTS_PER_LIST) {
      const key = `_segscan/parts/${this.state.id}-${randomName().slice(0, 8)}.json`;
      await this.#records.write(key, JSON.stringify({ parts, earlier }), undefined);
      [parts, earlier] = [[], key];
    }
    if (part) [parts, items] = [[...parts, part], items + part.items];
    await this.#save({ cursor, isRead: cursor === undefined, parts, earlier, items });
    this.hasAdvanced = true;
  }

  /** In the order in which they were written. */
  async parts(): Promise<Part[]> {
    const [lists, seen] = [[this.state as List<Part>], new Set<string>()];
    for (let key = this.state.earlier; key && !seen.has(key); key = lists.at(-1)?.earlier) {
      lists.push(this.#parse((await this.#records?.read(key))?.text));
      seen.add(key);
    }
    const parts = lists.reverse().flatMap(({ parts }) => parts);
    if (parts.reduce((sum, { items }) => sum + items, 0) !== this.state.items) throw this.#damaged();
    return parts;
  }

  /**
   * After the commit, which may be repeated. So a failure here loses nothing, and does not fail the run.
   * The parts stay, so that a call that was overtaken can tell its own strays from them.
   */
  async finish(receipt: Receipt): Promise<void> {
    await this.#save({ receipt }).catch(() => {});
  }

  async #save(changes: Partial<State<Plan, Part, Receipt>>): Promise<void> {
    const state = { ...this.state, ...changes };
    if (this.#records) {
      this.#version = await this.#records.write(this.#key, JSON.stringify(state), this.#version);
      if (this.#version === undefined) {
        this.isOvertaken = true;
        const message = `Another call is writing the run "${this.#runId}": let it finish, or repeat this one later`;
        throw new SegscanError("Conflict", message);
      }
    }
    this.state = state;
  }

  #parse<T extends List<Part>>(text = ""): T {
    let cause: unknown;
    try {
      const record = JSON.parse(text);
      if (record.version > VERSION || Array.isArray(record.parts)) return record;
    } catch (error) {
      cause = error;
    }
    throw this.#damaged(cause);
  }

  #damaged(cause?: unknown): SegscanError {
    const message = `The progress of the run, ${this.#key}, is damaged: use a new runId`;
    return new SegscanError("Corrupt", message, { cause });
  }
}
