import { readdirSync } from "node:fs";
import { join } from "node:path";
import { after, before } from "node:test";
import { writeLance } from "segscan/lake";
import { keyed, source, startPeer } from "../../lake/delta/support.mjs";

export {
  byKey,
  keyed,
  newFolder,
  readKeys,
  readTyped,
  source,
  storageOf,
} from "../../lake/delta/support.mjs";

export const filesIn = (folder, part = "data") => readdirSync(join(folder, part));

export const append = (location, keys, more, options) =>
  writeLance(source(keyed(keys, more)), location, { mode: "append", ...options });

/** Begins a run of the keys "late" and "later", and gives the function that ends it. */
export async function begin(location, options, more) {
  const slice = (stopAfter) =>
    writeLance(source(keyed(["late", "later"], more), { stopAfter }, 1), location, {
      ...options,
      runId: "late",
    });
  await slice({ items: 1 });
  return () => slice({});
}

/**
 * Python for the enclosing suite. In the code that it is given, `write` is pylance's `write_dataset` for version 2.0,
 * and `keys` validates a dataset and lists its keys.
 */
export function usePylance() {
  let peer;
  before(async () => {
    peer = await startPeer();
    await peer.run(`
      import builtins, os
      os.environ["LANCE_LOG"] = "error"
      import lance
      def write(data, url, **options):
          return lance.write_dataset(pa.table(data), url, **{"data_storage_version": "2.0", **options})
      def keys(url, storage=None):
          dataset = lance.dataset(url, storage_options=storage)
          dataset.validate()
          return sorted(dataset.to_table()["pk"].to_pylist())
      vars(builtins).update(lance=lance, write=write, keys=keys)`);
  });
  after(() => peer.stop());
  return (code, variables) => peer.run(code, variables);
}
