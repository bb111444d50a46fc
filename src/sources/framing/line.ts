import type { Container } from '../../ingest/input.js';
import { compactJson, isJsonObject } from '../../json/compact.js';
import { type ByteText, toBytes, toByteText } from './byte-text.js';

/** One line, or several that were joined, with no newline at its end. */
export interface Line {
  text: ByteText;
  /** Where in the stream it starts. */
  position: number;
  /** What the container runtime says of it. */
  container?: Container;
  /** Set when `text` could not be turned from this encoding into UTF-8. */
  encoding?: string;
  /** That of a stack trace, or of other lines whose first does not show it. */
  level?: string;
  /** For these two, see `Metadata`. */
  before?: ByteText;
  isText?: boolean;
  /** The start of `text`, where that stood in the file before this one. */
  carried?: ByteText;
}

/** How long text without its newline waits for the rest. */
export const UNFINISHED_TEXT_MS = 10_000;

/** Broken JSON counts too. */
export function looksLikeObject(text: ByteText): boolean {
  if (text.startsWith('{"')) return true;
  return /^[ \t]*\{/.test(text) && isJsonObject(toBytes(text));
}

/** A line for an object, or for each object of an array; undefined for anything else. */
export function jsonLines(document: ByteText): ByteText[] | undefined {
  const lines = compactJson(toBytes(document));
  return lines && toByteText(lines).split('\n').slice(0, -1);
}

/** Whether a line that lacks its end is to be taken after `idleMs`. Half a JSON object never is. */
export function isDue(text: ByteText, idleMs: number): boolean {
  if (!/^[ \t]*\{[ \t]*("|\}|$)/.test(text)) return idleMs >= UNFINISHED_TEXT_MS;
  return text.trimEnd().endsWith('}') && isJsonObject(toBytes(text));
}
