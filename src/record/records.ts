import type { Levels } from './levels.js';

/** A batch of JSON objects with their keys. It borrows its buffers: they last until the next batch is read. */
export interface Records {
  /** The records from offset 0, back to back, each ending in `\n`. */
  bytes: Buffer;
  count: number;
  /** Record i runs from `ends[i - 1]` (0 for the first) to `ends[i]`, its newline included. */
  ends: Uint32Array;
  /** The keys in this batch, where one may stand twice. Record i has `keys[keyOf[i]]`. */
  keys: readonly string[];
  keyOf: Uint32Array;
  /**
   * For each record, the start and end in `bytes` of each of the router's fields; 0 and 0 for one that it lacks.
   * A level in a dialect ends at 0 too, and starts at its place among STANDARD_LEVELS, counted from 1.
   */
  spans: Uint32Array;
  /** Each record's own time in epoch milliseconds, or NaN. Noted only when some queue retains or has windows. */
  times?: Float64Array | undefined;
  /** The level names of their source. */
  levels: Levels;
}
