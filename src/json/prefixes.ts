// Cuts a valid record into the prefixes of its layout: see layouts.ts.
import { CLOSE_BRACE, CLOSE_BRACKET, COLON, INVALID, OPEN_BRACKET } from './ascii.js';
import { opensContainer, skipContainer } from './containers.js';
import { type Span, skipBlanks, skipScalar } from './tokens.js';

export const MAX_PREFIXES = 256;
const MAX_PREFIX_BYTES = 512;

export interface Prefix extends Span {
  /** The byte that opens the value after it, if that is a whole object or array; else 0. */
  opener: number;
}

/**
 * `deadEnds` has the start and end of each object or array that no path leads into. In those, an array is one value,
 * and so is an object deeper than `maxDepth`: they differ from record to record.
 * Undefined for a record with too many prefixes, or too long a one.
 */
export function findPrefixes(
  bytes: Buffer,
  view: DataView,
  record: Span,
  deadEnds: readonly number[],
  maxDepth: number,
): Prefix[] | undefined {
  const prefixes: Prefix[] = [];
  let start = record.start;
  for (let at = start, depth = 0, edgesPassed = 0; at < record.end; ) {
    const byte = bytes[at];
    while (deadEnds[edgesPassed] <= at) edgesPassed++;
    const inDeadEnd = edgesPassed % 2 === 1;
    const isWhole = inDeadEnd && opensContainer(byte) && (byte === OPEN_BRACKET || depth >= maxDepth);
    const after = isWhole ? skipContainer(bytes, view, at, true) : skipScalar(bytes, view, at);
    if (after === INVALID) {
      if (opensContainer(byte)) depth++;
      else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) depth--;
    } else if (bytes[skipBlanks(bytes, after, true)] !== COLON) {
      prefixes.push({ start, end: at, opener: isWhole ? byte : 0 });
      start = after;
    }
    at = after === INVALID ? at + 1 : after;
    if (prefixes.length === MAX_PREFIXES || at - start > MAX_PREFIX_BYTES) return undefined;
  }
  return [...prefixes, { start, end: record.end, opener: 0 }];
}
