// The writer of a table of the lake. A format gives only the binding that makes its `TableSink`.
import type { Folder, TableSink } from "#wasm/lake";
import { oneOf, type Rule } from "../check.ts";
import { TAP } from "../reader.ts";
import { storeRules } from "../store/location.ts";
import { openStore } from "../store/open.ts";
import type { Location } from "../store/types.ts";
import type { Work } from "../work.ts";
import type { PartWriter, Run, Sink, Written } from "../write/sink.ts";
import { write, writeRules } from "../write/write.ts";
import { columnOptions, columnRules, SAMPLE_BYTES } from "./columns.ts";
import { instances } from "./instances.ts";
import type { LakeTableCommit, LakeTableOptions, LakeTableReceipt } from "./table-types.ts";

type Glue = ReturnType<typeof instances.acquire>["glue"];

export interface TableFormat {
  name: string;
  /** About the most that a commit takes. */
  commitRequests: number;
  /** Attributes to round into vectors, each with its length, or null if the sample is to tell it. */
  vectors?: object;
  /** Each request calls `spend` first, as those of `folder` do. */
  open(work: Work<Glue>, store: { folder: Folder; url: string }, spend: () => void): TableSink;
}

export const tableRules: Record<keyof LakeTableOptions, Rule> = {
  ...storeRules,
  ...writeRules,
  ...columnRules,
  mode: oneOf("create", "append", "overwrite"),
};

/** Of a request budget: for the last part's upload, and its record. */
const PART_REQUESTS = 6;

/** `options` have passed `tableRules`. */
export function writeLakeTable(
  reader: unknown,
  location: Location,
  options: LakeTableOptions,
  format: TableFormat,
): Promise<LakeTableReceipt> {
  const { mode = "create" } = options;
  // Whatever is not a plain reader is a job.
  const isResumable = options.runId !== undefined || !(TAP in Object(reader));
  return write(reader, options, instances, (work, spend): Sink<object, Written, LakeTableCommit> => {
    const store = openStore(work, location, options, spend);
    const core = format.open(work, store, spend);
    return {
      target: JSON.stringify([format.name, mode]),
      records: store.records,
      sampleBytes: SAMPLE_BYTES,
      // A run that can be continued leaves the commit to its next slice.
      share: (requests) => ({
        requests: requests - PART_REQUESTS - (isResumable ? 0 : format.commitRequests),
      }),
      async prepare({ id, sample }: Run) {
        for (const lines of sample) core.sample(lines);
        const request = {
          run: id,
          isResumable,
          mode,
          columns: { ...columnOptions(options), vectors: format.vectors },
        };
        return JSON.parse(await core.prepare(JSON.stringify(request)));
      },
      open: partOpener(core),
      discard: (plan, keep) => core.discard(JSON.stringify(plan), JSON.stringify(keep)),
      commit: async (plan, parts) =>
        JSON.parse(await core.commit(JSON.stringify(plan), JSON.stringify(parts))),
    };
  });
}

/** No part is written while another is finished, so that the next one has the last one's memory. */
function partOpener(core: TableSink): (plan: object, name: string) => PartWriter<Written> {
  let finished: Promise<unknown> = Promise.resolve();
  return (plan, name) => {
    const part = core.open(JSON.stringify(plan), name);
    let isOpen = true;
    // The instance outlives many parts.
    const close = () => {
      if (isOpen) part.free();
      isOpen = false;
    };
    return {
      write: (lines) => finished.then(() => part.write(lines)),
      finish() {
        const finishing = finished.then(async () => {
          const written = JSON.parse(await part.finish());
          close();
          return written;
        });
        finished = finishing.catch(() => {});
        return finishing;
      },
      async abort() {
        if (isOpen) await part.abort().finally(close);
      },
    };
  };
}
