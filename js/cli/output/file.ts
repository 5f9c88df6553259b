// `--out FILE`. A run can be cut off after any of these steps, and `--resume` takes up the next:
//
// 1. FILE.progress is written, and then FILE.partial is made.
// 2. Chunks go into FILE.partial. Now and then it is synced, and after that FILE.progress says how far it counts.
// 3. FILE.progress says that FILE.partial is whole.
// 4. FILE.partial gets the name FILE.
// 5. FILE.partial is removed, and then FILE.progress.
import { type FileHandle, open, rename } from "node:fs/promises";
import { dirname } from "node:path";
import type { Reader } from "segscan";
import { syncFolderOf } from "../../disk.ts";
import { codeOf, Stop, usageError } from "../exit.ts";
import { linkIfFree, remove, statIfThere } from "./disk.ts";
import { Gzip } from "./gzip.ts";
import { type Lock, lock } from "./lock.ts";
import {
  checkSettings,
  loadProgress,
  type Progress,
  type Settings,
  START_OVER,
  saveProgress,
} from "./progress.ts";
import type { Sink } from "./sink.ts";

const CHECKPOINT_MS = 500;

interface FileOptions {
  resume: boolean;
  force: boolean;
  gzip: boolean;
  settings: Settings;
}

export class FileSink implements Sink {
  readonly #target: string;
  readonly #partial: string;
  readonly #progressFile: string;
  readonly #options: FileOptions;
  readonly #lock: Lock;
  /** The last place marked, which may be ahead of the progress file. Set by `begin`. */
  #place!: Progress;
  /** Unset if an earlier run left the file whole. */
  #file: FileHandle | undefined;
  #gzip: Gzip | undefined;
  #length = 0;
  #isPublished = false;
  /** Once one has failed, so do all after it: a sync that is tried again can succeed with the data lost. */
  #checkpoints: Promise<void> = Promise.resolve();
  #checkpointFailure: { error: unknown } | undefined;
  #nextCheckpointAt = 0;

  static async open(target: string, options: FileOptions): Promise<FileSink> {
    if (!(await statIfThere(dirname(target)))) {
      throw usageError(`There is no folder ${dirname(target)}. Create it, or choose another --out.`);
    }
    return new FileSink(target, options, await lock(target));
  }

