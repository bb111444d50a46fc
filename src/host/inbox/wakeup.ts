// Decides when the inboxes are next scanned. A watch on the folder slows the app's every write, so it is
// watched only while nothing comes, and polled while records flow.
import { type FSWatcher, watch } from 'node:fs';
import { deferred } from '../../support/wait.js';

const BUSY_POLL_MS = 10;
/** Only Linux tells at once of each write to an open file. There the poll just finds writers that have died. */
const WATCHED_POLL_MS = process.platform === 'linux' ? 2000 : 100;
const UNWATCHED_POLL_MS = 100;

/** Keeps no process alive. */
export class Wakeup {
  #watcher: FSWatcher | undefined;
  #woken = deferred();

  constructor(private readonly folder: string) {}

  /** Waits after a scan, which `found` something or not. */
  async next(found: boolean): Promise<void> {
    if (found) this.#unwatch();
    // What was written between the last scan and the start of the watch raised no event.
    else if (!this.#watcher && this.#watch()) return;
    const ms = found ? BUSY_POLL_MS : this.#watcher ? WATCHED_POLL_MS : UNWATCHED_POLL_MS;
    const timer = setTimeout(() => this.#woken.resolve(), ms).unref();
    await this.#woken.promise;
    clearTimeout(timer);
    this.#woken = deferred();
  }

  /** Ends the present wait, or else the next. */
  wake(): void {
    this.#unwatch();
    this.#woken.resolve();
  }

  #watch(): boolean {
    try {
      const wake = (): void => this.wake();
      this.#watcher = watch(this.folder, { persistent: false }, wake).on('error', wake);
      return true;
    } catch {
      return false;
    }
  }

  #unwatch(): void {
    this.#watcher?.close();
    this.#watcher = undefined;
  }
}
