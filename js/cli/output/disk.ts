// File operations that leave a known state behind, wherever they are cut off.
import type { BigIntStats } from "node:fs";
import { link, lstat, open, rename, rm, stat } from "node:fs/promises";
import { unlessMissing } from "../../disk.ts";

export function statIfThere(path: string, { followLinks = true } = {}): Promise<BigIntStats | undefined> {
  return unlessMissing(followLinks ? stat(path, { bigint: true }) : lstat(path, { bigint: true }));
}

export const remove = (path: string) => rm(path, { force: true });

/** Replaces a file that only its owner may read, all at once. */
export async function replacePrivately(path: string, text: string): Promise<void> {
  const draft = `${path}.new`;
  await remove(draft);
  const file = await open(draft, "wx", 0o600);
  try {
    await file.writeFile(text);
    await file.datasync();
  } catch (error) {
    await remove(draft);
    throw error;
  } finally {
    await file.close();
  }
  await rename(draft, path);
}

/** Gives `from`'s file the name `to`, unless that is taken. `from` may remain. */
export async function linkIfFree(from: string, to: string): Promise<boolean> {
  try {
    await link(from, to);
  } catch {
    if (await statIfThere(to, { followLinks: false })) return false;
    // FAT and some network drives have no hard links.
    await rename(from, to);
  }
  return true;
}
