import type { AppOptions } from '../host/app/options.js';

export interface DestinationOptions extends AppOptions {
  /** With false, a tick's records are written together: faster, but a kill loses that tick. */
  sync?: boolean;
  /** Syncs each write to disk, so that it survives power loss too. */
  fsync?: boolean;
}

export type TransportOptions = Omit<DestinationOptions, 'sync'>;

export interface Destination {
  /** Takes one whole line. It never throws, and never waits for a sink. */
  write(line: string): void;
  /** Calls back once all that was logged is synced to disk, or with an error if some of it is not. */
  flush(callback?: (error?: Error) => void): void;
  /** Writes what `sync: false` still holds. */
  flushSync(): void;
  /** Does now what an exit would: delivers what it can, and releases the spool. Later records wait on disk. */
  close(): Promise<void>;
  /** `close`, for callers that expect a stream. */
  end(): void;
  /** How many records went to stderr because the inbox could not take them. */
  readonly overflowed: number;
}
