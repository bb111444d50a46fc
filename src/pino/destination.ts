// The stream that `destination()` gives.
import { LogStream, lineageOf, type PinoLogger } from '../host/app/log-stream.js';
import { LogWriter } from '../host/app/log-writer.js';
import { NEWLINE } from '../json/ascii.js';
import type { Destination, DestinationOptions } from './types.js';

export class DestinationStream extends LogStream implements Destination {
  readonly #writer: LogWriter;
  /** The root loggers that have written here. */
  readonly #roots = new WeakSet<PinoLogger>();
  #lastWriter: PinoLogger | undefined;
  /** Set while a logger is asked to flush, only to learn whether that arrives here. */
  #probe: { arrived: boolean } | undefined;

  constructor(options: DestinationOptions) {
    const writer = new LogWriter(options);
    super(writer);
    this.#writer = writer;
  }

  get overflowed(): number {
    return this.#writer.overflowed;
  }

  flush(callback?: (error?: Error) => void): void {
    if (this.#probe) {
      this.#probe.arrived = true;
      if (callback) process.nextTick(callback);
    } else {
      this.endLine();
      this.#writer.flush(callback);
    }
  }

  flushSync(): void {
    this.#writer.flushSync();
  }

  drain(): Promise<void> {
    return this.#writer.drain();
  }

  close(): Promise<void> {
    return this.#writer.close();
  }

  /** The writer lives until the exit, so it holds on to this stream and its loggers only for an unfinished line. */
  override _write(chunk: Buffer, encoding: BufferEncoding, done: () => void): void {
    this.#writer.beforeSeal = chunk.at(-1) === NEWLINE ? undefined : () => this.endLine();
    super._write(chunk, encoding, done);
  }

  override _final(done: () => void): void {
    void this.close().then(done);
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    void this.close().then(() => done(error));
  }

  protected override writeLogged(line: string, logger: PinoLogger): void {
    if (logger !== this.#lastWriter) this.#meet(logger);
    super.writeLogged(line, logger);
  }

  #meet(logger: PinoLogger): void {
    this.#lastWriter = logger;
    const root = lineageOf(logger).pop() as PinoLogger;
    if (this.#roots.has(root)) return;
    this.#roots.add(root);
    const probe = { arrived: false };
    this.#probe = probe;
    root.flush?.(() => {});
    this.#probe = undefined;
    if (!probe.arrived) this.#joinFlushOf(root);
  }

  /** A multistream has no `flush`, so pino calls back at once. OpenTelemetry puts one before every logger's stream. */
  #joinFlushOf(logger: PinoLogger): void {
    const { flush } = logger;
    const destination = this;
    logger.flush = function (callback) {
      flush?.call(this, (error) => destination.flush((own) => callback?.(error ?? own)));
    };
    // The app may have taken hold of the logger's first `flush` already.
    this.#writer.flushSync();
    this.#writer.buffered = false;
  }
}
