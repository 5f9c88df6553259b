// The origin of a reader of files. A format gives only the binding that makes its `Stored`.
import { callable, positive, type Rule, refused, rule, stopAfterRule } from "./check.ts";
import { type Connection, connectionRules, finite } from "./connection.ts";
import { SegscanError } from "./error.ts";
import type { Host } from "./host.ts";
import type { Instances } from "./instances.ts";
import type { Description, Origin, ReaderCore } from "./origin.ts";
import { callOnce } from "./session.ts";
import { storeRules } from "./store/location.ts";
import type { StoredOptions } from "./stored-types.ts";
import type { Item, StopAfter } from "./types.ts";

/** `Stored` in `src/wasm/store/stored.rs`. */
export interface StoredCore extends ReaderCore {
  start(): Promise<unknown>;
  spend(): boolean;
  countRetry(): void;
  describe(): Promise<string>;
  definition(): string;
}

export interface StoredFormat<Glue> {
  instances: Instances<Glue>;
  /** The place's. */
  connection: Connection | undefined;
  /** `settings` are for `Stored::new`. What else this makes in the instance, such as a folder, it frees. */
  open(
    glue: Glue,
    host: Host,
    settings: string,
    run: { isForWriter: boolean; stopAfter: StopAfter },
  ): StoredCore;
}

/** `Facts` in `src/stored/files.rs`. */
interface Facts {
  pin: string;
  description: Omit<Description, "isLive">;
  definition: Item | null;
}

const MIB = 2 ** 20;

export const storedRules: Record<keyof StoredOptions, Rule> = {
  ...storeRules,
  numbers: connectionRules.numbers,
  maxBufferBytes: positive,
  onProgress: callable,
  cursor: rule("a string from cursor()", (value) => typeof value === "string"),
  stopAfter: stopAfterRule(refused("reading files uses no read capacity")),
};

/**
 * `options` have passed `storedRules`.
 * @example new Reader(new Feed(storedOrigin({ instances, connection: place.connection, open }, options)))
 */
export function storedOrigin<Glue>(
  format: StoredFormat<Glue>,
  options: StoredOptions,
  /** Once described, the files are read as they were then. */
  known: { facts?: Facts; memo?: string } = {},
  isForWriter = false,
): Origin<StoredCore> {
  const { cursor, stopAfter = {} } = options;
  let core: StoredCore | undefined;

  async function facts(spend: () => void, signal = options.signal): Promise<Facts> {
    const origin = { ...storedOrigin(format, { ...options, stopAfter: {}, signal }), spend };
    if (!known.facts)
      [known.facts, known.memo] = JSON.parse(await callOnce(origin, (core) => core.describe()));
    return known.facts as Facts;
  }

  return {
    options,
    connection: format.connection,
    joinLabels: [],
    spend() {
      if (core?.spend()) return;
      const message = "stopAfter.requests ran out before anything could be handed out: raise the budget";
      throw new SegscanError("BudgetTooSmall", message);
    },
    onStoreRetry: () => core?.countRetry(),
    open(host) {
      const limits = Object.entries(stopAfter).filter(([, limit]) => Number.isFinite(limit));
      // `Settings` in `src/stored/lib.rs`.
      const settings = {
        maxBufferBytes: Math.ceil(Math.min(options.maxBufferBytes ?? 32 * MIB, 1024 * MIB)),
        numbers: typeof options.numbers === "function" ? "text" : "exact",
        cursor,
        pin: known.facts?.pin,
        memo: known.memo,
        stopAfter: Object.fromEntries(limits.map(([name, limit]) => [name, finite(limit)])),
      };
      const instance = format.instances.acquire();
      core = format.open(instance.glue, host, JSON.stringify(settings), { isForWriter, stopAfter });
      return { core, release: () => format.instances.recycle(instance) };
    },
    from: (cursor, stopAfter) => storedOrigin(format, { ...options, cursor, stopAfter }, known, true),
    async describe(spend, signal) {
      const { description } = await facts(spend, signal);
      return {
        ...description,
        identity: JSON.stringify([description.identity, cursor]),
        isLive: false,
        isSubset: description.isSubset || cursor !== undefined,
      };
    },
    definition: async (spend, signal) => (await facts(spend, signal)).definition ?? undefined,
  };
}
