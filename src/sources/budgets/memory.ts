// Bounds what all inputs hold together, in unfinished records and request bodies.
// Past the budget one holder at a time may overdraw it, so that one can always finish.
import { KiB, MiB } from '../../support/units.js';
import { DescriptorBudget } from './descriptors.js';
import { ReadAhead } from './read-ahead.js';

const SMALL_BYTES = 2 * KiB;
const MEDIUM_BYTES = 512 * KiB;
/** Only the holder that overdraws the budget can hold more than this. */
export const LARGE_HOLDERS_BYTES = 12 * MiB;

/** Large holders stop first, which leaves room for smaller ones. */
function ceilingFor(bytes: number): number {
  if (bytes > MEDIUM_BYTES) return LARGE_HOLDERS_BYTES;
  return bytes > SMALL_BYTES ? 20 * MiB : 40 * MiB;
}

/** In units of what one plain TCP connection takes in memory. */
const CONNECTION_UNITS = 5000;

const TICK_MS = 1000;
/** While others wait, a holder is evicted after this many ticks in which it grew by less than `PROGRESS_BYTES`. */
const MAX_SLOW_TICKS = 5;
const PROGRESS_BYTES = 64 * KiB;

interface Holding {
  bytes: number;
  bytesAtTick: number;
  slowTicks: number;
}

export interface Holder {
  /** Closes the connection, which must lead to `release`. It does nothing while the holder waits for the pipeline. */
  evict(): void;
}

export class MemoryBudget {
  readonly readAhead: ReadAhead;
  /** A connection takes memory even while it holds no input. It is shared out as descriptors are. */
  readonly connections = new DescriptorBudget(() => CONNECTION_UNITS);
  readonly #holdings = new Map<Holder, Holding>();
  /** In order of arrival. */
  readonly #waiting = new Map<Holder, { bytes: number; wake(): void }>();
  #overdrawer: Holder | undefined;
  #bytes = 0;
  #ticker: NodeJS.Timeout | undefined;

  /** `overflowDir` is where `readAhead` may keep a file. */
  constructor(
    private readonly isFull: () => boolean,
    overflowDir?: string,
  ) {
    this.readAhead = new ReadAhead(overflowDir);
  }

  /** How many hold anything. */
  get holders(): number {
    return this.#holdings.size;
  }

  /** Lets `holder` hold `bytes` in all, if it need not wait for that. */
  tryHold(holder: Holder, bytes: number): boolean {
    if (bytes > 0 && holder !== this.#overdrawer) {
      const others = this.#bytes - this.#heldBy(this.#overdrawer) - this.#heldBy(holder);
      if (others + bytes > ceilingFor(bytes)) {
        if (this.#overdrawer) return false;
        this.#overdrawer = holder;
      }
    }
    this.#set(holder, bytes);
    return true;
  }

  /** Resolves when `holder` may hold `bytes` in all, or is released. A holder waits for one thing at a time. */
  async hold(holder: Holder, bytes: number): Promise<void> {
    if (this.tryHold(holder, bytes)) return;
    this.#ticker ??= setInterval(() => this.#evictStalled(), TICK_MS).unref();
    await new Promise<void>((wake) => this.#waiting.set(holder, { bytes, wake }));
  }

  /** Counts what `holder` holds already, whether or not there is room for it. */
  note(holder: Holder, bytes: number): void {
    if (bytes >= this.#heldBy(holder)) {
      this.#set(holder, bytes);
      return;
    }
    // It has finished a record, so its turn is over and the next record starts afresh.
    this.#set(holder, 0);
    this.#set(holder, bytes);
    if (holder === this.#overdrawer) this.#overdrawer = undefined;
    for (const [waiter, wanted] of this.#waiting) {
      if (this.tryHold(waiter, wanted.bytes)) this.stopWaiting(waiter);
    }
  }

  /** Ends a wait in `hold` without granting it. */
  stopWaiting(holder: Holder): void {
    this.#waiting.get(holder)?.wake();
    this.#waiting.delete(holder);
  }

  release(holder: Holder): void {
    this.stopWaiting(holder);
    this.note(holder, 0);
  }

  #heldBy(holder: Holder | undefined): number {
    return (holder && this.#holdings.get(holder)?.bytes) ?? 0;
  }

  #set(holder: Holder, bytes: number): void {
    const holding = this.#holdings.get(holder);
    this.#bytes += bytes - (holding?.bytes ?? 0);
    if (bytes === 0) this.#holdings.delete(holder);
    else if (holding) holding.bytes = bytes;
    else this.#holdings.set(holder, { bytes, bytesAtTick: bytes, slowTicks: 0 });
  }

  #evictStalled(): void {
    if (this.#waiting.size === 0) {
      clearInterval(this.#ticker);
      this.#ticker = undefined;
      return;
    }
    if (this.isFull()) return;
    for (const [holder, holding] of this.#holdings) {
      const isSlow = holding.bytes - holding.bytesAtTick < PROGRESS_BYTES;
      const isInTheWay = holding.bytes > SMALL_BYTES || holder === this.#overdrawer;
      holding.bytesAtTick = holding.bytes;
      if (isSlow && isInTheWay && !this.#waiting.has(holder) && ++holding.slowTicks >= MAX_SLOW_TICKS)
        holder.evict();
    }
  }
}
