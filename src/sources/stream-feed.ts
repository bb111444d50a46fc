// Feeds a stream that cannot be read again (a pipe, a socket) to the pipeline, no faster than it has room.
import type { Readable } from 'node:stream';
import { setImmediate as nextTurn } from 'node:timers/promises';
import type { Input } from '../ingest/input.js';
import { NEWLINE } from '../json/ascii.js';
import { describeError } from '../support/text.js';
import { formatSize, KiB, MiB } from '../support/units.js';
import { deferred, Mutex } from '../support/wait.js';
import type { Holder } from './budgets/memory.js';
import type { KeptChunk } from './budgets/read-ahead.js';
import type { Framer } from './framing/framer.js';
import { Pace } from './pace.js';
import type { SourceContext } from './source.js';

/** What a framer adds when its protocol has answers and compressed messages. */
export interface Dialogue {
  /** The sender waits for answers, so its input does not gather. */
  readonly isAwaited: boolean;
  /** It holds whole records that it has not given yet. The next `push` gives more, even of no bytes. */
  readonly hasMore: boolean;
  /** Resolves when all that was handed over is answered. */
  readonly answered: Promise<unknown>;
  /** Told of each input that the framer has given. One with no records has no sync. */
  handedOver(synced?: Promise<void>): void;
}

export type StreamFramer = Pick<Framer, 'push' | 'held' | 'idle' | 'end'> & { dialogue?: Dialogue };

/** A framer looks through all that it holds at each tick. So ticks grow apart with idle time, and with their number. */
const TICK_MS = { min: 50, max: 4000, perHolder: 1 };

/** A stream comes in small chunks, and each batch has a cost. So one round's chunks are gathered, up to this in all. */
const MAX_GATHERED_BYTES = 512 * KiB;

/** Left free before the chunks, for the framer to put its held bytes in. */
const HEADROOM_BYTES = 64 * KiB;
/**
 * Shared by all streams, since the pipeline takes lines at once. A copy into warm memory costs less than a new
 * buffer would, here and for the framer's held bytes.
 */
const staging = Buffer.allocUnsafeSlow(2 * MAX_GATHERED_BYTES);

/**
 * A paused socket reads on until its buffer is full. With this as its `highWaterMark`, one byte put back
 * fills the buffer, so that it reads nothing that the budget does not count.
 */
export const SOCKET_BUFFER_BYTES = 1;
const FILLER = Buffer.alloc(SOCKET_BUFFER_BYTES);

/** Backpressure during a stop, when `ready` gives none: streams hand over one at a time, and wait for a sync each MiB. */
export class StopThrottle {
  readonly #mutex = new Mutex();
  #unsyncedBytes = 0;
  #synced: Promise<void> | undefined;

  /** Counts input that was accepted during the stop. */
  count(bytes: number, synced: Promise<void>): void {
    this.#unsyncedBytes += bytes;
    this.#synced = synced;
  }

  run(handOver: () => void): Promise<void> {
    return this.#mutex.run(async () => {
      handOver();
      if (this.#unsyncedBytes < MiB) return;
      this.#unsyncedBytes = 0;
      await this.#synced;
    });
  }
}

/** What a listener knows of one of its connections. */
interface Connection {
  /** The chunk whose 'data' event is being handled. */
  first: Buffer;
  pace: Pace;
  stopThrottle: StopThrottle;
  /** Called when it has stalled inside a record while others wait for memory. */
  evict(): void;
}

export class StreamFeed implements Holder {
  /** Whether a record was over `maxRecord`, so that only its start was kept. */
  hasRefused = false;
  readonly #evict: (() => void) | undefined;
  readonly #pace: Pace;
  readonly #stopThrottle: StopThrottle;
  readonly #closed = deferred<Error | undefined>();
  /** Resolves once all that was read is handed over, with the error that ended the stream, if any. */
  readonly closed = this.#closed.promise;
  readonly #gathered: KeptChunk[] = [];
  /** How many of the gathered bytes follow their last newline. In a dialogue, a newline ends nothing. */
  #unfinishedBytes = 0;
  #state: 'open' | 'ended' | 'closed' = 'open';
  #stopping = false;
  #pumping = false;
  #waiting = false;
  /** Paused until what it has gathered is handed over. Its writer may be blocked, so it waits for no round. */
  #isBackedUp = false;
  #hasFiller = false;
  #ticker: NodeJS.Timeout | undefined;

