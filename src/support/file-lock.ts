// File locks that the system frees when their process dies. They exclude other threads too.
import { dirname } from 'node:path';
import { type LockAddon, loadLockAddon } from './lock-addon.js';
import { ignoring } from './text.js';

/** Windows lets no one read what is locked, so there the lock is on a byte far past the end. */
const [OFFSET, LENGTH] = process.platform === 'win32' ? [2 ** 52, 1] : [0, 0];

let addon: LockAddon | undefined;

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
