// The end of a file that someone else wrote last. A record may be appended only at the start of a line.
import { NEWLINE } from '../../src/json/ascii.js';
import { type Disk, type DiskFile, readAll, withFile } from '../../src/support/disk.js';
import { ignoring } from '../../src/support/text.js';
import { KiB } from '../../src/support/units.js';
import type { LockedFile } from './shared-file.js';

/** A kill or a full disk cuts a write short only at a multiple of this in the file. */
const PAGE_BYTES = 4 * KiB;
const SEARCH_BYTES = 64 * KiB;

const byteBefore = (file: DiskFile, offset: number): Promise<Buffer> =>
  readAll(file, Buffer.alloc(1), offset - 1);

export const endsLine = async (file: DiskFile, size: number): Promise<boolean> =>
  size === 0 || (await byteBefore(file, size))[0] === NEWLINE;

/** Where the last line starts, if it is the front of a JSON object. */
async function startOfTornRecord(file: DiskFile, size: number): Promise<number | undefined> {
  let start = size;
  for (let found = -1; found < 0 && start > 0; ) {
    const length = Math.min(start, SEARCH_BYTES);
    found = (await readAll(file, Buffer.allocUnsafe(length), start - length)).lastIndexOf(NEWLINE);
    start += found + 1 - length;
  }
  if (String(await byteBefore(file, start + 1)) !== '{') return undefined;
  try {
    JSON.parse(String(await readAll(file, Buffer.allocUnsafe(size - start), start)));
    return undefined;
  } catch {
    return start;
  }
}

/**
 * Makes the file end with a whole line, and returns its size. The front of a record that a killed writer left
 * is cut off: that writer's spool has the whole of it. Any other unfinished line is ended.
 */
export async function finishLastLine(disk: Disk, path: string, { file, info }: LockedFile): Promise<number> {
  if (info.size === 0) return 0;
  // Writing the last byte again stores it if its sync once failed, and waits for an append that takes no lock.
  const renewed = await withFile(disk.open(path, 'r+'), async (again) => {
    const { inode, size } = await again.stat();
    if (inode !== info.inode || size < info.size) return false;
    return (await again.write(await byteBefore(file, info.size), info.size - 1)) > 0;
  }).catch(ignoring('EPERM', 'ENOENT')); // An append-only file cannot be opened so.
  const { size } = await file.stat();
  if (await endsLine(file, size)) return size;
  const cutShort = renewed && size === info.size && size % PAGE_BYTES === 0;
  const start = cutShort ? await startOfTornRecord(file, size) : undefined;
  if (start === undefined) return size + (await file.write(Buffer.of(NEWLINE), null));
  await file.truncate(start);
  return start;
}