  private constructor(target: string, options: FileOptions, lock: Lock) {
    [this.#target, this.#partial, this.#progressFile] = [target, `${target}.partial`, `${target}.progress`];
    [this.#options, this.#lock] = [options, lock];
  }

  get wholeItems(): number | undefined {
    return this.#place.wholeItems;
  }

  async begin<R extends Reader<unknown>>(openReader: (cursor: string | undefined) => R): Promise<R> {
    const { resume, force, gzip, settings } = this.#options;
    const saved = resume ? await loadProgress(this.#progressFile) : undefined;
    if (saved) checkSettings(this.#target, saved.settings, settings);
    let reader: R;
    try {
      reader = openReader(saved?.cursor);
    } catch (error) {
      if (codeOf(error) !== "InvalidCursor") throw error;
      const reason = (error as Error).message;
      throw new Stop(`${this.#target} cannot be resumed with these flags. ${reason}. ${START_OVER}`);
    }
    if (saved) await this.#checkResumable(saved);
    else if (!force) await this.#checkFree();

    this.#place = saved ?? { settings, bytes: 0, cursor: reader.cursor() as string };
    if (!saved) await saveProgress(this.#progressFile, this.#place);
    if (this.wholeItems === undefined) await this.#openPartial();
    if (gzip) this.#gzip = new Gzip(saved?.gzip);
    return reader;
  }

  async write(chunk: Uint8Array): Promise<void> {
    if (this.#checkpointFailure) throw this.#checkpointFailure.error;
    await this.#append(this.#gzip ? await this.#gzip.piece(chunk) : chunk);
  }

  /** The file's name says that it is incomplete, and the line would be in the way of a resume. */
  async writeFailureLine(): Promise<void> {}

  mark(cursor: string): void {
    this.#place = { ...this.#place, bytes: this.#length, cursor, gzip: this.#gzip?.state };
    if (performance.now() < this.#nextCheckpointAt) return;
    // In the background, and one at a time.
    this.#nextCheckpointAt = Number.POSITIVE_INFINITY;
    this.#checkpoint(this.#place).then(
      () => (this.#nextCheckpointAt = performance.now() + CHECKPOINT_MS),
      (error) => (this.#checkpointFailure = { error }),
    );
  }

  async finish(items: number): Promise<void> {
    if (this.#file) {
      if (this.#gzip) await this.#append(this.#gzip.end());
      const whole = { ...this.#place, bytes: this.#length, wholeItems: items };
      await this.#checkpoint(whole);
      this.#place = whole;
      await this.#closePartial();
    }
    if (this.#options.force && !this.#isPublished) await rename(this.#partial, this.#target);
    else if (!this.#isPublished && !(await linkIfFree(this.#partial, this.#target))) throw this.#exists();
    await syncFolderOf(this.#target);
    await this.#removeLeftovers();
  }

  async suspend(_reason: unknown, hasAdvanced: boolean): Promise<string | undefined> {
    if (this.#file) {
      try {
        await this.#lock.check();
        if (!hasAdvanced && this.#length === 0) {
          await this.#checkpoints.catch(() => {});
          await this.#closePartial();
          await this.#removeLeftovers();
          return undefined;
        }
        // On a full disk, this may free the room for the checkpoint.
        await this.#file.truncate(this.#place.bytes);
        await this.#checkpoint(this.#place);
      } catch {
        // The checkpoint before it still holds.
      }
    }
    return `The work so far is in ${this.#partial}. To continue, run the same command with --resume.`;
  }

  async close(): Promise<void> {
    await this.#checkpoints.catch(() => {});
    await this.#closePartial();
    await this.#lock.release();
  }

  async #checkFree(): Promise<void> {
    if (await statIfThere(this.#progressFile)) {
      throw new Stop(`${this.#target} is unfinished. Add --resume to continue it, or --force to start over.`);
    }
    if (await statIfThere(this.#target, { followLinks: false })) throw this.#exists();
    if (await statIfThere(this.#partial)) {
      throw new Stop(
        `${this.#partial} has no ${this.#progressFile} to resume from. Add --force to start over.`,
      );
    }
  }

  async #checkResumable({ bytes, wholeItems }: Progress): Promise<void> {
    const [partial, target] = [await statIfThere(this.#partial), await statIfThere(this.#target)];
    const isWhole = wholeItems !== undefined;
    this.#isPublished = isWhole && target?.size === BigInt(bytes) && (!partial || partial.ino === target.ino);
    if (this.#isPublished) return;
    if (isWhole ? partial?.size !== BigInt(bytes) : (partial?.size ?? 0) < bytes) {
      throw new Stop(`${this.#partial} is missing or has been changed. ${START_OVER}`);
    }
    if (target && !this.#options.force) throw this.#exists();
  }

  #exists(): Stop {
    const note = this.#options.resume ? ", and there is nothing to resume" : "";
    return new Stop(
      `${this.#target} already exists${note}. Add --force to replace it, or choose another --out.`,
    );
  }

  async #openPartial(): Promise<void> {
    this.#length = this.#place.bytes;
    // An old one is not emptied, since after step 4 it is also FILE.
    if (this.#length === 0) await remove(this.#partial);
    // What replaces a private file is private too.
    const mode = Number((await statIfThere(this.#target))?.mode ?? 0o666) & 0o777;
    this.#file = await open(this.#partial, this.#length === 0 ? "wx" : "r+", mode | 0o600);
    await this.#file.truncate(this.#length);
  }

  async #append(bytes: Uint8Array): Promise<void> {
    const file = this.#file as FileHandle;
    for (let at = 0; at < bytes.length; ) {
      at += (await file.write(bytes, at, bytes.length - at, this.#length + at)).bytesWritten;
    }
    this.#length += bytes.length;
  }

  #checkpoint(progress: Progress): Promise<void> {
    this.#checkpoints = this.#checkpoints.then(async () => {
      await this.#file?.datasync();
      await this.#lock.check();
      await saveProgress(this.#progressFile, progress);
    });
    return this.#checkpoints;
  }

  async #closePartial(): Promise<void> {
    await this.#file?.close();
    this.#file = undefined;
  }

  async #removeLeftovers(): Promise<void> {
    await remove(this.#partial);
    await remove(this.#progressFile);
  }
}
