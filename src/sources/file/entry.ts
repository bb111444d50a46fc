// What the file system says about files. The calls are synchronous: they cost a tenth of the others,
// and a scan makes one for each file.
import {
  type BigIntStats,
  type Dirent,
  fstatSync,
  readdirSync,
  realpathSync,
  type Stats,
  statSync,
} from 'node:fs';
import { join, sep } from 'node:path';
import { ignoring } from '../../support/text.js';

/** A name, and the file that it led to at one moment. */
export interface Entry {
  path: string;
  /** The device and the inode number. A deleted file's is soon given to another. */
  inode: string;
  kind: 'file' | 'folder' | 'other';
  size: number;
  modifiedMs: number;
  /** When it was last written, renamed or given another mode. */
  changedMs: number;
  /** 0 if unknown. */
  bornMs: number;
}

/** Where a system has no time of birth, Node may give that of the last change in its place. */
const hasOwnBirthTime = (stats: Stats | BigIntStats): boolean => stats.birthtimeMs !== stats.ctimeMs;
const SYSTEM_HAS_BIRTH_TIMES = hasOwnBirthTime(statSync(sep));

/** The inode without its device, whose number can change at a mount. */
export const inodeNumber = (inode: string): string => inode.slice(inode.indexOf(':') + 1);

/** Tells a file from others on its device, also from one that has taken its inode. */
export const identityOf = ({ inode, bornMs }: Entry): string => `${inodeNumber(inode)}@${bornMs}`;

/** When the file was last written. A program can set that time, but not to later than the last change. */
export const writtenMs = ({ modifiedMs, changedMs }: Entry): number => Math.min(modifiedMs, changedMs);

function toEntry(path: string, stats: Stats | BigIntStats, { dev, ino }: Stats | BigIntStats): Entry {
  return {
    path,
    inode: `${dev}:${ino}`,
    kind: stats.isFile() ? 'file' : stats.isDirectory() ? 'folder' : 'other',
    size: Number(stats.size),
    modifiedMs: Number(stats.mtimeMs),
    changedMs: Number(stats.ctimeMs),
    bornMs: SYSTEM_HAS_BIRTH_TIMES || hasOwnBirthTime(stats) ? Number(stats.birthtimeMs) : 0,
  };
}

/** Undefined in place of the error that says a path leads nowhere. */
export function unlessMissing<T>(action: () => T): T | undefined {
  try {
    return action();
  } catch (error) {
    return ignoring('ENOENT', 'ENOTDIR')(error);
  }
}

/** Follows links. */
export function entryAt(path: string): Entry | undefined {
  return unlessMissing(() => {
    const stats = statSync(path);
    return toEntry(path, stats, Number.isSafeInteger(stats.ino) ? stats : statSync(path, { bigint: true }));
  });
}

export function entryOf(descriptor: number, path: string): Entry {
  return toEntry(path, fstatSync(descriptor), fstatSync(descriptor, { bigint: true }));
}

export const realPath = (path: string): string => unlessMissing(() => realpathSync.native(path)) ?? path;

/** A folder that is gone, or that we may not list, has nothing to offer in a search. */
function itemsIn(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true });
  } catch (error) {
    return ignoring('ENOENT', 'ENOTDIR', 'EACCES')(error) ?? [];
  }
}

export const subfoldersOf = (folder: string): string[] =>
  itemsIn(folder).flatMap((item) => (item.isDirectory() ? join(folder, item.name) : []));

function listOnce(folder: string): Entry[] {
  try {
    return itemsIn(folder).flatMap((item) => (item.isFile() && entryAt(join(folder, item.name))) || []);
  } catch (error) {
    return ignoring('EACCES')(error) ?? [];
  }
}

const MAX_LISTINGS = 10;

/** The regular files in a folder. One that is renamed during a listing can be missed, so two must agree. */
export function filesIn(folder: string): Entry[] {
  let files = listOnce(folder);
  for (let listings = 1; listings < MAX_LISTINGS; listings++) {
    const before = files;
    files = listOnce(folder);
    const same = (file: Entry, i: number): boolean =>
      file.path === before[i].path && file.inode === before[i].inode;
    if (files.length === before.length && files.every(same)) break;
  }
  return files;
}
