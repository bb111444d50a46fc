// Decides when the inboxes are next scanned. A watch on the folder slows the app's every write, so it is watched
// only while nothing comes. While records flow they are read in rounds, and a writer that waits touches the wake file.
import { closeSync, constants, type FSWatcher, openSync, watch } from 'node:fs';
import { join } from 'node:path';
import { inboxFolder } from '../../spool/folder.js';
import { PRIVATE_FILE } from '../../spool/segment-files.js';
import { deferred } from '../../support/wait.js';

/** Only Linux tells at once of each write to an open file. There the poll just finds writers that have died. */
const WATCHED_POLL_MS = process.platform === 'linux' ? 2000 : 100;
const UNWATCHED_POLL_MS = 100;

const wakePath = (dir: string): string => join(dir, 'inbox.wake');

function touchWakeFile(dir: string, flags: number): void {
  try {
    closeSync(openSync(wakePath(dir), constants.O_WRONLY | constants.O_NOFOLLOW | flags, PRIVATE_FILE));
  } catch {
    // The next round comes soon in any case.
  }
}

/** Has the spool's owner read the inboxes now. */
export const wakeOwner = (dir: string): void => touchWakeFile(dir, constants.O_TRUNC);

function tryWatch(path: string, listener: (event: unknown) => void): FSWatcher | undefined {
  try {
    return watch(path, { persistent: false }, listener).on('error', listener);
  } catch {
    return undefined;
  }
}

/** Keeps no process alive. */
export class Wakeup {
  #folderWatcher: FSWatcher | undefined;
  #wakeWatcher: FSWatcher | undefined;
  #woken = deferred();

  constructor(private readonly dir: string) {}

  /** Waits after a scan that found records, until `dueAt` by `performance.now`. */
  async nextRound(dueAt: number): Promise<void> {
    this.#unwatchFolder();
    if (!this.#wakeWatcher) {
      touchWakeFile(this.dir, constants.O_CREAT);
      this.#wakeWatcher = tryWatch(wakePath(this.dir), (event) =>
        event === 'change' ? this.#wake() : this.interrupt(),
      );
    }
    await this.#wait(Math.ceil(dueAt - performance.now()));
  }

  /** Waits after a scan that found nothing. */
  async nextWrite(): Promise<void> {
    if (!this.#folderWatcher) {
      this.#folderWatcher = tryWatch(inboxFolder(this.dir), () => this.#wake());
      // What was written between the last scan and the start of the watch raised no event.
      if (this.#folderWatcher) return;
    }
    await this.#wait(this.#folderWatcher ? WATCHED_POLL_MS : UNWATCHED_POLL_MS);
  }

  /** Ends the present wait, or else the next, and all watching until then. */
  interrupt(): void {
    this.#wakeWatcher?.close();
    this.#wakeWatcher = undefined;
    this.#wake();
  }

  async #wait(ms: number): Promise<void> {
    const timer = setTimeout(this.#woken.resolve, Math.max(0, ms)).unref();
    await this.#woken.promise;
    clearTimeout(timer);
    this.#woken = deferred();
  }

  #wake(): void {
    this.#unwatchFolder();
    this.#woken.resolve();
  }

  #unwatchFolder(): void {
    this.#folderWatcher?.close();
    this.#folderWatcher = undefined;
  }
}
