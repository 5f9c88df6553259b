import { memoryLedger, openJob } from "segscan/jobs";
import { gate } from "../support/reading.mjs";
import { fakeTable, input } from "./fake-table.mjs";

/** A job over a fake table. `handler` collects the items' numbers in `seen`. */
export async function startJob(count, options = {}, tableOptions = {}) {
  const [table, ledger, seen] = [fakeTable(count, tableOptions), memoryLedger(), []];
  const open = (more, through = ledger) =>
    openJob(through, "job", input, { ...table.options, ...options, ...more });
  const handler = (items) => void seen.push(...items.map(({ n }) => n));
  return { table, ledger, seen, open, handler, job: await open() };
}

/** Passes each call to `around(method, call, args)`, which makes it or not. */
export function wrapped(ledger, around) {
  const method = (name) => [name, (...args) => around(name, () => ledger[name](...args), args)];
  return Object.fromEntries(["get", "swap", "list"].map(method));
}

/** A way to the ledger on which calls hang between `freeze()` and `thaw()`, as those of a paused process do. */
export function freezable(ledger) {
  let frozen;
  const way = wrapped(ledger, async (_, call) => {
    await frozen;
    return call();
  });
  way.freeze = () => {
    frozen ??= gate();
  };
  way.thaw = () => frozen.open();
  return way;
}

export const aborted = (signal) =>
  new Promise((resolve) => (signal.aborted ? resolve() : signal.addEventListener("abort", resolve)));
