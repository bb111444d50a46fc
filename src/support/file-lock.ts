// File locks that the system frees when their process dies. They exclude other threads too.
import { dirname } from 'node:path';
import { type LockAddon, loadLockAddon } from './lock-addon.js';
import { ignoring } from './text.js';

/** Windows and SMB let no one read what is locked, so the lock is far past the end. macOS locks only whole files. */
const [OFFSET, LENGTH] = process.platform === 'darwin' ? [0, 0] : [2 ** 52, 1];

let addon: LockAddon | undefined;

/** Tells whether it got the lock of the file at `path`, which lasts until `unlock` or the descriptor's close. */
export function tryLock(descriptor: number, path: string, mode: 'exclusive' | 'shared'): boolean {
  addon ??= loadLockAddon(dirname(path));
  try {
    addon.tryLock(descriptor, OFFSET, LENGTH, mode === 'exclusive');
    return true;
  } catch (error) {
    return ignoring('EAGAIN', 'EBUSY')(error) ?? false;
  }
}

export function unlock(descriptor: number): void {
  addon?.unlock(descriptor, OFFSET, LENGTH);
}
