// Frees working space on a full disk. An inbox file is removed only after it has passed through the spool, so
// without this neither could advance. The work is synchronous, so no two attempts overlap.
import { existsSync, rmSync, statfsSync, statSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ignoreFile, inboxFolder, writeIgnoreFile } from '../../spool/folder.js';
import { listInbox } from '../../spool/inbox/files.js';
import { BLOCK_BYTES, packPiece } from '../../spool/inbox/packing.js';
import { PRIVATE_FILE } from '../../spool/segment-files.js';
import { KiB } from '../../support/units.js';

/** Enough for two state files and a few small frames. */
export const WORKING_ROOM = 256 * KiB;
const RESERVE_BYTES = 2 * WORKING_ROOM;

const reservePath = (dir: string): string => join(dir, 'inbox.reserve');
const sizeOf = (path: string): number | undefined => statSync(path, { throwIfNoEntry: false })?.size;

/** Root may be able to write more. */
export function freeBytes(path: string): number {
  const { blocks, bavail, bsize } = statfsSync(path);
  return blocks === 0 ? Infinity : bavail * bsize; // Some file systems have no size.
}

/** Creates the reserve file that `makeRoom` deletes, if the disk can spare the space. */
export function keepReserve(dir: string): void {
  try {
    const size = sizeOf(reservePath(dir));
    if (size === RESERVE_BYTES || freeBytes(dir) < 4 * RESERVE_BYTES) return;
    if (size !== undefined) rmSync(reservePath(dir), { force: true });
    writeFileSync(reservePath(dir), Buffer.alloc(RESERVE_BYTES), { flag: 'wx', mode: PRIVATE_FILE });
    if (sizeOf(ignoreFile(dir)) === 0) writeIgnoreFile(dir);
  } catch {
    // An app of another user may not write here, and leaves it to the spool's owner.
  }
}

/** Frees space until the disk has `wanted` bytes, as far as it can. The caller holds the spool's lock. */
export function makeRoom(dir: string, wanted: number): void {
  // What is freed is counted, not measured: a disk that root has filled shows none free for a long while.
  let room = freeBytes(dir);
  if (room >= wanted) return;
  room += sizeOf(reservePath(dir)) ?? 0;
  rmSync(reservePath(dir), { force: true });
  // The newest first: they are read last.
  for (const { name } of listInbox(inboxFolder(dir)).reverse()) {
    try {
      // The first piece needs a free block, and only the .gitignore's can be spared.
      if (room < BLOCK_BYTES && existsSync(ignoreFile(dir))) truncateSync(ignoreFile(dir));
      for (let freed = Infinity; freed > 0 && room < wanted; room += freed)
        freed = packPiece(join(inboxFolder(dir), name));
    } catch {
      // The file is another user's, or something took the space. If no other helps, the spool reports the full disk.
    }
  }
}
