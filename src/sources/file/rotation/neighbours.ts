// Remembers the files that are named like rotated logs and are not read: old archives, and other programs' logs.
// When a log rotates, they are told from its new rotated files by this record, whatever their names and times are
// by then. Each has one entry, which is written when the file is first seen, and not when it is renamed.
import { randomUUID } from 'node:crypto';
import { KEYS, type Neighbour } from '../checkpoints.js';
import { type Entry, inodeNumber } from '../entry.js';
import { TAIL_BYTES } from '../fingerprint.js';
import type { KnownFiles } from '../known-files.js';
import { type Comparer, fingerprintOf } from './comparer.js';
import { isGzip } from './names.js';

/** Time for a mount or a mirror to bring a file back. */
export const KEEP_MISSING_MS = 3_600_000;

/** The key of each file's entry, by inode. */
export type Recognised = Map<string, string>;

export class Neighbours {
  readonly #byFolder = new Map<string, Map<string, Neighbour>>();
  /** How each file looked when it was last recognised, by key. It spares reading the file again. */
  readonly #checked = new Map<string, Entry>();

  constructor(
    stored: ReadonlyMap<string, Neighbour>,
    private readonly files: KnownFiles,
  ) {
    for (const [key, neighbour] of stored) this.#in(neighbour.folder).set(key, neighbour);
  }

  /** Pairs the files of a folder with the entries that stand for them. An entry stands for one file at most. */
  async recognise(folder: string, entries: Entry[], comparer: Comparer): Promise<Recognised> {
    const recognised: Recognised = new Map();
    const byInode = new Map(entries.map((entry) => [inodeNumber(entry.inode), entry]));
    const moved: [string, Neighbour][] = [];
    for (const [key, neighbour] of this.#byFolder.get(folder) ?? []) {
      const entry = byInode.get(neighbour.inode);
      if (entry && (await this.#isSameFile(key, neighbour, entry, comparer)))
        recognised.set(entry.inode, key);
      else moved.push([key, neighbour]);
    }
    for (const [key, { fingerprint }] of moved) {
      if (!fingerprint) continue;
      const rest = entries.filter(({ inode }) => !recognised.has(inode));
      for (const entry of await comparer.startingLike(rest, fingerprint, Infinity)) {
        // Many files start with the same few bytes, so a short one must also end where it did.
        const { length } = fingerprint;
        const isWhole = isGzip(entry.path) ? await comparer.unpacksTo(entry, length) : entry.size === length;
        if (!(isWhole || length >= TAIL_BYTES) || !(await comparer.continues(entry, { fingerprint })))
          continue;
        recognised.set(entry.inode, key);
        break;
      }
    }
    return recognised;
  }

  /** Notes a file as a neighbour. With `key`, brings that entry up to date if the file has changed. */
  async record(folder: string, entry: Entry, key?: string): Promise<void> {
    const inode = inodeNumber(entry.inode);
    const old = key === undefined ? undefined : this.#in(folder).get(key);
    const isComplete = (old?.fingerprint?.length ?? 0) >= Math.min(entry.size, TAIL_BYTES);
    const isInPlace = old?.inode === inode && old.missingSince === undefined;
    if (isInPlace && (isComplete || isGzip(entry.path))) return;
    const fingerprint = await fingerprintOf(entry, 1).catch(() => undefined);
    if (isInPlace && !fingerprint) return;
    this.#set(key ?? KEYS.neighbour + randomUUID(), { folder, inode, bornMs: entry.bornMs, fingerprint });
  }

  /** Marks the entries of a folder that no file was paired with. */
  markMissing(folder: string, recognised: Recognised): void {
    const present = new Set(recognised.values());
    for (const [key, neighbour] of this.#byFolder.get(folder) ?? []) {
      if (!present.has(key) && neighbour.missingSince === undefined)
        this.#set(key, { ...neighbour, missingSince: Date.now() });
    }
  }

  /** Removes the entries of files that have long been missing, and of folders that no log is in. */
  expire(isInUse: (folder: string) => boolean): void {
    for (const [folder, neighbours] of this.#byFolder) {
      for (const [key, { missingSince = Infinity }] of neighbours) {
        if (isInUse(folder) && Date.now() - missingSince < KEEP_MISSING_MS) continue;
        neighbours.delete(key);
        this.#checked.delete(key);
        this.files.store(key, null);
      }
      if (neighbours.size === 0) this.#byFolder.delete(folder);
    }
  }

  async #isSameFile(key: string, neighbour: Neighbour, entry: Entry, comparer: Comparer): Promise<boolean> {
    const checked = this.#checked.get(key);
    if (checked?.inode === entry.inode && checked.changedMs === entry.changedMs) return true;
    const { fingerprint, bornMs } = neighbour;
    if (bornMs && entry.bornMs && bornMs !== entry.bornMs) return false;
    // A file that cannot be read is judged by its inode alone.
    const isSame = !fingerprint || (await comparer.continues(entry, { fingerprint }).catch(() => true));
    if (isSame) this.#checked.set(key, entry);
    return isSame;
  }

  #set(key: string, neighbour: Neighbour): void {
    this.#in(neighbour.folder).set(key, neighbour);
    this.files.store(key, neighbour);
  }

  #in(folder: string): Map<string, Neighbour> {
    const neighbours = this.#byFolder.get(folder) ?? new Map<string, Neighbour>();
    this.#byFolder.set(folder, neighbours);
    return neighbours;
  }
}
