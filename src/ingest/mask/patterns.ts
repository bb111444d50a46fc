// Finds what a user's expressions match in a record. They see one string at a time, without its escapes.
import { isAscii, isUtf8 } from 'node:buffer';
import { expressionOf } from '../../conditions/matches.js';
import { COLON, QUOTE } from '../../json/ascii.js';
import { isDigit, type Span, skipBlanks, skipNumber, skipString, viewOf } from '../../json/tokens.js';
import { quickLength } from '../../support/time-limit.js';
import { findBeneath, merged } from './escapes.js';

/** A shorter number is a level, a status or a process id, and a collector would refuse text in its place. */
const MIN_NUMBER_BYTES = 8;
const TIME_NAME = /time|^"(ts|@t)"$/i;
/** An expression without these that matches in a string also matches in the whole record. */
const LOOKS_AROUND = /(?<![[\\])\^|\\[[\\]\^|\$|\(\?<?[=!]|\\B/;
const NOT_AS_WRITTEN = /[\\\x80-\xff]/;
/** What an earlier run has left. */
const MARKER = /\[Redacted(?: \d+)?\]/g;

const isLowSurrogate = (text: string, at: number): boolean => (text.charCodeAt(at) & 0xfc00) === 0xdc00;

/** The strings of valid JSON, without their quotes, and the numbers that may be secrets. */
export function textsIn(bytes: Buffer, { start, end }: Span): Span[] {
  const view = viewOf(bytes);
  const texts: Span[] = [];
  let name: Span = { start, end: start };
  for (let at = start; at < end; ) {
    const from = at;
    if (bytes[at] === QUOTE) {
      at = skipString(bytes, view, at);
      texts.push({ start: from + 1, end: at - 1 });
      if (bytes[skipBlanks(bytes, at)] === COLON) name = { start: from, end: at };
    } else if (isDigit(bytes[at])) {
      at = skipNumber(bytes, at);
      if (at - from >= MIN_NUMBER_BYTES && !TIME_NAME.test(bytes.toString('latin1', name.start, name.end)))
        texts.push({ start: from, end: at });
    } else at++;
  }
  return texts;
}

export class Patterns {
  /** In so many bytes, none of them can take long. */
  readonly quickBytes: number;
  readonly #expressions: RegExp[];
  readonly #canSkipRecords: boolean;

  constructor(sources: readonly string[]) {
    this.#expressions = sources.map(expressionOf).map((each) => new RegExp(each, `${each.flags}g`));
    this.quickBytes = Math.min(...this.#expressions.map(quickLength));
    this.#canSkipRecords = !sources.some((source) => LOOKS_AROUND.test(source));
  }

  /** `latin1` is all of `bytes` as a string. */
  inRecord(bytes: Buffer, latin1: string, record: Span): Span[] {
    const mayMatch = ({ start, end }: Span): boolean => {
      const text = latin1.slice(start, end);
      return NOT_AS_WRITTEN.test(text) || this.#expressions.some((each) => text.search(each) !== -1);
    };
    if (this.#canSkipRecords && !mayMatch(record)) return [];
    return textsIn(bytes, record)
      .filter(mayMatch)
      .flatMap((text) => this.inText(bytes, text));
  }

  /** A number counts only if all of it matches. */
  inText(bytes: Buffer, { start, end }: Span): Span[] {
    const spans = findBeneath(bytes, { start, end }, (text) => this.#match(text));
    return bytes[start - 1] === QUOTE ? spans : spans.filter((span) => span.end - span.start === end - start);
  }

  #match(bytes: Buffer): Span[][] {
    const encoding = isAscii(bytes) || !isUtf8(bytes) ? 'latin1' : 'utf8';
    const text = bytes.toString(encoding);
    const unmasked = text.replace(MARKER, (marker) => '\0'.repeat(marker.length));
    const spans = merged(
      this.#expressions.map((expression) =>
        Array.from(text.matchAll(expression), ({ 0: { length }, index }) => ({
          start: index,
          end: index + length,
        })).filter(
          ({ start, end }) => end > start && (unmasked === text || /[^\0]/.test(unmasked.slice(start, end))),
        ),
      ),
    );
    if (encoding === 'latin1') return [spans];
    let [at, offset] = [0, 0];
    const offsetOf = (index: number): number => {
      offset += Buffer.byteLength(text.slice(at, index));
      at = Math.max(at, index);
      return offset;
    };
    for (const span of spans) {
      span.start = offsetOf(span.start - Number(isLowSurrogate(text, span.start)));
      span.end = offsetOf(span.end + Number(isLowSurrogate(text, span.end)));
    }
    return [spans.filter(({ start, end }) => end > start)];
  }
}
