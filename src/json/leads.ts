// Cuts a valid record into the leads of its layout: see layouts.ts.
import { CLOSE_BRACE, CLOSE_BRACKET, COLON, INVALID, OPEN_BRACKET } from './ascii.js';
import { opensContainer, skipContainer } from './containers.js';
import { type Span, skipBlanks, skipScalar } from './tokens.js';

export const MAX_LEADS = 256;
const MAX_LEAD_BYTES = 512;
/** Arrays, and objects deeper than this, differ from record to record. Each is one value unless a path enters it. */
const MAX_SPELT_DEPTH = 4;

export interface Lead extends Span {
  /** The byte that opens the value after it, if that is a whole object or array; else 0. */
  opener: number;
}

/**
 * `deadEnds` has the start and end of each object or array that no path leads into.
 * Undefined for a record with too many leads, or too long a one.
 */
export function findLeads(
  bytes: Buffer,
  view: DataView,
  record: Span,
  deadEnds: readonly number[],
): Lead[] | undefined {
  const leads: Lead[] = [];
  let start = record.start;
  for (let at = start, depth = 0, edgesPassed = 0; at < record.end; ) {
    const byte = bytes[at];
    while (deadEnds[edgesPassed] <= at) edgesPassed++;
    const inDeadEnd = edgesPassed % 2 === 1;
    const isWhole = inDeadEnd && opensContainer(byte) && (byte === OPEN_BRACKET || depth >= MAX_SPELT_DEPTH);
    const after = isWhole ? skipContainer(bytes, view, at, true) : skipScalar(bytes, view, at);
    if (after === INVALID) {
      if (opensContainer(byte)) depth++;
      else if (byte === CLOSE_BRACE || byte === CLOSE_BRACKET) depth--;
    } else if (bytes[skipBlanks(bytes, after, true)] !== COLON) {
      leads.push({ start, end: at, opener: isWhole ? byte : 0 });
      start = after;
    }
    at = after === INVALID ? at + 1 : after;
    if (leads.length === MAX_LEADS || at - start > MAX_LEAD_BYTES) return undefined;
  }
  return [...leads, { start, end: record.end, opener: 0 }];
}
