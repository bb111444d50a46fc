// Limits how much the inbox source reads at once to what the disk has room for. The spool retries a frame until it
// fits, so one that is too large would block the inbox files whose removal frees the space.
import { NO_INPUT } from '../../ingest/input.js';
import type { SourceContext } from '../../sources/source.js';
import { describeError } from '../../support/text.js';
import { KiB, MiB } from '../../support/units.js';
import { freeBytes, makeRoom } from './room.js';

/** Room for the largest frame that input gathers. With four times as much free, reads need not wait for writes. */
const FRAME_ROOM = 4 * MiB;
const MIN_ALLOWANCE = 16 * KiB;
const WATCH_MS = 1000;

export class DiskThrottle {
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
      if (freeBytes(this.dir) < 4 * FRAME_ROOM) {
        // Writes that are under way take their space first. The spool reports one that fails.
        await this.context.accept(NO_INPUT).catch(() => {});
        await this.context.ready();
      }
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
