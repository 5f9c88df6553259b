// `work()`: batches go to a handler, and each is recorded once the handler has returned.
import { stringify } from "segscan";
import type { Reader } from "../../reader.ts";
import { checkUse, HANDLERS } from "../header.ts";
import type { Delivery, Handler, JobStatus } from "../types.ts";
import { isSegmentsFault, type Lane } from "./lane.ts";
import { failWith, type Lease, type Leases, type Progress, type Then } from "./leases.ts";
import type { Worker } from "./worker.ts";

export function runHandler(worker: Worker, handler: Handler<unknown>): Promise<JobStatus> {
  return worker.during(async () => {
    await worker.visit.header.update((header) => {
      checkUse(header, HANDLERS, worker.visit.records.job);
      return header.use ? undefined : { use: HANDLERS };
    });
    return worker.run({
      run: (lease, lane, leases) => deliver(handler, lease, lane, leases, worker),
    });
  });
}

async function deliver(
  handler: Handler<unknown>,
  lease: Lease,
  lane: Lane,
  leases: Leases,
  { allowance, overlap }: Worker,
) {
  const [{ reader }, { segment, token }, { signal }] = [lane, lease, lease.control];
  let [attempt, handled, isWatching] = [lease.attempt, lane.before, false];
  lease.quietProgress = () => {
    const { items, dropped, pages } = reader.stats();
    const isAllHandled = items - dropped === handled.items - handled.dropped;
    return isAllHandled && pages > handled.pages && !signal.aborted ? progressIfKnown(reader) : undefined;
  };
  // Out here, the getter cannot reach a batch. V8 would keep that alive until its next full collection.
  const delivery = (): Delivery => ({
    segment,
    attempt,
    token,
    get signal() {
      isWatching = true;
      return signal;
    },
  });
  const letGo = (next?: Then) => leases.release(lease, next).then(() => undefined);
  lane.begin();
  const batches = reader.batches()[Symbol.asyncIterator]();

  /** Gives what to record, or nothing once the lease is let go. Its batch is garbage before the ledger is waited for. */
  async function deliverNext(): Promise<{ progress: Progress; isLast: boolean } | undefined> {
    let items: unknown[] | undefined;
    try {
      ({ value: items } = await batches.next());
    } catch (error) {
      if (signal.aborted) return letGo();
      if (isSegmentsFault(error)) return letGo(failWith(error));
      throw error;
    }
    const [progress, stats] = [progressIfKnown(reader), reader.stats()];
    if (!progress) return letGo();
    if (items && handled === lane.before) overlap.check(segment, () => stringify(items[0]));
    try {
      if (items) await handler(items, delivery());
    } catch (error) {
      return letGo(signal.aborted ? "handBack" : failWith(error));
    }
    // A handler that has the signal may have returned because of it, with the batch half done.
    if (signal.aborted && isWatching) return letGo();
    [attempt, handled] = [1, stats];
    const isLast = !items || progress.cursor === undefined || signal.aborted || allowance.isExhausted;
    if (isLast) lease.quietProgress = undefined;
    return { progress, isLast };
  }

  for (let delivered = await deliverNext(); delivered; delivered = await deliverNext()) {
    const { progress, isLast } = delivered;
    const isHeld = await leases.record([{ lease, progress, next: isLast ? "handBack" : "keep" }]);
    if (isLast || !isHeld) return;
  }
}

/** A reader that has failed or was aborted has no cursor. */
function progressIfKnown(reader: Reader<unknown>): Progress | undefined {
  const { items, dropped, scanned, readUnits } = reader.stats();
  try {
    return { cursor: reader.cursor(), items: items - dropped, scanned, readUnits };
  } catch {
    return undefined;
  }
}
