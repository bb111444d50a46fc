// Cuts a body into pieces for a framer. JSON that is not one object to a line is rewritten so, a piece at a time.
import { CLOSE_BRACKET, COMMA, NEWLINE, OPEN_BRACKET } from '../../json/ascii.js';
import { compactJson } from '../../json/compact.js';
import { Scanner } from '../../json/scanner.js';
import { INVALID, skipBlanks, skipBom } from '../../json/tokens.js';
import { MiB } from '../../support/units.js';
import { LF } from '../framing/newline.js';

const PIECE_BYTES = MiB;
/** A larger array is scanned once more, so as not to be copied whole. */
const MAX_WHOLE_ARRAY_BYTES = 8 * MiB;
const [OPEN, CLOSE] = [Buffer.of(OPEN_BRACKET), Buffer.of(CLOSE_BRACKET)];

const lineScanner = new Scanner([]);
const arrayScanner = new Scanner([], { multiline: true });

export interface Pieces {
  /** Parts of the body, cut between records. */
  parts: Buffer[];
  toLines(part: Buffer): Buffer;
}

export function piecesOf(body: Buffer): Pieces {
  if (body[lineScanner.scan(body, 0)] === NEWLINE) return slices(body);
  const elements = body.length > MAX_WHOLE_ARRAY_BYTES ? arrayRuns(body) : undefined;
  if (elements)
    return { parts: elements, toLines: (run) => compactJson(Buffer.concat([OPEN, run, CLOSE])) as Buffer };
  const compacted = compactJson(body);
  if (compacted) return slices(compacted);
  // `{…}{…}` is what `curl -d @file` makes of NDJSON.
  const { runs, end } = objectRuns(body, 0, lineScanner);
  return end === body.length ? { parts: runs, toLines: separate } : slices(body);
}

/** A cut after a newline leaves the framer nothing to copy. */
function slices(lines: Buffer): Pieces {
  const parts: Buffer[] = [];
  for (let at = 0; at < lines.length; ) {
    const slice = lines.subarray(at, lines.indexOf(NEWLINE, at + PIECE_BYTES) + 1 || lines.length);
    parts.push(slice);
    at += slice.length;
  }
  return { parts, toLines: (slice) => slice };
}

/** Undefined unless the body is one valid array of objects. */
function arrayRuns(body: Buffer): Buffer[] | undefined {
  const start = skipBlanks(body, skipBom(body, 0), true);
  if (body[start] !== OPEN_BRACKET) return undefined;
  const { runs, end } = objectRuns(body, start + 1, arrayScanner, COMMA);
  return body[end] === CLOSE_BRACKET && skipBlanks(body, end + 1, true) === body.length ? runs : undefined;
}

/** The objects from `start` on, in runs of about a piece's size, and where they end, or INVALID. */
function objectRuns(
  body: Buffer,
  start: number,
  scanner: Scanner,
  separator?: number,
): { runs: Buffer[]; end: number } {
  const runs: Buffer[] = [];
  for (let [from, at] = [start, start]; ; ) {
    const end = scanner.scan(body, at);
    if (end === INVALID) return { runs, end };
    const isLast = separator ? body[end] !== separator : end === body.length;
    at = separator ? end + 1 : end;
    if (!isLast && end - from < PIECE_BYTES) continue;
    runs.push(body.subarray(from, end));
    if (isLast) return { runs, end };
    from = at;
  }
}

function separate(run: Buffer): Buffer {
  const parts: Buffer[] = [];
  for (let at = 0; at < run.length; ) {
    const end = lineScanner.scan(run, at);
    parts.push(run.subarray(at, end), LF.bytes);
    at = end;
  }
  return Buffer.concat(parts);
}
