// Keeps what the inbox source hands to the spool within the disk's free space. A frame is written again until
// it fits, so one that is too large for the disk would hold up the very files whose removal frees it.
import { NO_INPUT } from '../../ingest/input.js';
import type { SourceContext } from '../../sources/source.js';
import { describeError } from '../../support/text.js';
import { KiB, MiB } from '../../support/units.js';
import { freeBytes, makeRoom } from './room.js';

/** Room for the largest frame that input gathers. With four times as much free, reads need not wait for writes. */
const FRAME_ROOM = 4 * MiB;
const MIN_ALLOWANCE = 16 * KiB;
const WATCH_MS = 1000;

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
      this.#allowance = Math.max(MIN_ALLOWANCE, Math.min(FRAME_ROOM, Math.floor(freeBytes(this.dir) / 4)));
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

  /** Lets the writes that are under way take their space, before the rest is measured. */
  async #settle(): Promise<void> {
    await this.context.accept(NO_INPUT).catch(() => {}); // The spool reports a write that fails.
    await this.context.ready();
  }

  /** Something else may fill the disk after it was measured, such as a sink's output. Then only more room helps. */
  #watchSpool(): void {
    if (this.#stopped) return;
    this.#watch ??= setTimeout(() => {
      this.#watch = undefined;
      if (!this.context.full) return;
      try {
        makeRoom(this.dir, FRAME_ROOM);
      } catch (error) {
        this.context.report.sparingly(
          'inbox room',
          `cannot make room for the inboxes: ${describeError(error)}`,
        );
      }
      this.#watchSpool();
    }, WATCH_MS).unref();
  }
}
