// The file at a path, which other processes may write and rotate too. Writers take turns by a lock on the
// file itself, so every name and link for it leads to the same lock, and the folder holds no lock file.
import { dirname } from 'node:path';
import { type Disk, type DiskFile, type FileInfo, makeDurableDirectory } from '../../src/support/disk.js';
import { ignoring } from '../../src/support/text.js';
import { sleep } from '../../src/support/wait.js';
import { followLinks } from './links.js';

const POLL_MS = 2;
const LOCK_TIMEOUT_MS = 3000;
/** Locks keep no queue, so a writer that is never idle pauses after each turn, for longer than a poll. */
const TURN_MS = 200;
const PAUSE_MS = 5;
const MAX_TRIES = 1000;

export interface LockedFile {
  file: DiskFile;
  /** As of when the lock was taken. */
  info: FileInfo;
}

/** Polls, since a blocking wait would hold a thread and keep the process from ending. */
export async function waitForLock(file: DiskFile, signal: AbortSignal): Promise<void> {
  const deadline = performance.now() + LOCK_TIMEOUT_MS;
  while (!file.tryLock()) {
    if (signal.aborted || performance.now() > deadline)
      throw new Error('another process has it locked, and may be stopped or hung');
    await sleep(POLL_MS, signal);
  }
}

export class SharedFile {
  #open: { file: DiskFile; inode: string } | undefined;
  #busySince = 0;
  #unlockedAt = -Infinity;

  constructor(
    private readonly disk: Disk,
    private readonly path: string,
  ) {}

  /** Locks the file that is at the path, and makes one with `mode` if there is none. Undefined for a pipe or a device. */
  async lock(mode: number | undefined, signal: AbortSignal): Promise<LockedFile | undefined> {
    await this.#letOthersIn(signal);
    for (let tries = 0; tries < MAX_TRIES; tries++) {
      if (!this.#open && (await this.disk.stat(this.path))?.regular === false) return undefined;
      this.#open ??= await this.#openOrMake(mode);
      const { file, inode } = this.#open;
      await waitForLock(file, signal);
      // It may have been rotated before the lock was ours.
      const info = await this.disk.stat(this.path);
      if (info?.inode === inode) return { file, info };
      await this.close();
    }
    throw new Error('it is replaced each time that it is opened');
  }

  unlock(): void {
    this.#open?.file.unlock();
    this.#unlockedAt = performance.now();
  }

  /** Frees the lock too. */
  async close(): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    await open?.file.close().catch(() => {}); // What counts was synced before.
  }

  async #letOthersIn(signal: AbortSignal): Promise<void> {
    const now = performance.now();
    const busy = now - this.#unlockedAt < PAUSE_MS;
    if (busy && now - this.#busySince < TURN_MS) return;
    this.#busySince = now;
    if (busy) await sleep(PAUSE_MS, signal);
  }

  async #openOrMake(mode: number | undefined): Promise<{ file: DiskFile; inode: string }> {
    const { disk, path } = this;
    let file = await disk.open(path, 'a+', mode).catch(ignoring('ENOENT'));
    if (!file) {
      await makeDurableDirectory(disk, dirname(await followLinks(disk, path)));
      file = await disk.open(path, 'a+', mode);
    }
    try {
      return { file, inode: (await file.stat()).inode };
    } catch (error) {
      await file.close();
      throw error;
    }
  }
}
