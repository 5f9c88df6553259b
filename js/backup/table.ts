// `writeTable`: any reader's items into a DynamoDB table.
import { sha256 } from "#hash";
import type { Table, TableWriter } from "#wasm/backup";
import { fields, flag, integer, isRecord, positive, type Rule, rule, text } from "../check.ts";
import { connectionRules, finite, resolveConnection } from "../connection.ts";
import { invalidInput, SegscanError } from "../error.ts";
import { task } from "../host.ts";
import type { Job } from "../jobs/job.ts";
import type { Reader } from "../reader.ts";
import { locationRule, storeRules } from "../store/location.ts";
import { openStore } from "../store/open.ts";
import type { PartWriter, Records, Run, Sink } from "../write/sink.ts";
import type { WriteReceipt } from "../write/types.ts";
import { write, writeRules } from "../write/write.ts";
import { instances } from "./instances.ts";
import { type Plan, planTarget, requireSameTarget } from "./table-target.ts";
import type { TableOptions, TableResult } from "./table-types.ts";

const BATCH_ITEMS = 25;
/** A part ends by waiting for all of its requests, so this weighs that pause against what a crash repeats. */
const PART_MS = 5000;
/** Of a request budget: the source's least share. */
const SOURCE_REQUESTS = 8;
/** A slice's look at the table, its checkpoint and its receipt. */
const RUN_REQUESTS = 3;
/** The rest of the writes' share lets every batch be sent twice, as a busy table may need. */
const FIRST_ATTEMPTS = 0.5;

/** `JsHasher` in `src/wasm/backup/table.rs`. */
const hasher = { sha256: (view: Uint8Array) => task(sha256(view), () => {}) };

const { numbers: _, ...ownConnectionRules } = connectionRules;

const rules: Record<keyof TableOptions, Rule> = {
  ...ownConnectionRules,
  ...writeRules,
  progress: locationRule,
  s3: storeRules.s3,
  concurrency: integer(1, 1024),
  writeUnitsPerSecond: positive,
  create: rule(
    "true, false or a table's definition with its KeySchema",
    (value) => typeof value === "boolean" || (isRecord(value) && Array.isArray(value.KeySchema)),
  ),
  allowNonEmpty: flag,
  allowAltered: flag,
  allowSameTable: flag,
};

const inOptions = new Map(
  Object.keys(rules).map((name) => [name, "it belongs in the options, the third argument"]),
);

/**
 * Puts a reader's items into a table, or applies an incremental export to it. Its options say where the table is:
 * the reader's are never used.
 * @example await writeTable(readBackup("s3://backups/orders"), { TableName: "Orders" }, { create: true });
 */
export async function writeTable<T>(
  reader: Reader<T> | Job<T>,
  input: { TableName: string },
  options: TableOptions = {},
): Promise<WriteReceipt<TableResult>> {
  const { TableName } = fields({ TableName: text }, ["TableName"], inOptions)(input, "input");
  const checked = fields(rules)(options, "options");
  if ((checked.runId === undefined) !== (checked.progress === undefined)) {
    throw invalidInput(
      "runId and progress go together: progress is the location where the run keeps its place",
    );
  }
  const connection = resolveConnection(checked);
  return write(reader, checked, instances, (work, spend) => {
    const host = work.host({ options: checked, connection, spend });
    const table = new work.glue.Table(host, JSON.stringify(connection), TableName);
    const store =
      checked.progress === undefined ? undefined : openStore(work, checked.progress, checked, spend);
    const { region, endpoint } = connection;
    return new TableSink({ table, name: TableName, region, endpoint, options: checked }, store?.records);
  });
}

/** @internal */
export interface Target {
  table: Table;
  name: string;
  region: string;
  endpoint: string | undefined;
  options: TableOptions;
}

/** `Tally` in `src/table/part.rs`. */
interface Tally {
  items: number;
  deleted: number;
  writeUnits: number;
}

class TableSink implements Sink<Plan, Tally, TableResult> {
  readonly target: string;
  readonly records: Records | undefined;
  readonly sampleBytes = 0;
  readonly takesChanges = true;
  readonly isDirect = true;
  readonly itemsPerSecond: number | undefined;
  readonly #target: Target;
  #hasRequestBudget = false;
  /** The plan that this call made, and so need not check. */
  #own: Plan | undefined;
  #writer: Promise<TableWriter> | undefined;

  constructor(target: Target, records: Records | undefined) {
    this.target = JSON.stringify(["table", target.name, target.region, target.endpoint]);
    this.records = records;
    this.itemsPerSecond = target.options.writeUnitsPerSecond;
    this.#target = target;
  }

  share(requests: number) {
    this.#hasRequestBudget = true;
    const forSource = Math.min(Math.ceil(requests / 2), Math.max(Math.ceil(requests / 4), SOURCE_REQUESTS));
    const forWrites = requests - forSource - (this.records ? RUN_REQUESTS : 0);
    const batches = forWrites < 1 ? 0 : Math.max(Math.floor(forWrites * FIRST_ATTEMPTS), 1);
    return { requests: forSource, items: batches * BATCH_ITEMS };
  }

  async prepare(run: Run): Promise<Plan> {
    this.#own = await planTarget(this.#target, run);
    return this.#own;
  }

  open(plan: Plan): PartWriter<Tally> {
    this.#writer ??= this.#openWriter(plan);
    const opened = this.#writer.then(startPart, (error) => {
      this.#writer = undefined;
      throw error;
    });
    // Every call below meets its failure, but none need come.
    opened.catch(() => {});
    const since = Date.now();
    return {
      write: async (lines) => {
        await (await opened).write(lines);
        return !this.#hasRequestBudget && Date.now() - since >= PART_MS;
      },
      finish: async () => (await opened).finish(),
      abort: async () => (await opened).abort(),
    };
  }

  /** Nothing that has been written is ever taken back. */
  async discard(): Promise<void> {}

  async commit({ tableArn, created }: Plan, parts: Tally[]): Promise<TableResult> {
    const sum = (field: keyof Tally) => parts.reduce((total, part) => total + part[field], 0);
    return {
      table: this.#target.name,
      tableArn,
      created,
      deleted: sum("deleted"),
      writeUnits: sum("writeUnits"),
    };
  }

  async #openWriter(plan: Plan): Promise<TableWriter> {
    const { table, name, options } = this.#target;
    if (plan !== this.#own) await requireSameTarget(this.#target, plan);
    // `WriteSettings` in `src/table/part.rs`.
    const settings = {
      table: name,
      keyNames: plan.keyNames,
      concurrency: options.concurrency ?? 16,
      writeUnitsPerSecond: options.writeUnitsPerSecond && finite(options.writeUnitsPerSecond),
      fillsBatches: this.#hasRequestBudget,
    };
    return table.writer(JSON.stringify(settings), hasher);
  }
}

function startPart(writer: TableWriter) {
  const part = writer.part();
  const running: Promise<string> = part.run().catch((error) => {
    if (error instanceof SegscanError) {
      const value = part.unconfirmed().map((key) => JSON.parse(key));
      // Not enumerable, so that key values stay out of logs that print the error.
      Object.defineProperty(error, "unwritten", { value, configurable: true });
    }
    throw error;
  });
  const ended = running.catch(() => {});
  return {
    write: (lines: Uint8Array) => Promise.race([running, part.write(lines)]),
    async finish(): Promise<Tally> {
      part.end();
      const tally = JSON.parse(await running);
      part.free();
      return tally;
    },
    async abort() {
      part.cancel();
      await ended;
    },
  };
}
