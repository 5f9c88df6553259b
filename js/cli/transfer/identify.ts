// Whether a location holds a backup or a lake table.
// Their entries are imported only when needed, here and elsewhere, so that a scan starts without them.
import type { Item, Reader, ScanOptions } from "segscan";
import type { StoreOptions } from "segscan/backup";
import { codeOf, Stop } from "../exit.ts";

type Options = StoreOptions &
  Pick<ScanOptions, "onProgress"> & { stopAfter: { ms?: number | undefined; items?: number } };

interface Stored {
  kind: "backup" | "lake table";
  read(location: string, options: Options): Reader<Item>;
}

const asBackup = async (): Promise<Stored> => ({
  kind: "backup",
  read: (await import("segscan/backup")).readBackup,
});
const asLake = async (): Promise<Stored> => ({
  kind: "lake table",
  read: (await import("segscan/lake")).readLake,
});

/** Faults that only say that the location may hold something else. S3 denies a missing key to those who may not list. */
const MAY_BE_OTHER = ["NotFound", "Corrupt", "Unsupported", "AccessDenied"];

export async function identify(location: string, options: StoreOptions): Promise<Stored> {
  if (/\.(parquet|lance)\/?(\?|$)/i.test(location)) return asLake();
  const faultOf = ({ read }: Stored) =>
    read(location, { ...options, stopAfter: { items: 1 } })
      .forEachBatch(() => {})
      .then(
        () => undefined,
        (error: Error) => error,
      );
  const backup = await asBackup();
  const ofBackup = await faultOf(backup);
  // An incremental export is a backup that only a restore can read.
  if (!ofBackup || codeOf(ofBackup) === "InvalidInput") return backup;
  if (!MAY_BE_OTHER.includes(String(codeOf(ofBackup)))) throw ofBackup;
  const lake = await asLake();
  const ofLake = await faultOf(lake);
  if (!ofLake) return lake;
  const [noBackup, noLake] = [ofBackup, ofLake].map((error) => codeOf(error) === "NotFound");
  if (noBackup !== noLake || ofBackup.message === ofLake.message) throw noLake ? ofBackup : ofLake;
  // A file of lines with a fault in it is plainly not Parquet, and saying so would bury the fault.
  if (/ at line \d+: (?!it is Parquet)/.test(ofBackup.message)) throw ofBackup;
  throw new Stop(`As a backup: ${ofBackup.message}\nAs a lake table: ${ofLake.message}`);
}