  /** A stream that is no `connection` cannot be evicted, so it never waits for memory. What it holds still counts. */
  constructor(
    private readonly stream: Readable,
    private readonly framer: StreamFramer,
    private readonly context: SourceContext,
    connection?: Connection,
  ) {
    this.#evict = connection?.evict;
    this.#pace = connection?.pace ?? new Pace();
    this.#stopThrottle = connection?.stopThrottle ?? new StopThrottle();
    if (!connection) stream.pause();
    stream.on('data', (chunk: Buffer) => this.#receive(chunk));
    const end = (): void => this.#end();
    for (const event of ['end', 'error', 'close']) stream.on(event, end);
    if (connection) this.#receive(connection.first);
    else void context.ready().then(() => this.#listen());
  }

  /** True while it has input that is yet to be handed over. */
  get busy(): boolean {
    return this.#pumping;
  }

  get isAwaited(): boolean {
    return this.framer.dialogue?.isAwaited ?? false;
  }

  get #hasMore(): boolean {
    return this.framer.dialogue?.hasMore ?? false;
  }

  evict(): void {
    if (!this.busy && this.#state === 'open') this.#evict?.();
  }

  /** Reads on until the stream ends, but not past `deadline`. Resolves when all that was read is handed over. */
  async finish(deadline: Promise<unknown>): Promise<void> {
    this.#stopping = true;
    this.#pace.hurry();
    await Promise.race([deadline, this.closed]);
    this.context.memory.stopWaiting(this);
    // Chunks that wait in a file must not all come back into memory at once.
    if (this.#gathered.every(Buffer.isBuffer) && !this.framer.dialogue) this.#close();
    else this.#end();
    await this.closed;
  }

  /** Stops at once, and leaves an unfinished line out: for input that is still there afterwards. */
  abandon(): void {
    this.#handOver();
    this.#state = 'closed';
    clearTimeout(this.#ticker);
    this.context.memory.release(this);
    this.stream.removeAllListeners('data').pause();
    const destroy = (): void => this.#closed.resolve(this.stream.destroy().errored ?? undefined);
    if (this.framer.dialogue) void this.framer.dialogue.answered.then(destroy);
    else destroy();
  }

  /** Chunks gather here, not in the socket: its sender holds small writes back until we read, and a reset drops them. */
  #receive(data: Buffer): void {
    const chunk = this.#withoutFiller(data);
    if (chunk.length === 0) return;
    const { readAhead } = this.context.memory;
    clearTimeout(this.#ticker);
    this.#gathered.push(readAhead.keep(chunk));
    const lineStart = this.framer.dialogue ? 0 : chunk.lastIndexOf(NEWLINE) + 1;
    this.#unfinishedBytes = (lineStart > 0 ? 0 : this.#unfinishedBytes) + chunk.length - lineStart;
    this.#pace.count(chunk.length);
    if (this.#waiting || readAhead.bytes >= MAX_GATHERED_BYTES || this.context.full) {
      this.#isBackedUp = true;
      this.#pause();
      this.#pace.hurry();
    }
    void this.#pump();
  }

  /** Only while a 'data' event is being handled does this stop a socket at once. */
  #pause(): void {
    this.stream.pause();
    if (this.stream.readableHighWaterMark !== SOCKET_BUFFER_BYTES) return;
    this.#hasFiller = true;
    this.stream.unshift(FILLER);
  }

  #withoutFiller(data: Buffer): Buffer {
    if (!this.#hasFiller) return data;
    this.#hasFiller = false;
    return data.subarray(FILLER.length);
  }

  /** The end of stdin ends the run, so it does not wait. Connections that end share a round like any others. */
  get #mayGather(): boolean {
    if (this.#stopping || this.#isBackedUp || this.context.memory.readAhead.bytes >= MAX_GATHERED_BYTES)
      return false;
    if (this.isAwaited || this.#hasMore) return false;
    return this.#state === 'open' || this.#evict !== undefined;
  }

  /** The end of a stream frees memory, unless it has messages left to unpack. */
  get #waitsForMemory(): boolean {
    if (!this.#evict) return false;
    return this.#state === 'open' || (this.framer.dialogue !== undefined && !this.#stopping);
  }

  get #wantedBytes(): number {
    return this.framer.held + this.#unfinishedBytes;
  }

  /** Hands over what this round gathers, once there is memory for it and the pipeline has room. */
  async #pump(): Promise<void> {
    if (this.#pumping) return;
    this.#pumping = true;
    await nextTurn();
    if (this.#mayGather) await this.#pace.nextRound();
    this.#waiting = true;
    const { memory } = this.context;
    // What others have unpacked since the memory was granted may have used it up, so a dialogue asks again.
    do {
      if (this.#waitsForMemory) await memory.hold(this, this.#wantedBytes);
      await this.context.ready();
    } while (this.framer.dialogue && this.#waitsForMemory && !memory.tryHold(this, this.#wantedBytes));
    const advance = (): void => {
      this.#handOver();
      if (this.#state === 'ended' && !this.#hasMore) this.#close();
    };
    if (this.#stopping) await this.#stopThrottle.run(advance);
    else advance();
    this.#pumping = this.#waiting = this.#isBackedUp = false;
    // More may have come, or the stream may have ended, while a stop waited for the disk.
    if (this.#gathered.length > 0 || this.#state === 'ended' || this.#hasMore) void this.#pump();
    else this.#listen();
  }

  #handOver(): void {
    const { memory, name, report } = this.context;
    const chunks = this.#gathered.splice(0);
    const size = chunks.reduce((sum, { length }) => sum + length, 0);
    if (size === 0 && !this.#hasMore) return;
    const buffer =
      HEADROOM_BYTES + size <= staging.length ? staging : Buffer.allocUnsafe(HEADROOM_BYTES + size);
    let end = HEADROOM_BYTES;
    for (const chunk of chunks) {
      try {
        end += memory.readAhead.take(chunk, buffer, end);
      } catch (error) {
        report.say(`source ${name}: lost ${formatSize(chunk.length)} of input: ${describeError(error)}`);
      }
    }
    this.#unfinishedBytes = 0;
    this.#accept(this.framer.push(buffer.subarray(HEADROOM_BYTES, end), HEADROOM_BYTES));
  }

  #accept(input: Input): void {
    if (input.oversized?.length) this.hasRefused = true;
    const accepted = input.bytes.length > 0 || input.oversized ? this.context.accept(input) : undefined;
    const synced = accepted?.catch(() => {});
    if (synced && this.#stopping) this.#stopThrottle.count(input.bytes.length, synced);
    this.framer.dialogue?.handedOver(accepted);
    this.context.memory.note(this, this.framer.held);
  }

  #listen(): void {
    if (this.#state !== 'open') return;
    this.stream.resume();
    this.#watchIdle(0);
  }

  /** Idle time is counted in ticks while we listen, so that our own delays never cut a record short. */
  #watchIdle(idleMs: number): void {
    clearTimeout(this.#ticker);
    if (this.framer.held === 0) return;
    const wantedMs = Math.max(Math.round(idleMs / 4), this.context.memory.holders * TICK_MS.perHolder);
    const tickMs = Math.min(TICK_MS.max, Math.max(TICK_MS.min, wantedMs));
    this.#ticker = setTimeout(() => {
      this.#accept(this.framer.idle(idleMs + tickMs));
      this.#watchIdle(idleMs + tickMs);
    }, tickMs);
  }

  #end(): void {
    if (this.#state !== 'open') return;
    this.#state = 'ended';
    if (!this.#evict) this.#pace.hurry();
    clearTimeout(this.#ticker);
    this.context.memory.stopWaiting(this);
    if (this.#gathered.length === 0 && this.framer.held === 0) this.#close();
    else void this.#pump();
  }

  #close(): void {
    if (this.#state === 'closed') return;
    this.#handOver();
    const buffered: Buffer | null = this.stream.removeAllListeners('data').pause().read();
    if (buffered) this.#accept(this.framer.push(this.#withoutFiller(buffered)));
    this.#accept(this.framer.end());
    this.abandon();
  }
}
