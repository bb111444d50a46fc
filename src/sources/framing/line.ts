import type { Container } from '../../ingest/input.js';
import type { ByteText } from './byte-text.js';

/** One line, or several that were joined, with no newline at its end. */
export interface Line {
  text: ByteText;
  /** Where in the stream it starts. */
  position: number;
  /** What the container runtime says of it. */
  container?: Container;
  /** Set when `text` could not be turned from this encoding into UTF-8. */
  encoding?: string;
  /** The start of `text`, where that stood in the file before this one. */
  carried?: ByteText;
}

/** How long text without its newline waits for the rest. */
export const UNFINISHED_TEXT_MS = 10_000;
