import type { Destination, DestinationOptions } from '../pino/types.js';

/** Those of `destination`, of which only `config` and `system` have an effect. An object needs no `spool.dir`. */
export type CaptureOptions = DestinationOptions;

export interface CapturedRecord<Fields = Record<string, unknown>> {
  key: string;
  record: Fields;
}

export interface Capture extends Destination {
  /** What a queue's sinks would get, oldest first. With no queue, every record that was routed, even to none. */
  records<Fields = Record<string, unknown>>(queue?: string): CapturedRecord<Fields>[];
  /** Forgets the records so far. */
  clear(): void;
}
