// The spool's folder: private to its user, except that a group may be let in to the inboxes.
import {
  chmodSync,
  chownSync,
  closeSync,
  existsSync,
  fsyncSync,
  mkdirSync,
  openSync,
  readdirSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join } from 'node:path';
import { describeError, errorCode, ignoring } from '../support/text.js';
import { PRIVATE_FOLDER } from './segment-files.js';

/** The group may pass through the spool's folder, but not list it. */
const PASSABLE = 0o710;
/** New inboxes take the folder's group, and only their maker or the folder's owner may remove them. */
const DROP_BOX = 0o3770;

export const inboxFolder = (dir: string): string => join(dir, 'inbox');

export const ignoreFile = (dir: string): string => join(dir, '.gitignore');

export const writeIgnoreFile = (dir: string): void => writeFileSync(ignoreFile(dir), '*\n');

function groupId(group: string | number): number {
  if (/^\d+$/.test(String(group))) return Number(group);
  // Few configs need this module, which every start would otherwise load.
  const { execFileSync } = process.getBuiltinModule('node:child_process');
  try {
    return Number(execFileSync('getent', ['group', '--', String(group)], { encoding: 'utf8' }).split(':')[2]);
  } catch {
    throw new Error(`spool.group: cannot find the group "${group}"; its number works too`);
  }
}

/** Makes the names in a folder durable. For those who cannot await `Disk.syncDirectory`. */
export function syncFolder(path: string): void {
  if (process.platform === 'win32') return; // Windows cannot open a folder to sync it.
  const descriptor = openSync(path, 'r');
  try {
    fsyncSync(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Gives the folders that it made, whose names are not synced yet. */
function makeFolder(path: string, mode?: number): string[] {
  if (existsSync(path)) return [];
  const parents = makeFolder(dirname(path));
  try {
    // Not `recursive`, which never returns where mkdir answers ENOENT under a parent that exists.
    mkdirSync(path, { mode });
  } catch (error) {
    ignoring('EEXIST')(error);
  }
  return [...parents, path];
}

function syncName(path: string): void {
  try {
    syncFolder(dirname(path));
  } catch (error) {
    ignoring('EACCES', 'EINVAL')(error);
  }
}

/** A full disk may have left an empty .gitignore, and nothing else. */
function isUnused(dir: string): boolean {
  try {
    return readdirSync(dir).every((name) => name === '.gitignore' && statSync(join(dir, name)).size === 0);
  } catch (error) {
    if (errorCode(error) !== 'EACCES') throw error;
    throw new Error(
      `this user may not use the spool in ${dir}; its owner can let a group in with spool.group`,
    );
  }
}

/** Makes the folder if need be. One that belongs to another user is left as it is. */
export function prepareFolder({ dir, group }: { dir: string; group?: string | number }): void {
  const made = makeFolder(dir, PRIVATE_FOLDER);
  const inbox = inboxFolder(dir);
  try {
    if (!existsSync(inbox) && isUnused(dir)) {
      writeIgnoreFile(dir);
      if (isOurs(dir)) chmodSync(dir, PRIVATE_FOLDER);
    }
    made.push(...makeFolder(inbox, PRIVATE_FOLDER));
  } finally {
    // Synced together, they share one commit of the file system's journal.
    for (const path of made) syncName(path);
  }
  if (group === undefined || !isOurs(dir)) return;
  const gid = groupId(group);
  for (const [path, mode] of [
    [dir, PASSABLE],
    [inbox, DROP_BOX],
  ] as const) {
    chownSync(path, -1, gid);
    chmodSync(path, mode);
  }
}

/** As `prepareFolder`, at a start. Errors with the `tolerated` codes are left for later writes to meet. */
export function prepareSpool(spool: Parameters<typeof prepareFolder>[0], ...tolerated: string[]): void {
  try {
    prepareFolder(spool);
  } catch (error) {
    if (!tolerated.includes(errorCode(error) ?? '')) throw withSpoolPath(error, spool.dir);
  }
}

/** Adds the spool's path, and the option that sets it, to a system error. Some, such as a full disk's, name no path. */
export function withSpoolPath(error: unknown, dir: string): unknown {
  if (errorCode(error) === undefined) return error;
  const message = `cannot use the spool in ${dir}: ${describeError(error)}; spool.dir must be a folder that this user can write to`;
  return new Error(message, { cause: error });
}

/** Undefined if nothing is at the path. No other file gets the number of one that is still open. */
export const inodeAt = (path: string): bigint | undefined =>
  statSync(path, { bigint: true, throwIfNoEntry: false })?.ino;

/** Whether the spool is there already, and belongs to another user than this process's. */
export const isAnothers = (dir: string): boolean => existsSync(inboxFolder(dir)) && !isOurs(inboxFolder(dir));

/**
 * Whether an app may take the spool. One that was deleted is left for its owner, or the next record, to make anew.
 * Files that this process wrote into another user's would be unreadable for that user.
 */
export const isOwnable = (dir: string): boolean => existsSync(inboxFolder(dir)) && isOurs(inboxFolder(dir));

/** Whether this process's user owns the folder. */
export const isOurs = (dir: string): boolean =>
  process.geteuid === undefined || statSync(dir).uid === process.geteuid();
