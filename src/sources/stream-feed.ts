// Feeds a stream that cannot be read again (a pipe, a socket) to the pipeline, no faster than it has room.
import type { Readable } from 'node:stream';
import type { Lines } from '../record/records.js';
import { KiB, MiB } from '../support/units.js';
import { deferred, within } from '../support/wait.js';
import type { Framer } from './framing/framer.js';
import type { SourceContext } from './source.js';

const TICK_MS = 50;
/** How much is read at a stop before reading must wait for the disk. */
const LAST_WORDS_BYTES = MiB;

export type StreamFramer = Pick<Framer, 'push' | 'held' | 'idle' | 'end'>;

/** A stream comes in small chunks, and each batch has a cost. So one turn's chunks are gathered, up to this in all. */
const MAX_GATHERED_BYTES = 512 * KiB;
let gatheredByAll = 0;

const ROOM_BYTES = 64 * KiB;
/** Shared by all streams, since the pipeline takes lines at once. */
const staging = Buffer.allocUnsafeSlow(2 * MAX_GATHERED_BYTES);

/** A copy into warm memory costs less than a new buffer would, here and for the framer's held bytes. */
function pushAll(framer: StreamFramer, chunks: readonly Buffer[], size: number): Lines {
  if (ROOM_BYTES + size > staging.length) return framer.push(Buffer.concat(chunks));
  let end = ROOM_BYTES;
  for (const chunk of chunks) end += chunk.copy(staging, end);
  return framer.push(staging.subarray(ROOM_BYTES, end), ROOM_BYTES);
}

export class StreamFeed {
  readonly #stream: Readable;
  readonly #framer: StreamFramer;
  readonly #context: SourceContext;
  readonly #closed = deferred<Error | undefined>();
  readonly #gathered: Buffer[] = [];
  #state: 'open' | 'finishing' | 'closed' = 'open';
  #bytesSinceStop = 0;
  #synced: Promise<void> = Promise.resolve();
  #ticker: NodeJS.Timeout | undefined;

  /** After each batch, reading waits for `pace` as well as for the pipeline. */
  constructor(stream: Readable, framer: StreamFramer, context: SourceContext, pace?: () => Promise<void>) {
    this.#stream = stream;
    this.#framer = framer;
    this.#context = context;
    stream.pause().on('data', (chunk: Buffer) => {
      clearInterval(this.#ticker);
      gatheredByAll += chunk.length;
      // A stream that was idle as the spool filled is still flowing, and thousands may be.
      if (gatheredByAll >= MAX_GATHERED_BYTES || context.full) stream.pause();
      if (this.#gathered.push(chunk) > 1) return;
      setImmediate(async () => {
        if (this.#state === 'closed') return;
        stream.pause();
        const size = this.#handOver();
        await pace?.();
        await this.#room(size);
        this.#listen();
      });
    });
    for (const event of ['end', 'error', 'close']) stream.on(event, () => this.#close());
    void context.ready().then(() => this.#listen());
  }

  /** Resolves once all that was read is handed over, with the error that ended the stream, if any. */
  get closed(): Promise<Error | undefined> {
    return this.#closed.promise;
  }

  /** Reads on until the stream ends, but no longer than `graceMs`. */
  async finish(graceMs: number): Promise<void> {
    if (this.#state === 'open') this.#state = 'finishing';
    await within(graceMs, this.closed);
    this.#close();
  }

  /** Stops at once, and leaves an unfinished line out: for input that is still there afterwards. */
  abandon(): void {
    this.#handOver();
    this.#state = 'closed';
    clearInterval(this.#ticker);
    this.#stream.removeAllListeners('data').destroy();
    this.#closed.resolve(this.#stream.errored ?? undefined);
  }

  /** Gives the number of bytes that were gathered. */
  #handOver(): number {
    const chunks = this.#gathered.splice(0);
    const size = chunks.reduce((sum, { length }) => sum + length, 0);
    gatheredByAll -= size;
    if (size > 0) this.#accept(pushAll(this.#framer, chunks, size));
    return size;
  }

  #accept(lines: Lines): void {
    if (lines.bytes.length > 0 || lines.oversized) this.#synced = this.#context.accept(lines).catch(() => {});
  }

  /** `ready` holds nothing back during a stop, so then the syncs set the pace. */
  #room(justRead: number): Promise<void> {
    if (this.#state === 'finishing') this.#bytesSinceStop += justRead;
    return this.#bytesSinceStop > LAST_WORDS_BYTES ? this.#synced : this.#context.ready();
  }

  /** Idle time is counted in ticks while we listen, so that our own delays never cut a record short. */
  #listen(): void {
    if (this.#state === 'closed') return;
    clearInterval(this.#ticker);
    this.#stream.resume();
    if (this.#framer.held === 0) return;
    let idleMs = 0;
    this.#ticker = setInterval(() => {
      idleMs += TICK_MS;
      this.#accept(this.#framer.idle(idleMs));
      if (this.#framer.held === 0) clearInterval(this.#ticker);
    }, TICK_MS);
  }

  #close(): void {
    if (this.#state === 'closed') return;
    this.#handOver();
    const buffered: Buffer | null = this.#stream.removeAllListeners('data').read();
    if (buffered) this.#accept(this.#framer.push(buffered));
    this.#accept(this.#framer.end());
    this.abandon();
  }
}
