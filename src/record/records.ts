// The two shapes that input takes on its way in: lines from a source, then keyed records.
import type { Levels } from './levels.js';

/** The start of a record that was over `maxRecord`. It becomes a dead letter. */
export interface Oversized {
  head: Buffer;
  /** Where it stood and what limit it broke. */
  reason: string;
}

export interface Lines {
  /** Whole lines, each ending in `\n`: JSON objects, or other text that is yet to be wrapped. */
  bytes: Buffer;
  oversized?: readonly Oversized[];
}

export const NO_LINES: Lines = { bytes: Buffer.alloc(0) };

/** What a sender says about its lines, besides their bytes. */
export interface Envelope {
  /** The key given outright: one for all, or one for each line (blank ones too), undefined to build it. */
  key?: string | readonly (string | undefined)[];
  /** The file that they came from, for `{file}`, `{fileName}` and messages. */
  file?: string;
}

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
  /** For each record, the start and end in `bytes` of each of the router's fields; 0 and 0 for one that it lacks. */
  spans: Uint32Array;
  /** The level names of their source. */
  levels: Levels;
}
