// Bounds what all inputs hold together, in unfinished records and request bodies.
// Over budget, the holder that came first reads on alone, so that one always finishes; small holders never wait.
import { KiB, MiB } from '../../support/units.js';
import { Bell } from '../../support/wait.js';

const BUDGET_BYTES = 64 * MiB;
const SMALL_BYTES = 32 * KiB;
const TICK_MS = 1000;
/** How many ticks a holder may take to finish while others wait for it. */
const PATIENCE_TICKS = 5;

interface Holding {
  bytes: number;
  waiting: boolean;
  ticksInTheWay: number;
}

export interface Holder {
  /** Ends the connection, which must lead to `release`, unless it is the pipeline that keeps it waiting. */
  evict(): void;
}

export class MemoryBudget {
  readonly #isFull: () => boolean;
  readonly #holdings = new Map<Holder, Holding>();
  readonly #freed = new Bell();
  #bytes = 0;
  #ticker: NodeJS.Timeout | undefined;

  constructor(isFull: () => boolean) {
    this.#isFull = isFull;
  }

  /** Notes that `holder` now holds `bytes`, and resolves when it may read more. */
  async hold(holder: Holder, bytes: number): Promise<void> {
    // One that holds less than before has finished a record, and goes to the back.
    if (bytes < (this.#holdings.get(holder)?.bytes ?? 0)) this.release(holder);
    if (bytes <= SMALL_BYTES) return;
    const holding = this.#holdings.get(holder) ?? { bytes: 0, waiting: false, ticksInTheWay: 0 };
    this.#holdings.set(holder, holding);
    this.#bytes += bytes - holding.bytes;
    holding.bytes = bytes;
    if (this.#mayRead(holder)) return;
    holding.waiting = true;
    this.#ticker ??= setInterval(() => this.#evictStalled(), TICK_MS).unref();
    await this.#freed.until(() => this.#mayRead(holder));
    holding.waiting = false;
  }

  release(holder: Holder): void {
    const holding = this.#holdings.get(holder);
    if (!holding) return;
    this.#holdings.delete(holder);
    this.#bytes -= holding.bytes;
    this.#freed.ring();
  }

  #mayRead(holder: Holder): boolean {
    const [first] = this.#holdings.keys();
    return this.#bytes <= BUDGET_BYTES || holder === first || !this.#holdings.has(holder);
  }

  #evictStalled(): void {
    if (![...this.#holdings.values()].some(({ waiting }) => waiting)) {
      clearInterval(this.#ticker);
      this.#ticker = undefined;
      return;
    }
    if (this.#isFull()) return;
    for (const [holder, holding] of this.#holdings) {
      if (!holding.waiting && ++holding.ticksInTheWay > PATIENCE_TICKS) holder.evict();
    }
  }
}
