// Lock files, which show who owns a spool or a part of it.
import { closeSync, constants, fstatSync, openSync } from 'node:fs';
import { tryLock } from '../support/file-lock.js';
import { errorCode } from '../support/text.js';
import { inodeAt } from './folder.js';

export interface Lock {
  /** False once its file is deleted or replaced, when it keeps no one out. */
  isInPlace(): boolean;
  release(): void;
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
