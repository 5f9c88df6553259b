// The progress file. It is a stored format: every later version must open it, as tests/cli/fixtures checks.
import { readFile } from "node:fs/promises";
import { unlessMissing } from "../../disk.ts";
import { isObject } from "../../json.ts";
import { Stop } from "../exit.ts";
import { replacePrivately } from "./disk.ts";
import type { GzipState } from "./gzip.ts";

const VERSION = 1;

/** By flag, whatever decides the file's content and is not checked by the cursor. */
export type Settings = Record<string, string | number | boolean | null>;

export interface Progress {
  settings: Settings;
  /** How much of the partial file counts. */
  bytes: number;
  /** The place after those bytes. With `wholeItems`, an earlier place, which still tells what scan this is. */
  cursor: string;
  gzip?: GzipState | undefined;
  /** Set once those bytes are the whole file. */
  wholeItems?: number | undefined;
}

export const START_OVER = "To start over, give --force in place of --resume.";

export function saveProgress(path: string, progress: Progress): Promise<void> {
  return replacePrivately(path, `${JSON.stringify({ version: VERSION, ...progress }, null, 2)}\n`);
}

export async function loadProgress(path: string): Promise<Progress | undefined> {
  const text = await unlessMissing(readFile(path, "utf8"));
  if (text === undefined) return undefined;
  const { version, ...progress } = parseLeniently(text);
  if (typeof version === "number" && version > VERSION) {
    throw new Stop(`${path} comes from a newer segscan. Upgrade to continue from it.`);
  }
  if (version !== VERSION || !isProgress(progress)) throw new Stop(`${path} is damaged. ${START_OVER}`);
  return progress;
}

function parseLeniently(text: string): Record<string, unknown> {
  try {
    return Object(JSON.parse(text));
  } catch {
    return {};
  }
}

function isProgress(value: object): value is Progress {
  const { settings, bytes, cursor, gzip = { crc: 0, length: 0 }, wholeItems = 0 } = value as Progress;
  const isCount = (count: number) => Number.isSafeInteger(count) && count >= 0;
  return (
    isObject(settings) &&
    typeof cursor === "string" &&
    [bytes, wholeItems, gzip?.crc, gzip?.length].every(isCount)
  );
}

/** A setting that the file does not know of comes from a later version, and was unset. */
export function checkSettings(target: string, saved: Settings, given: Settings): void {
  for (const [flag, value] of Object.entries(given)) {
    const was = saved[flag] || null;
    if (was === (value || null)) continue;
    const then = was === null ? `without ${flag}` : `with ${flag}${was === true ? "" : ` ${was}`}`;
    throw new Stop(`${target} was started ${then}. Resume it the same way. ${START_OVER}`);
  }
}
