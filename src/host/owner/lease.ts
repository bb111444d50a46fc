// The owner's lock on a spool. If the spool's folder is deleted, as by `git clean`, the lease creates it again,
// unless another process has done so first.
// Invariant: the spool's files are touched only while the folder's lock is ours, and what was synced to a file
// that has lost its name counts as not synced.
import { existsSync, type FSWatcher, watch } from 'node:fs';
import { dirname } from 'node:path';
import type { Config } from '../../config/schema.js';
import { inodeAt, prepareFolder } from '../../spool/folder.js';
import { acquireLock, type Lock } from '../../spool/lock.js';
import { PRIVATE_FOLDER } from '../../spool/segment-files.js';
import {
  type Disk,
  type DiskFile,
  makeDurableDirectory,
  noteSpoolDevice,
  type OpenFlags,
  realDisk,
} from '../../support/disk.js';
import { ignoring } from '../../support/text.js';
import { Notifier, sleep } from '../../support/wait.js';
import { daemonLockPath, ownerLockPath } from './owner-info.js';

/** Whoever has deleted the lock gets this long to finish with the rest of the folder. */
const DELETION_MS = 20;

export class Lease {
  state: 'held' | 'lost' | 'released' = 'held';
  /** How often the folder was made anew. */
  renewals = 0;
  /** Notifies at each renewal, and when the state changes. */
  readonly changed = new Notifier();
  /** The disk on which the spool is to keep its files. */
  readonly disk: Disk = {
    ...realDisk,
    open: this.#fenced((...args) => this.#open(...args)),
    rename: this.#fenced(realDisk.rename),
    remove: this.#fenced(realDisk.remove),
  };
  #watcher: FSWatcher | undefined;

  /** Only a daemon has a `daemonLock`. It watches for a deletion, since commands must find it again at once. */
  constructor(
    public spool: Config['spool'],
    private lock: Lock,
    private daemonLock?: Lock,
  ) {
    noteSpoolDevice(spool.dir);
    if (daemonLock) this.#watchLock();
  }

  release(): void {
    this.state = 'released';
    this.#watcher?.close();
    this.lock.release();
    this.daemonLock?.release();
    this.changed.notify();
  }

  /** Wraps a disk operation so that it runs only while the lock is held. */
  #fenced<Args extends unknown[], T>(operation: (...args: Args) => Promise<T>): typeof operation {
    return async (...args) => {
      await this.#renewIfDeleted();
      if (this.state !== 'held')
        throw new Error(`the spool in ${this.spool.dir} is no longer this process's`);
      return operation(...args);
    };
  }

  async #open(path: string, flags: OpenFlags, mode?: number): Promise<DiskFile> {
    const file = await openOrRemake(path, flags, mode);
    const inode = inodeAt(path);
    const sync = async (): Promise<void> => {
      await file.sync();
      if (inode === undefined || inodeAt(path) !== inode) throw new Error(`${path} was deleted`);
    };
    return { ...file, sync: this.#fenced(sync) };
  }

  async #renewIfDeleted(): Promise<void> {
    const isDeleted = (): boolean => this.state === 'held' && !this.lock.isInPlace();
    if (!isDeleted()) return;
    await sleep(DELETION_MS);
    if (!isDeleted()) return;
    const { dir } = this.spool;
    // Whoever has made another lock may have changed the folder too, even if that lock is free by now.
    const isFree = !existsSync(ownerLockPath(dir));
    if (isFree) prepareFolder(this.spool);
    const lock = isFree && acquireLock(ownerLockPath(dir));
    if (lock) this.#renew(lock);
    else this.state = 'lost';
    this.changed.notify();
  }

  #renew(lock: Lock): void {
    this.lock.release();
    this.lock = lock;
    this.renewals++;
    if (!this.daemonLock) return;
    this.#watchLock();
    const daemonLock = acquireLock(daemonLockPath(this.spool.dir));
    if (!daemonLock) return;
    this.daemonLock.release();
    this.daemonLock = daemonLock;
  }

  #watchLock(): void {
    // If renewing fails, the next write tries again, and reports why it cannot.
    const check = (): Promise<void> => this.#renewIfDeleted().catch(() => {});
    this.#watcher?.close();
    try {
      this.#watcher = watch(ownerLockPath(this.spool.dir), { persistent: false }, check).on('error', check);
    } catch {
      // Without a watch, the next write notices.
    }
  }
}

/** A file that is opened to be written is made again if it is gone, and its folder too. */
async function openOrRemake(path: string, flags: OpenFlags, mode?: number): Promise<DiskFile> {
  const opening = realDisk.open(path, flags, mode);
  const file = flags === 'r' ? await opening : await opening.catch(ignoring('ENOENT'));
  if (file) return file;
  await makeDurableDirectory(realDisk, dirname(path), PRIVATE_FOLDER);
  await (await realDisk.open(path, 'a', mode)).close();
  await realDisk.syncDirectory(dirname(path));
  return realDisk.open(path, flags, mode);
}
