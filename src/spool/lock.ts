// File locks that the system frees when their process dies. They exclude other threads too.
import { closeSync, constants, fstatSync, openSync } from 'node:fs';
import { dirname } from 'node:path';
import { errorCode, ignoring } from '../support/text.js';
import { inodeAt } from './folder.js';
import { type LockAddon, loadLockAddon } from './lock-addon.js';

/** Windows lets no one read what is locked, so there the lock is on a byte far past the end. */
const [OFFSET, LENGTH] = process.platform === 'win32' ? [2 ** 52, 1] : [0, 0];

let addon: LockAddon | undefined;

export interface Lock {
  /** False once its file is deleted or replaced, when it keeps no one out. */
  isInPlace(): boolean;
  release(): void;
}

/** Tells whether it got the lock of the file at `path`, which lasts until the descriptor is closed. */
export function tryLock(descriptor: number, path: string, mode: 'exclusive' | 'shared'): boolean {
  addon ??= loadLockAddon(dirname(path));
  try {
    addon.tryLock(descriptor, OFFSET, LENGTH, mode === 'exclusive');
    return true;
  } catch (error) {
    return ignoring('EAGAIN', 'EBUSY')(error) ?? false;
  }
}

/** Undefined when another holds it. The file is never removed: a new one would be a second lock. */
export function acquireLock(path: string): Lock | undefined {
  const descriptor = openSync(path, 'a+', 0o600);
  let locked = false;
  try {
    locked = tryLock(descriptor, path, 'exclusive');
  } finally {
    if (!locked) closeSync(descriptor);
  }
  if (!locked) return undefined;
  const { ino } = fstatSync(descriptor, { bigint: true });
  return { isInPlace: () => inodeAt(path) === ino, release: () => closeSync(descriptor) };
}

/** False for a file that is not there. One that this user may not open counts as locked. */
export function isLocked(path: string): boolean {
  let descriptor: number;
  try {
    descriptor = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
  } catch (error) {
    return errorCode(error) !== 'ENOENT';
  }
  try {
    return !tryLock(descriptor, path, 'shared');
  } finally {
    closeSync(descriptor);
  }
}
