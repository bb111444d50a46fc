// Keeps what the inbox source hands to the spool within the disk's free space. A frame is written again until
// it fits, so one that is too large for the disk would hold up the very files whose removal frees it.
import { NO_LINES } from '../../record/records.js';
import type { SourceContext } from '../../sources/source.js';
import { describeError } from '../../support/text.js';
import { MiB } from '../../support/units.js';
import { within } from '../../support/wait.js';
import { BLOCK_BYTES } from './packing.js';
import { freeBytes, makeRoom, WORKING_ROOM } from './room.js';

/** Room for the largest frame that input gathers. With four times as much free, reads need not wait for writes. */
const FRAME_ROOM = 4 * MiB;
const STUCK_MS = 1000;

export class Pacer {
  /** What may be read before the disk is measured again. */
  #allowance = 0;
  #watch: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(
    private readonly dir: string,
    private readonly context: SourceContext,
  ) {}

  /** Waits until the spool wants input, and tells how many of the `wanted` bytes may be read. */
  async allow(wanted: number): Promise<number> {
    this.#watchSpool();
    await this.context.ready();
    if (this.#allowance < wanted) {
      if (freeBytes(this.dir) < 4 * FRAME_ROOM) await this.#settle();
      this.#allowance = Math.max(BLOCK_BYTES, Math.min(FRAME_ROOM, Math.floor(freeBytes(this.dir) / 4)));
    }
    const allowed = Math.min(wanted, this.#allowance);
    this.#allowance -= allowed;
    this.#watchSpool();
    return allowed;
  }

  stop(): void {
    this.#stopped = true;
    clearTimeout(this.#watch);
  }

  /** Resolves once all input so far is synced, or has been given up. */
  #synced(): Promise<void> {
    return this.context.accept(NO_LINES).catch(() => {});
  }

  /** Lets the writes that are under way take their space, before the rest is measured. */
  async #settle(): Promise<void> {
    await this.#synced();
    await this.context.ready();
    if (!this.#stopped) makeRoom(this.dir, WORKING_ROOM / 4);
  }

  /** Something else may fill the disk after it was measured, and then a write stays stuck until room is made. */
  #watchSpool(): void {
    if (this.#stopped) return;
    this.#watch ??= setTimeout(async () => {
      this.#watch = undefined;
      if (!this.context.full) return;
      try {
        if (!(await within(STUCK_MS, this.#synced())) && !this.#stopped) makeRoom(this.dir, FRAME_ROOM);
      } catch (error) {
        this.context.report.sparingly(
          'inbox room',
          `cannot make room for the inboxes: ${describeError(error)}`,
        );
      }
      this.#watchSpool();
    }, STUCK_MS).unref();
  }
}
