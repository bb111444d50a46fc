import type { Spool } from '../spool/spool.js';
import { backoffMs, sleep } from '../support/wait.js';
import { waitingRoomOf } from './destinations.js';
import type { SinkOptions } from './options.js';
import { keepingTime, moveBacklog } from './transfer.js';

/** Puts a destination's postponed records back in the queue, less often the longer they keep coming back. */
export class WaitingRoom {
  readonly #closing = new AbortController();
  readonly #name: string;
  #rounds = 0;
  /** The records that were put back in the queue have lower sequence numbers than this. */
  #requeuedUpTo = 0;
  #running: Promise<void> | undefined;

  constructor(
    private readonly spool: Spool,
    private readonly destination: string,
    private readonly retry: SinkOptions['retry'],
  ) {
    this.#name = waitingRoomOf(destination);
  }

  get inUse(): boolean {
    const { ledger } = this.spool;
    return this.#running !== undefined || ledger.cursor(this.destination).next < this.#requeuedUpTo;
  }

  get #occupied(): boolean {
    return this.spool.ledger.backlog(this.#name).records > 0;
  }

  check(): void {
    if (this.#running || this.#closing.signal.aborted) return;
    if (this.#occupied) this.#running = this.#requeue();
    else if (!this.inUse) this.#rounds = 0;
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#running;
  }

  async #requeue(): Promise<void> {
    const { signal } = this.#closing;
    // A tenth of a millisecond for each record keeps a large room from crowding out those that can be delivered.
    const { records } = this.spool.ledger.backlog(this.#name);
    await sleep(Math.max(backoffMs(this.#rounds++, this.retry), records / 10), signal);
    const move = { from: this.#name, to: [this.destination], note: keepingTime, signal };
    await moveBacklog(this.spool, move).catch(() => this.#closing.abort()); // The spool has closed.
    this.#requeuedUpTo = this.spool.ledger.received(this.destination).last + 1;
    this.#running = undefined;
    this.check();
  }
}
