export interface WriteOptions {
  /**
   * Names the run and keeps its progress, so that the call can be repeated safely: an unknown id starts, an
   * unfinished one continues, and a finished one gives its receipt.
   */
  runId?: string | undefined;
  signal?: AbortSignal | undefined;
}

/** `done` is `false` when the reader's `stopAfter` ended the run. `items` includes the run's earlier slices. */
export type WriteReceipt<Result = object> =
  | ({ done: true; items: number; cursor?: undefined } & Result)
  | ({
      done: false;
      items: number;
      /** From `writeTable` without a `runId`. */
      cursor?: string;
    } & Partial<Result>);
