// What one scan has learnt of the disk, and which known file it has found each inode to be.
import { basename } from 'node:path';
import type { SourceContext } from '../source.js';
import { type Entry, filesIn, subfoldersOf } from './entry.js';
import type { KnownFile, KnownFiles } from './known-files.js';
import { Likeness } from './likeness.js';
import { possibleOriginals } from './names.js';
import type { Listing } from './paths.js';

/** Told of each path that cannot be read. */
type Fail = (path: string, error: unknown) => void;

/** A log that has changed files, so that some may have come and gone unseen. */
export interface Gap {
  home: string;
  sinceMs: number;
  /** A name that the log is thought to have been rotated to, though no known file has it. */
  hint?: string;
}

interface Folder {
  byInode: Map<string, Entry>;
  /** By each name that the file could be a rotation or a copy of. */
  byOriginal: Map<string, Entry[]>;
}

export function addTo<K, V>(groups: Map<K, V[]>, key: K, value: V): void {
  const group = groups.get(key);
  if (group) group.push(value);
  else groups.set(key, [value]);
}

export class Survey {
  /** The files that match `paths`, by path. */
  readonly listed: ReadonlyMap<string, Entry>;
  /** The same by inode, each under the first of its names. */
  readonly matched = new Map<string, Entry>();
  readonly gaps = new Map<string, Gap>();
  /** The logs that were rotated under this scan. To keep their order, their later files wait for the next. */
  readonly overtaken = new Set<string>();
  readonly likeness = new Likeness();
  /** An inode without an owner is left for a later scan. */
  readonly #owners = new Map<string, KnownFile | undefined>();
  readonly #folders = new Map<string, Folder>();
  readonly #subfolders = new Map<string, string[]>();

  constructor(
    readonly files: KnownFiles,
    readonly context: SourceContext,
    listing: Listing,
    private readonly fail: Fail,
  ) {
    this.listed = listing.files;
    for (const entry of listing.files.values()) {
      if (!this.matched.has(entry.inode)) this.matched.set(entry.inode, entry);
    }
  }

  /** Undefined if the step fails, which is reported. */
  async attempt<T>(path: string, step: () => Promise<T>): Promise<T | undefined> {
    try {
      return await step();
    } catch (error) {
      this.fail(path, error);
      return undefined;
    }
  }

  isFree({ inode }: Entry): boolean {
    return !this.#owners.has(inode);
  }

  ownerOf({ inode }: Entry): KnownFile | undefined {
    return this.#owners.get(inode);
  }

  defer(inode: string): void {
    this.#owners.set(inode, undefined);
  }

  claim(file: KnownFile, entry: Entry): void {
    this.#owners.set(entry.inode, file);
    file.matchedAs = this.matched.get(entry.inode)?.path;
    file.checked = entry;
    // Worth no write of its own: it is stored with the lines that it announces.
    if (entry.size !== file.saved.size) file.saved = { ...file.saved, size: entry.size };
  }

  /** The files that match `paths` and have no owner yet. */
  unclaimed(): Entry[] {
    return [...this.matched.values()].filter((entry) => this.isFree(entry));
  }

  noteGap(log: string): void {
    const newest = this.files.ofLog(log).at(-1)?.saved;
    if (newest && !this.gaps.has(log)) this.gaps.set(log, { home: newest.home, sinceMs: newest.modifiedMs });
  }

  withInode(folder: string, inode: string): Entry | undefined {
    return this.#folder(folder).byInode.get(inode);
  }

  /** The files in `folder` that have no owner and are named after `original`. */
  namedAfter(folder: string, original: string): Entry[] {
    const entries = this.#folder(folder).byOriginal.get(basename(original)) ?? [];
    return entries.filter((entry) => this.isFree(entry) && !this.context.isOwnOutput(entry.path));
  }

  subfoldersOf(folder: string): string[] {
    const subfolders = this.#subfolders.get(folder) ?? subfoldersOf(folder);
    this.#subfolders.set(folder, subfolders);
    return subfolders;
  }

  #folder(path: string): Folder {
    let folder = this.#folders.get(path);
    if (folder) return folder;
    folder = { byInode: new Map(), byOriginal: new Map() };
    for (const entry of filesIn(path)) {
      folder.byInode.set(entry.inode, entry);
      for (const name of possibleOriginals(entry.path)) addTo(folder.byOriginal, name, entry);
    }
    this.#folders.set(path, folder);
    return folder;
  }
}
