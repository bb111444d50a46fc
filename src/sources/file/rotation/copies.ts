// Tells whether a new file is a copy, complete or not, of a file that is known. A copy must not be read.
import { dirname, join } from 'node:path';
import { type Entry, entryAt } from '../entry.js';
import { headsAgree } from '../fingerprint.js';
import type { KnownFile } from '../known-files.js';
import { Comparer, MAX_ALIKE } from './comparer.js';
import { isGzip, originalsOf, possibleOriginals, withoutGzip } from './names.js';
import { addTo, type Scan } from './scan.js';

/** A copy that has not grown for this long is complete. */
const COPY_IDLE_MS = 2000;
/** How long a mirror may take to replace a log, once it has brought the log's rotated file. */
const MIRROR_MS = 60_000;

export const hasStoppedGrowing = (entry: Entry): boolean =>
  Math.abs(Date.now() - entry.modifiedMs) > COPY_IDLE_MS;

export class Copies {
  /** The files that a new one could be a copy of, by their log's home. */
  readonly #originals = new Map<string, KnownFile[]>();

  constructor(private readonly scan: Scan) {
    for (const file of scan.files) this.add(file);
  }

  add(file: KnownFile): void {
    addTo(this.#originals, file.saved.home, file);
  }

  /** Whether `entry` is a longer version of a log's present file, under a rotated name, and has only just arrived. */
  async isAheadOfLog(entry: Entry): Promise<boolean> {
    if (Date.now() - entry.changedMs > MIRROR_MS) return false;
    const homes = originalsOf(entry.path, 'suffix');
    for (const { saved } of homes.flatMap((home) => this.#originals.get(home) ?? [])) {
      if (saved.rotated || saved.offset === 0 || entry.size <= saved.size) continue;
      if (await this.scan.comparer.continues(entry, saved)) return true;
    }
    return false;
  }

  /** The file that `entry` is a copy of, complete or not. */
  async originalOf(entry: Entry, log: string): Promise<Entry | undefined> {
    const { comparer, listed } = this.scan;
    const suspects = [listed.get(log), isGzip(entry.path) ? entryAt(withoutGzip(entry.path)) : undefined];
    const known = await this.#suspectsFor(entry);
    for (const suspect of [...suspects, ...known.map(({ checked }) => checked)]) {
      if (!suspect || suspect.inode === entry.inode) continue;
      // A suspect that cannot be read must not hold up the others.
      const isReadable = await comparer.headOf(suspect).catch(() => undefined);
      if (isReadable !== undefined && (await comparer.isCopy(entry, suspect))) return suspect;
    }
    // A suspect that has been truncated or deleted since this scan found it proves nothing. The next scan judges.
    for (const { saved, checked } of known) {
      if (checked && !(await new Comparer().continues(checked, saved))) return checked;
    }
    return undefined;
  }

  /** The known files that start as `entry` does, and whose copy it could be. */
  async #suspectsFor(entry: Entry): Promise<KnownFile[]> {
    const { context, comparer } = this.scan;
    const namesakes = possibleOriginals(entry.path).flatMap(
      (name) => this.#originals.get(join(dirname(entry.path), name)) ?? [],
    );
    // Under an unrelated name, equal bytes mean a copy only if the original is truncated right afterwards.
    const others = hasStoppedGrowing(entry) || context.once ? [] : this.#originals.values();
    const head = await comparer.headOf(entry);
    const suspects = new Set<KnownFile>();
    for (const files of [namesakes, ...others]) {
      for (const file of files) {
        const { fingerprint, rotated, path } = file.saved;
        if (head === undefined || fingerprint.length === 0 || !headsAgree(head, fingerprint.head)) continue;
        // A log's current file is copied, and its rotated ones are compressed.
        const isCopied = !rotated || (isGzip(entry.path) && !isGzip(path));
        if (isCopied && file.checked && suspects.add(file).size === MAX_ALIKE) return [...suspects];
      }
    }
    return [...suspects];
  }
}
