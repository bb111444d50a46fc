// What a search yields, and how its caller follows it.
import type { Records } from '../record/records.js';
import type { Reporter } from '../support/reporter.js';

/** Something that a search could not cover. */
export interface Gap {
  /** Only `unread` is a failure: records that are there could not be read. */
  kind: 'nothing-retained' | 'not-retained' | 'withheld' | 'unread';
  message: string;
  /** It compares the query's range with what is retained, before the search begins. */
  isOfRange?: boolean;
}

export interface SearchControl {
  /** The search then ends, with no error. */
  signal?: AbortSignal;
  /** The `position` of the last match that an earlier run of the same search gave. */
  after?: number;
  /** Reads retained records from the newest frame back. Positions then rise only within a frame. */
  reverse?: boolean;
  /** In bytes on disk. */
  onProgress?(done: number, total: number): void;
  onGap?(gap: Gap): void;
  /** For advice on the input, and on steps that fail. */
  report?: Reporter;
}

/** Records to be filtered. */
export interface Lines extends Omit<Records, 'spans'> {
  /** It stands in for the time of a record that has none. */
  acceptedAt(index: number): number;
}

/** Matching records, oldest first. They last until the next ones are asked for. */
export interface Matches {
  count: number;
  /** The records back to back, each with its newline. */
  bytes: Buffer;
  /** Where a record starts in `bytes`. `offset(count)` is the end of the last. */
  offset(index: number): number;
  key(index: number): string;
  /** A record in a file has one only if it has a `logId`. */
  id(index: number): string | undefined;
  /** The retaining queues whose edits it shows. None for a record in a file. */
  queues(index: number): readonly string[];
  acceptedAt(index: number): number;
  /** Its own time in epoch milliseconds, or else `acceptedAt`. */
  time(index: number): number;
  level(index: number): string;
  /** It rises from each match to the next. See `SearchControl.after`. */
  position(index: number): number;
}
