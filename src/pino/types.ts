import type { Writable } from 'node:stream';
import type { LogWriterOptions } from '../host/app/options.js';

export type DestinationOptions = LogWriterOptions;

export type TransportOptions = Omit<DestinationOptions, 'sync'>;

/** It takes lines of JSON or text, in chunks that may end anywhere. A write never fails. */
export interface Destination extends Writable {
  /** Calls back once all that was logged is synced to disk, or with an error if some of it is not. */
  flush(callback?: (error?: Error) => void): void;
  /** Writes what `sync: false` still holds. */
  flushSync(): void;
  /** Delivers what it can now, as an exit would, and stays open. */
  drain(): Promise<void>;
  /** Delivers what it can, and releases the spool, as `end` does too. Later records wait on disk. */
  close(): Promise<void>;
  /** How many records went to stderr because the inbox could not take them. */
  readonly overflowed: number;
}
