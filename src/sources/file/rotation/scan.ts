// What one scan has learnt of the disk, and which known file it has found each inode to be.
import { basename, dirname, join } from 'node:path';
import type { SourceContext } from '../../source.js';
import type { Checkpoint } from '../checkpoints.js';
import { type Entry, filesIn, inodeNumber, realPath } from '../entry.js';
import type { KnownFile, KnownFiles } from '../known-files.js';
import type { Listing } from '../paths.js';
import { Comparer } from './comparer.js';
import type { Folders } from './folders.js';
import { isGzip, possibleOriginals } from './names.js';
import type { Neighbours, Recognised } from './neighbours.js';
import type { LogNotes } from './notes.js';
import { asRotated, type RotatedFile } from './order.js';

/** How long a folder that is missing or empty has to come back, before its files count as gaps. */
const LATE_MOUNT_MS = 60_000;

/** What lasts from one scan to the next. */
export interface History {
  files: KnownFiles;
  /** The checkpoints of files that were read under other `paths`. */
  dormant: Map<string, Checkpoint>;
  neighbours: Neighbours;
  notes: LogNotes;
  folders: Folders;
  /** Says that lines may have been missed, and counts it. */
  countGap(message: string): void;
  /** Whether a file at this path would be read, were it there. */
  inScope(path: string): boolean;
  /** Whether a log is new to `paths`, so that nothing is known of what lay beside it before this scan. */
  isNewlyCovered(log: string): boolean;
  /** Told of each path that cannot be read. */
  fail(path: string, error: unknown): void;
}

/** A log that has, or may have, changed files, so that some may have come and gone unseen. */
export interface Rotation {
  /** What the log led to when it was last seen, and what it leads to now. */
  home: string;
  newHome: string;
  /** Files that were last written before this time are older than what was read. Used where no neighbours are noted. */
  sinceMs: number;
  /** Where the file that was being read is now, if it was found. */
  movedTo?: string;
  /** That file, if it was not found, but is still open. */
  deleted?: KnownFile;
  /** That file was empty, and so leaves no content to find it by. */
  wasEmpty?: boolean;
  /** The log's file is the same one as before, so it can only have been copied and truncated. */
  keptInode?: boolean;
  /** Nothing shows that the log has rotated since the last scan. */
  isQuiet?: boolean;
}

interface Folder {
  files: Entry[];
  byInodeNumber: Map<string, Entry>;
  /** By each name that the file could be a rotation or a copy of. */
  byOriginal: Map<string, Entry[]>;
  neighbours?: Recognised;
}

export function addTo<K, V>(groups: Map<K, V[]>, key: K, value: V): void {
  const group = groups.get(key);
  if (group) group.push(value);
  else groups.set(key, [value]);
}

export class Scan {
  readonly files: KnownFiles;
  readonly notes: LogNotes;
  /** The files that match `paths`, by path. */
  readonly listed: ReadonlyMap<string, Entry>;
  /** The same by inode, each under the first of its names. */
  readonly matched = new Map<string, Entry>();
  readonly rotations = new Map<string, Rotation>();
  /** The logs that were rotated under this scan. To keep their order, their later files wait for the next. */
  readonly rotatedMidScan = new Set<string>();
  /** The files that could not be read and are not known, by the log that they may belong to. */
  readonly unreadable = new Map<string, Entry[]>();
  /** The files that this scan has taken up, by log. */
  readonly admitted = new Map<string, Entry[]>();
  readonly comparer = new Comparer();
  /** An inode without an owner is left for a later scan. */
  readonly #owners = new Map<string, KnownFile | undefined>();
  readonly #changedNear = new Map<string, boolean>();
  readonly #folders = new Map<string, Folder>();
  /** For a folder and those below it: the ones that hold a file named after a given name. */
  readonly #foldersNear = new Map<string, Map<string, string[]>>();

  constructor(
    readonly history: History,
    readonly context: SourceContext,
    readonly listing: Listing,
    /** At the first scan, nothing is known of what was written since the checkpoints. */
    readonly isFirstScan: boolean,
  ) {
    this.files = history.files;
    this.notes = history.notes;
    this.listed = listing.files;
    history.folders.startScan();
    for (const entry of listing.files.values()) {
      if (!this.matched.has(entry.inode)) this.matched.set(entry.inode, entry);
    }
  }

