import type { StoreOptions } from "../../store/types.ts";

export interface LanceBudget {
  /** Requests in flight, for each call. Default: 256. */
  concurrency?: number | undefined;
  /** What each call holds ahead of its consumer, requests in flight included. Default: 16 MiB. */
  maxBufferBytes?: number | undefined;
}

/** `signal` ends the opening only. A budget is the default of every call. */
export interface OpenLanceOptions extends StoreOptions, LanceBudget {
  /** Default: the latest. */
  version?: number | undefined;
}

export interface LanceTakeOptions<Column extends string = string> extends LanceBudget {
  /** Top-level names. Default: all. */
  columns?: readonly Column[] | undefined;
  signal?: AbortSignal | undefined;
}

export interface LanceReadOptions<Column extends string = string> extends LanceTakeOptions<Column> {
  /** Each is `[start, end)`. They may overlap, and are read in this order. Default: all rows. */
  ranges?: readonly (readonly [start: number, end: number])[] | undefined;
}

export interface LanceField {
  readonly name: string;
  /** As Lance spells it, such as `int64`, `list` or `fixed_size_list:float:384`. */
  readonly type: string;
  readonly nullable: boolean;
  readonly metadata: Readonly<Record<string, string>>;
  /** The fields of a struct, or the one of a list. */
  readonly children: readonly LanceField[];
}

/** Of the opening and of all calls so far. */
export interface LanceStats {
  /** Retries included. */
  requests: number;
  /** Received from the store. */
  bytes: number;
}

/** One version of a dataset, or a file. It needs no closing, and any number of calls may run at once. */
export interface LanceDataset<Row = Record<string, unknown>> {
  /** Deleted rows do not count, and have no index. */
  readonly numRows: number;
  readonly schema: readonly LanceField[];
  /** `undefined` for a file on its own. */
  readonly version: number | undefined;
  /** The rows at these indices, in this order. */
  take<Column extends keyof Row & string = keyof Row & string>(
    indices: Iterable<number | bigint>,
    options?: LanceTakeOptions<Column>,
  ): Promise<Pick<Row, Column>[]>;
  read<Column extends keyof Row & string = keyof Row & string>(
    options?: LanceReadOptions<Column>,
  ): ReadableStream<Pick<Row, Column>>;
  stats(): LanceStats;
}
