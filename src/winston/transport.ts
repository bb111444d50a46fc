// A winston transport over the stream that pino gets. It calls back at once, so winston holds nothing back for it.
import type { Writable } from 'node:stream';
import winston, { type transport as TransportStream } from 'winston';
import type { LogStream, PinoLogger } from '../host/app/log-stream.js';
import { type Destination, type DestinationOptions, destination } from '../pino/index.js';
import { callFieldsOf, type Logger, watchCalls } from './call-fields.js';
import { type Fields, type Info, isObject, keepingError } from './info.js';
import { recordOf } from './record.js';

type WinstonOptions = Pick<
  TransportStream.TransportStreamOptions,
  'level' | 'format' | 'silent' | 'handleExceptions' | 'handleRejections'
>;

export interface TopiclogTransportOptions extends DestinationOptions, WinstonOptions {
  /** What `destination` or `capture` gave, in place of a config. The transport does not close it. */
  stream?: Writable;
}

type TransportClass = new (options: WinstonOptions) => TransportStream;

/** winston exports this class, but its types do not say so. */
const Transport: TransportClass = (winston as unknown as { Transport: TransportClass }).Transport;

type Stream = LogStream & Partial<Destination>;

export class TopiclogTransport extends Transport {
  readonly name = 'topiclog';
  /** Undefined for a stream that the caller gave. */
  readonly #options: DestinationOptions | undefined;
  readonly #loggers = new Set<Logger>();
  #stream: Stream;
  #isClosed = false;
  #info: Info = {};

  /** The stream asks this, as it asks a pino logger, which fields are the logger's own. */
  readonly #asPinoLogger: PinoLogger = {
    bindings: () => this.#loggerFields(),
    flush: (callback) => this.#stream.flush?.(callback),
  };

  /** Throws `ConfigError` if the config is bad. No log call throws. */
  constructor(options: TopiclogTransportOptions = {}) {
    if (!isObject(options))
      throw new TypeError('topiclog: expected options, such as { config: "topiclog.yaml" }');
    const { level, format, silent, handleExceptions, handleRejections, stream, ...own } =
      options as TopiclogTransportOptions;
    super({ level, format, silent, handleExceptions, handleRejections });
    const [misplaced] = Object.keys(own);
    if (stream && misplaced)
      throw new TypeError(`topiclog: with "stream", the option "${misplaced}" goes to what makes the stream`);
    if (stream !== undefined && !(isObject(stream) && Symbol.for('pino.metadata') in stream))
      throw new TypeError('topiclog: the option "stream" is what destination() or capture() gives');
    this.#options = stream ? undefined : own;
    this.#stream = (stream ?? destination(own)) as Stream;
    this.on('pipe', (logger: object) => this.#join(logger));
    this.on('unpipe', (logger: object) => this.#leave(logger));
  }

  /** How many records went to stderr because the inbox could not take them. */
  get overflowed(): number {
    return this.#stream.overflowed ?? 0;
  }

  override log(logged: object, next: () => void): void {
    const info = keepingError(logged as Info);
    const line = `${recordOf(info)}\n`;
    const stream = this.#stream;
    this.#info = info;
    stream.lastLogger = this.#asPinoLogger;
    stream.lastObj = 'name' in info ? info : callFieldsOf(info);
    stream.write(line);
    this.emit('logged', logged);
    next();
  }

  /** Calls back once all that was logged is synced to disk, or with an error if some of it is not. */
  flush(callback: (error?: Error) => void = () => {}): void {
    if (this.#stream.flush) this.#stream.flush(callback);
    else callback();
  }

  /** Delivers what it can now, as an exit would, and stays open. */
  async drain(): Promise<void> {
    await this.#stream.drain?.();
  }

  override _write(info: object, encoding: BufferEncoding, next: () => void): void {
    super._write(keepingError(info as Info), encoding, next);
  }

  override _final(done: () => void): void {
    void (this.#options ? this.#close() : this.drain()).then(() => done());
  }

  /** `logger.configure` takes its transports away, and may add the same ones again. */
  #join(logger: object): void {
    if (this.#isClosed) this.#stream = destination(this.#options) as Stream;
    this.#isClosed = false;
    this.#loggers.add(logger);
    watchCalls(logger);
    this.#followFirstLogger();
  }

  #leave(logger: object): void {
    this.#loggers.delete(logger);
    this.#followFirstLogger();
    if (this.#options && this.#loggers.size === 0) void this.#close();
  }

  /** winston's base class learns of one logger only, and once that has left it lets every level pass. */
  #followFirstLogger(): void {
    const [parent] = this.#loggers;
    if (parent) Object.assign(this, { parent, levels: parent.levels });
  }

  async #close(): Promise<void> {
    this.#isClosed = true;
    await this.#stream.close?.();
  }

  /** A `name` is most often a person's or an error's, so it counts only in `defaultMeta`. */
  #loggerFields(): Fields {
    const { name: _, ...fields } = this.#info;
    for (const name in callFieldsOf(this.#info)) delete fields[name];
    const [logger, another] = this.#loggers;
    return { ...(another ? undefined : logger?.defaultMeta), ...fields };
  }
}