  /** Undefined if the step fails, which is reported. */
  async attempt<T>(path: string, step: () => Promise<T>): Promise<T | undefined> {
    try {
      return await step();
    } catch (error) {
      this.history.fail(path, error);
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
    const { size, bornMs } = entry;
    this.#owners.set(entry.inode, file);
    file.matchedAs = this.matched.get(entry.inode)?.path;
    file.checked = entry;
    // Worth no write of their own: they are stored with the next lines.
    if (size !== file.saved.size || bornMs !== file.saved.bornMs)
      file.saved = { ...file.saved, size, bornMs };
  }

  /** The files that match `paths` and have no owner yet. */
  unclaimed(): Entry[] {
    return [...this.matched.values()].filter((entry) => this.isFree(entry));
  }

  /** Has the log's folders searched for predecessors in this scan. */
  noteRotation(log: string): Rotation {
    let rotation = this.rotations.get(log);
    if (rotation) return rotation;
    const newest = this.files.ofLog(log).at(-1)?.saved;
    const newHome = this.listed.has(log) || !newest ? realPath(log) : newest.home;
    let sinceMs = -Infinity;
    if (this.history.isNewlyCovered(log)) {
      // A time that lies ahead says nothing, so the time at which the file was first seen takes its place.
      sinceMs = !newest ? Infinity : newest.modifiedMs > Date.now() ? newest.order / 1000 : newest.modifiedMs;
    }
    rotation = { home: newest?.home ?? newHome, newHome, sinceMs };
    this.rotations.set(log, rotation);
    return rotation;
  }

  /** Whether a file has come, gone or been renamed in the folder, or in one below it. */
  hasChangedNear(folder: string): boolean {
    const { folders } = this.history;
    let hasChanged = this.#changedNear.get(folder);
    hasChanged ??= folders.near(folder).filter((each) => folders.hasChanged(each)).length > 0;
    this.#changedNear.set(folder, hasChanged);
    return hasChanged;
  }

  /** Of the folders in which logs and their rotated files may be, those that have changed. */
  changedFolders(): Set<string> {
    const { folders } = this.history;
    const homes = new Set([...this.files].map(({ saved }) => dirname(saved.home)));
    for (const { newHome } of this.rotations.values()) homes.add(dirname(newHome));
    if (this.isFirstScan) for (const folder of this.listing.folders) homes.add(realPath(folder));
    const near = [...homes].flatMap((home) => folders.near(home));
    return new Set(near.filter((each) => folders.hasChanged(each)));
  }

  /** Whether the folder of `path` holds no file, or is missing. */
  isFolderEmpty(path: string): boolean {
    return this.filesIn(dirname(path)).length === 0;
  }

  mayBeMountedLate(path: string, missingSince = Date.now()): boolean {
    return Date.now() - missingSince < LATE_MOUNT_MS && this.isFolderEmpty(path);
  }

  filesIn(folder: string): Entry[] {
    return this.#folder(folder).files;
  }

  withName(path: string): Entry | undefined {
    const namesakes = this.#folder(dirname(path)).byOriginal.get(basename(path));
    return namesakes?.find((entry) => entry.path === path);
  }

  /** The device is left out, as its number can change at a mount. */
  withInode(folder: string, inode: string): Entry | undefined {
    return this.#folder(folder).byInodeNumber.get(inodeNumber(inode));
  }

  /** The files in `folder` that have no owner and are named after `original`. */
  namedAfter(folder: string, original: string): Entry[] {
    return this.#allNamedAfter(folder, original).filter((entry) => this.isFree(entry));
  }

  /** All files beside and below `home` whose names are those of its rotated files. */
  rotatedFilesOf(home: string): RotatedFile[] {
    return this.#foldersWith(home).flatMap((folder) => {
      const entries = this.#allNamedAfter(folder, home);
      // A folder below that has a log of the same name has its rotated files too.
      if (folder !== dirname(home) && entries.some(({ path }) => path === join(folder, basename(home))))
        return [];
      return entries.flatMap((entry) => asRotated(entry, home) ?? []);
    });
  }

  async wasThereBefore(entry: Entry): Promise<boolean> {
    return (await this.neighboursIn(dirname(entry.path))).has(entry.inode);
  }

  async neighboursIn(path: string): Promise<Recognised> {
    const folder = this.#folder(path);
    folder.neighbours ??= await this.history.neighbours.recognise(
      path,
      folder.files.filter(
        (entry) => !this.ownerOf(entry) && (isGzip(entry.path) || /\d/.test(basename(entry.path))),
      ),
      this.comparer,
    );
    return folder.neighbours;
  }

  #allNamedAfter(folder: string, original: string): Entry[] {
    const entries = this.#folder(folder).byOriginal.get(basename(original)) ?? [];
    return entries.filter((entry) => !this.context.isOwnOutput(entry.path));
  }

  #foldersWith(home: string): string[] {
    let byOriginal = this.#foldersNear.get(dirname(home));
    if (!byOriginal) {
      byOriginal = new Map();
      for (const folder of this.history.folders.near(dirname(home))) {
        for (const name of this.#folder(folder).byOriginal.keys()) addTo(byOriginal, name, folder);
      }
      this.#foldersNear.set(dirname(home), byOriginal);
    }
    return byOriginal.get(basename(home)) ?? [];
  }

  #folder(path: string): Folder {
    let folder = this.#folders.get(path);
    if (folder) return folder;
    // Asked first, so that a change during the listing shows at the next scan.
    this.history.folders.hasChanged(path);
    folder = { files: filesIn(path), byInodeNumber: new Map(), byOriginal: new Map() };
    for (const entry of folder.files) {
      folder.byInodeNumber.set(inodeNumber(entry.inode), entry);
      for (const name of possibleOriginals(entry.path)) addTo(folder.byOriginal, name, entry);
    }
    this.#folders.set(path, folder);
    return folder;
  }
}
