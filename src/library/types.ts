import type { AppOptions } from '../host/app/options.js';

export interface OpenOptions extends AppOptions {
  /** With false, the config's `sources` are not run, even while this process owns the spool. */
  sources?: boolean;
}

export interface Message<Fields = Record<string, unknown>> {
  key: string;
  record: Fields;
}

export interface SubscribeOptions {
  /** How many bytes of records may wait for the reader. Later ones are skipped. The default is 16 MiB. */
  maxBytes?: number;
  /** Closes the subscription. */
  signal?: AbortSignal;
}

/** A temporary queue. It holds no one back, and does not count as a route. Leaving its loop closes it. */
export interface Subscription<Fields = Record<string, unknown>>
  extends AsyncIterableIterator<Message<Fields>>,
    Disposable {
  /** How many matching records found no room because the reader was behind. */
  readonly skipped: number;
  /** Its loop ends once what it holds has been read. */
  close(): void;
}

export interface QueuedMessage<Fields = Record<string, unknown>> extends Message<Fields> {
  /** Unique to the record, and the same each time that it comes. */
  id: string;
  /** The record's JSON, as it was sent. `record` rounds very large integers. */
  line: string;
}

/** Returning, or resolving, acknowledges the record. Throwing refuses it. */
export type Handler<Fields = Record<string, unknown>> = (message: QueuedMessage<Fields>) => unknown;

export interface ConsumeOptions {
  /** How many records the handler may be working on at once. Only 1 keeps order. The default is 100. */
  prefetch?: number;
  /** A call of the handler that takes longer counts as one that threw. The default is `"30m"`. */
  timeout?: string;
  /** Closes the consumer. */
  signal?: AbortSignal;
}

export interface Consumer extends AsyncDisposable {
  /** Takes no more records, and waits up to `drain` for the handler. What is not acknowledged goes to another. */
  close(): Promise<void>;
}

export interface Pipeline extends AsyncDisposable {
  /**
   * Resolves once the record is synced to disk, and waits while there is no room. A string is a JSON object,
   * which is kept byte for byte, or else a message.
   */
  publish(key: string, record: object | string): Promise<void>;
  /** The records from now on whose keys match a pattern. */
  subscribe<Fields = Record<string, unknown>>(
    patterns: string | readonly string[],
    options?: SubscribeOptions,
  ): Subscription<Fields>;
  /** Calls `handler` with the records of a `consumer` sink, named as `queue/sink`, each at least once. */
  consume<Fields = Record<string, unknown>>(
    sink: string,
    handler: Handler<Fields>,
    options?: ConsumeOptions,
  ): Consumer;
  /** Closes its consumers. Delivers what healthy sinks take within `drain`, and frees everything. The rest waits in the spool. */
  close(): Promise<void>;
}
