import type { Input } from '../../ingest/input.js';

/**
 * Cuts one stream of bytes into lines, whatever its format and encoding. The result does not depend on
 * where the chunks were cut. Returned bytes may borrow the chunk or memory that framers share: they last
 * until any framer is called again.
 */
export interface Framer {
  /**
   * Takes the next bytes, and keeps no reference to them. `room` bytes before the chunk, in the memory that
   * it is a view of, may be overwritten: an unfinished line is then put in front without copying the chunk.
   */
  push(chunk: Buffer, room?: number): Input;
  /**
   * How far back the first byte stands that is in no returned line yet. A checkpoint stands this far back from
   * what was read, and a new framer that starts there, with `state`, neither repeats nor misses a record.
   */
  readonly held: number;
  /** Any JSON, usually undefined: what a framer that starts at the checkpoint must know, such as a BOM's encoding. */
  readonly state: unknown;
  /**
   * No bytes have come for `idleMs` (Infinity under `--once`), though more still may. Returns what is due:
   * a last line that is a whole JSON object, a multi-line record past its timeout, plain text after 10 s.
   */
  idle(idleMs: number): Input;
  /** The stream goes on in another file. Ends the last line, but keeps a split container line for its rest. */
  rotate(origin: string): Input;
  /** The stream is over. Returns all that is held. */
  end(): Input;
}

export interface StreamStart {
  /** The file's path or the peer's address, for messages and dead letters. */
  origin: string;
  /** What advice on the options is about, and is given once for, where that is not the origin. */
  subject?: string;
  /** Where in the stream the first byte stands. */
  offset?: number;
  state?: unknown;
}
