import { writeBackup } from "segscan/backup";
import { newLocation, type Scan, s3Of } from "../protocol.ts";
import { open } from "./segscan.ts";

const backupAt =
  (latencyMs: number): Scan =>
  async (target) =>
    (await writeBackup(open(target), newLocation(latencyMs), { s3: s3Of(target), runId: "bench" })).items;

export const backup = backupAt(0);
/** A store that holds the writer up lets the scan's buffer fill, which is the worst case for memory. */
export const toSlowStore = backupAt(400);
