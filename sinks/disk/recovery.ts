// After a crash or a failed write, a file's tail may hold records that are still owed, whole, torn or with
// zeroed sectors. Recovery finds them there instead of writing them again. Our records stand in one run from the
// stored position, so the search ends at the first record of another writer, whose later lines may equal ours.
import { basename, dirname, extname, join } from 'node:path';
import { NEWLINE, OPEN_BRACE } from '../../src/json/ascii.js';
import {
  type Disk,
  type DiskFile,
  type FileInfo,
  readAll,
  withFile,
  writeAll,
} from '../../src/support/disk.js';
import { ignoring } from '../../src/support/text.js';
import { MiB } from '../../src/support/units.js';
import { isCopyOf, type ReadAt, withOriginal } from './gzip.js';
import { linesOf, type Share } from './share.js';
import { waitForLock } from './shared-file.js';

export interface Position {
  readonly inode: string;
  /** Our records are synced up to here, and a line starts here. */
  readonly offset: number;
}

/** A removed file's inode number is soon given to another, so the time of birth is compared where it is known. */
export const isSameFile = (info: FileInfo, inode: string, bornMs: number | undefined): boolean =>
  info.inode === inode && (!bornMs || !info.bornMs || info.bornMs === bornMs);

/** The records of `share` from `from` on, which may stand past `position` in the file born at `bornMs`. */
export interface Unconfirmed {
  position: Position;
  bornMs: number | undefined;
  share: Share;
  from: number;
  /** How many records that were dropped since the crash may stand among them. */
  dropped: number;
}

interface Found {
  /** The end of the last record that was found. */
  offset: number;
  /** The first record that was not found. */
  from: number;
  /** Whether the tail goes on past these records. */
  more: boolean;
}

/**
 * Looks for the records in the position's file: at `path`, beside it under a name such as rotation or an
 * outside tool gives (`app.log.1`, `app-old.log`), or in its compressed copy. Undefined if it has no tail.
 */
export async function recover(
  disk: Disk,
  path: string,
  unconfirmed: Unconfirmed,
  signal: AbortSignal,
): Promise<Found | undefined> {
  const { position, bornMs } = unconfirmed;
  const isOurs = (info: FileInfo | undefined): info is FileInfo =>
    info !== undefined && isSameFile(info, position.inode, bornMs);
  const copies: string[] = [];
  for await (const name of namesOf(disk, path)) {
    copies.push(`${name}.gz`);
    const info = await disk.stat(name);
    if (!isOurs(info)) continue;
    if (info.size <= position.offset) return undefined;
    const found = await withFile(disk.open(name, 'r+'), async (file) => {
      await waitForLock(file, signal);
      return isOurs(await file.stat()) && isOurs(await disk.stat(name))
        ? mendTail(file, unconfirmed)
        : undefined;
    }).catch(ignoring('ENOENT'));
    signal.throwIfAborted();
    // Another writer may have rotated or compressed it just now.
    return found ?? recover(disk, path, unconfirmed, signal);
  }
  if (!bornMs) return undefined;
  for (const name of copies) {
    const found = await withFile(disk.open(name, 'r'), async (copy) =>
      (await isCopyOf(copy, position.inode, bornMs))
        ? withOriginal(copy, (read) => compare(unconfirmed, read))
        : undefined,
    ).catch(ignoring('ENOENT', 'EACCES', 'EISDIR'));
    if (found) return found;
  }
  return undefined;
}

/** The path, then the names like it, newest first and without `.gz`. */
async function* namesOf(disk: Disk, path: string): AsyncGenerator<string> {
  yield path;
  const stem = basename(path, extname(path));
  const listed = (await disk.list(dirname(path)).catch(ignoring('ENOENT'))) ?? [];
  const names = listed
    .filter((name) => name.startsWith(stem))
    .map((name) => name.replace(/\.gz(\.tmp)?$/, ''));
  for (const name of new Set(names.sort().reverse())) yield join(dirname(path), name);
}

/** What it finds is written again in place: bytes whose sync once failed can be read from the cache, yet no sync stores them. */
async function mendTail(file: DiskFile, unconfirmed: Unconfirmed): Promise<Found> {
  const found = await compare(
    unconfirmed,
    (offset, length) => readAll(file, Buffer.allocUnsafe(length), offset),
    (bytes, offset) => writeAll(file, bytes, offset),
  );
  await file.sync();
  return found;
}

/** JSON holds no NUL, so a zero is a byte that never reached the disk. */
const isRemnantOf = (line: Buffer, found: Buffer): boolean =>
  found.equals(line) || found.every((byte, index) => byte === 0 || byte === line[index]);

/** Compares the tail with the records, until either ends. A damaged record counts only if there is a `mend`. */
async function compare(
  { position, share, from, dropped }: Unconfirmed,
  read: ReadAt,
  mend?: (bytes: Buffer, offset: number) => Promise<void>,
): Promise<Found> {
  let { offset } = position;
  let ownEnd = offset;
  let more = true;
  for (let inOtherLine = false; from < share.count && more; ) {
    const wanted = MiB + linesOf(share, from, from + 1).length;
    const window = await read(offset, wanted);
    const isLast = window.length < wanted;
    const passed: Buffer[] = [];
    let at = 0;
    for (; from < share.count && at < window.length; at += passed[passed.length - 1].length) {
      const line = linesOf(share, from, from + 1);
      const found = window.subarray(at, at + line.length);
      if (found.length < line.length && !isLast) break;
      if (!inOtherLine && (mend ? isRemnantOf(line, found) : found.equals(line))) {
        passed.push(line);
        ownEnd = offset + at + line.length;
        from++;
      } else {
        if (!inOtherLine && window[at] === OPEN_BRACE && --dropped < 0) break;
        const end = window.indexOf(NEWLINE, at);
        inOtherLine = end < 0;
        passed.push(window.subarray(at, inOtherLine ? undefined : end + 1));
      }
    }
    if (ownEnd > offset) await mend?.(Buffer.concat(passed), offset);
    offset += at;
    more = dropped >= 0 && (!isLast || at < window.length);
  }
  return { offset: ownEnd, from, more };
}
