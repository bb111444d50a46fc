// The file operations that durability rests on, behind an interface so that a simulation can crash them.
import { type BigIntStats, promises as fs, statfsSync, statSync, writeSync } from 'node:fs';
import { dirname } from 'node:path';
import { tryLock, unlock } from './file-lock.js';
import { ignoring } from './text.js';

export interface FileInfo {
  /** The inode number, which stays with a file when it is renamed. */
  inode: string;
  size: number;
  modifiedMs: number;
  /** When its content, name or permissions last changed. */
  changedMs: number;
  /** When it was made. 0 where the system does not know. */
  bornMs: number;
  /** The permission bits. */
  mode: number;
  /** False for a folder, a pipe or a device. */
  regular: boolean;
}

export interface DiskFile {
  /** May read less than fits; 0 is the end of the file. */
  read(into: Uint8Array, position: number): Promise<number>;
  /** May write less than asked. A null position appends. */
  write(bytes: Uint8Array, position: number | null): Promise<number>;
  /** After a failure the unsynced bytes may be gone for good, even if a later sync succeeds. */
  sync(): Promise<void>;
  truncate(size: number): Promise<void>;
  stat(): Promise<FileInfo>;
  /** False while another descriptor holds the file's lock. True, too, where the file cannot be locked at all. */
  tryLock(): boolean;
  unlock(): void;
  close(): Promise<void>;
}

export type OpenFlags = 'r' | 'r+' | 'w' | 'a' | 'a+' | number;

/** A new, renamed or removed name is durable only after `syncDirectory`. */
export interface Disk {
  open(path: string, flags: OpenFlags, mode?: number): Promise<DiskFile>;
  /** Undefined when there is no such file. */
  stat(path: string): Promise<FileInfo | undefined>;
  /** Undefined when there is no such link. */
  readLink(path: string): Promise<string | undefined>;
  list(directory: string): Promise<string[]>;
  rename(from: string, to: string): Promise<void>;
  /** A file that is already gone is no error. */
  remove(path: string): Promise<void>;
  /** Makes one folder, whose parent exists. One that is already there is no error. */
  makeDirectory(path: string, mode?: number): Promise<void>;
  syncDirectory(path: string): Promise<void>;
  freeBytes(path: string): Promise<number>;
}

/** Without `statx`, Node gives every file's time of change as its birth. One file where they differ rules that out. */
let birthsAreReal = false;

/**
 * Handing a call to another thread costs more than a small write or a stat does. But a call that hangs, as on a lost
 * network mount, would stop every sink. So calls are made directly only on a spool's device, where all stops anyway.
 */
const spoolDevices = new Set<bigint>();
/** The paths of open files on those devices. */
const directPaths = new Set<string>();
const MAX_DIRECT_WRITE_BYTES = 64 * 1024;

export const noteSpoolDevice = (dir: string): void =>
  void spoolDevices.add(statSync(dir, { bigint: true }).dev);

function toInfo(stats: BigIntStats): FileInfo {
  birthsAreReal ||= stats.birthtimeNs !== stats.ctimeNs;
  return {
    inode: String(stats.ino),
    size: Number(stats.size),
    modifiedMs: Number(stats.mtimeMs),
    changedMs: Number(stats.ctimeMs),
    bornMs: birthsAreReal ? Number(stats.birthtimeMs) : 0,
    mode: Number(stats.mode) & 0o777,
    regular: stats.isFile(),
  };
}

export const realDisk: Disk = {
  async open(path, flags, mode) {
    const handle = await fs.open(path, flags, mode);
    const opened = await handle.stat({ bigint: true }).catch(() => undefined);
    const isDirect = opened?.isFile() && spoolDevices.has(opened.dev);
    if (isDirect) directPaths.add(path);
    let locked = false;
    return {
      read: async (into, position) => (await handle.read(into, 0, into.length, position)).bytesRead,
      write: async (bytes, position) =>
        isDirect && bytes.length <= MAX_DIRECT_WRITE_BYTES
          ? writeSync(handle.fd, bytes, 0, bytes.length, position)
          : (await handle.write(bytes, 0, bytes.length, position)).bytesWritten,
      sync: () => handle.datasync(),
      truncate: (size) => handle.truncate(size),
      stat: async () => toInfo(await handle.stat({ bigint: true })),
      tryLock() {
        try {
          locked = tryLock(handle.fd, path, 'exclusive');
          return locked;
        } catch {
          return true;
        }
      },
      unlock() {
        if (locked) unlock(handle.fd);
        locked = false;
      },
      close() {
        directPaths.delete(path);
        return handle.close();
      },
    };
  },
  async stat(path) {
    if (!directPaths.has(path)) return fs.stat(path, { bigint: true }).then(toInfo, ignoring('ENOENT'));
    const stats = statSync(path, { bigint: true, throwIfNoEntry: false });
    return stats && toInfo(stats);
  },
  readLink: (path) => fs.readlink(path).catch(ignoring('ENOENT', 'EINVAL')),
  list: (directory) => fs.readdir(directory),
  rename: (from, to) => fs.rename(from, to),
  remove: (path) => fs.rm(path, { force: true }),
  async makeDirectory(path, mode) {
    await fs.mkdir(path, { mode }).catch(ignoring('EEXIST'));
  },
  async syncDirectory(path) {
    if (process.platform === 'win32') return; // Windows cannot open a folder to sync it.
    const handle = await fs.open(path, 'r');
    await handle.sync().finally(() => handle.close());
  },
  async freeBytes(path) {
    const { bavail, bsize } = statfsSync(path); // Only a spool's folder is asked.
    return bavail * bsize;
  },
};

export async function writeAll(
  file: Pick<DiskFile, 'write'>,
  bytes: Uint8Array,
  position: number | null,
): Promise<void> {
  for (let done = 0; done < bytes.length; ) {
    done += await file.write(bytes.subarray(done), position === null ? null : position + done);
  }
}

/** Writes from `start` until all is written or a write fails, and says where in `bytes` it stopped. */
export function writeAllSync(
  fd: number,
  bytes: Uint8Array,
  {
    start = 0,
    position,
    endOfWrite,
  }: { start?: number; position?: number; endOfWrite?(start: number): number },
): { end: number; error?: unknown } {
  let end = start;
  try {
    while (end < bytes.length) {
      const length = (endOfWrite?.(end) ?? bytes.length) - end;
      end += writeSync(fd, bytes, end, length, position === undefined ? null : position + end);
    }
    return { end };
  } catch (error) {
    return { end, error };
  }
}

/** Fills `into`, or reads to the end of the file. Returns the part that was filled. */
export async function readAll(file: DiskFile, into: Buffer, position: number): Promise<Buffer> {
  let done = 0;
  while (done < into.length) {
    const read = await file.read(into.subarray(done), position + done);
    if (read === 0) break;
    done += read;
  }
  return into.subarray(0, done);
}

export async function withFile<T>(
  opening: Promise<DiskFile>,
  use: (file: DiskFile) => Promise<T>,
): Promise<T> {
  const file = await opening;
  try {
    return await use(file);
  } finally {
    await file.close();
  }
}

/** Makes a folder and its missing parents, so that each survives power loss. */
export async function makeDurableDirectory(disk: Disk, path: string, mode?: number): Promise<void> {
  const parent = dirname(path);
  if (!(await disk.stat(path))) {
    await makeDurableDirectory(disk, parent);
    await disk.makeDirectory(path, mode);
  }
  // One that exists may have been made by a process that died before this sync. One that we may not read is not our doing.
  await disk.syncDirectory(parent).catch(ignoring('EACCES', 'EINVAL', 'EROFS'));
}
