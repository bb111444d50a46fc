import type { Spool } from '../spool/spool.js';
import { backoffMs, sleep } from '../support/wait.js';
import { waitingRoomOf } from './destinations.js';
import type { SinkOptions } from './options.js';
import { moveBacklog } from './transfer.js';

/** Puts a destination's postponed records back in the queue, less often the longer they keep coming back. */
export class WaitingRoom {
  readonly #closing = new AbortController();
  #rounds = 0;
  /** The records that were put back in the queue have lower sequence numbers than this. */
  #requeuedUpTo = 0;
  #running: Promise<void> | undefined;

  constructor(
    private readonly spool: Spool,
    private readonly destination: string,
    private readonly retry: SinkOptions['retry'],
  ) {}

  get inUse(): boolean {
    const { ledger } = this.spool;
    return this.#running !== undefined || ledger.cursor(this.destination).next < this.#requeuedUpTo;
  }

  check(): void {
    if (this.#running || this.#closing.signal.aborted) return;
    const room = waitingRoomOf(this.destination);
    const { records } = this.spool.ledger.backlog(room);
    if (records > 0) this.#running = this.#requeue(room, records);
    else if (!this.inUse) this.#rounds = 0;
  }

  async close(): Promise<void> {
    this.#closing.abort(null); // Without a reason it would build an exception, stack and all.
    await this.#running;
  }

  async #requeue(room: string, records: number): Promise<void> {
    const { signal } = this.#closing;
    // A tenth of a millisecond for each record keeps a large room from crowding out those that can be delivered.
    // The first round does without, or a short run would always end before its turn.
    const forSizeMs = this.#rounds === 0 ? 0 : records / 10;
    await sleep(Math.max(backoffMs(this.#rounds++, this.retry), forSizeMs), signal);
    const moving = moveBacklog(this.spool, room, [this.destination], signal);
    await moving.catch(() => this.#closing.abort()); // The spool has closed.
    this.#requeuedUpTo = this.spool.ledger.received(this.destination).last + 1;
    this.#running = undefined;
    this.check();
  }
}
