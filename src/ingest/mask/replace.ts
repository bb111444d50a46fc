// Writes `[Redacted]` over the secrets of one record. All other bytes stay, and so does every field.

import { BACKSLASH, COLON, MINUS, QUOTE, SPACE } from '../../json/ascii.js';
import { Literal } from '../../json/byte-writer.js';
import type { Editor } from '../../json/editor.js';
import { byteSet, isDigit, type Span, skipBlanks, skipNumber, skipString } from '../../json/tokens.js';
import { CENSOR, REDACTED } from '../redact/text-redactor.js';

const IN_STRING = new Literal(REDACTED);
const AT_SIGN = 0x40;
const LOOK_BACK_BYTES = 300;
/** No number of JSON's starts after one of these. */
const BEFORE_TEXT = byteSet(/["=a-z]/);
/** A number that is a field's value, in JSON inside a string. It needs quotes that are escaped as the name's are. */
const INNER_NUMBER = /[^\\](\\+"): ?\d+[,} \\]$/;

/** `spans` are those in the record at `at`, in order. */
export function replaceSecrets(
  editor: Editor,
  bytes: Buffer,
  view: DataView,
  at: number,
  spans: readonly Span[],
): void {
  /** Two names must not become the same, or one field would hide the other. */
  let names = 0;
  let isName = false;
  // `at` is the end of the last token that was looked at.
  for (let { start, end } of spans) {
    if (at <= start) {
      const token = isAfterWord(bytes, start) ? undefined : tokenAround(bytes, view, at, start);
      at = token?.end ?? skipString(bytes, view, end - 1);
      if (token && bytes[token.start] !== QUOTE) {
        if (token.start === start) editor.replace(start, at).literal(CENSOR);
        continue;
      }
      isName = bytes[skipBlanks(bytes, at)] === COLON;
      if (isName) names++;
    }
    if (start - 3 >= editor.position && startsAtBackslash(bytes, start, end)) start--;
    const output = editor.replace(start, end);
    const quote = isDigit(bytes[start]) ? innerQuote(bytes, start, end) : undefined;
    if (quote) output.text(`${quote}${REDACTED}${quote}`);
    else if (isName && names > 1) output.text(`[Redacted ${names}]`);
    else output.literal(IN_STRING);
  }
}

/** True only where a secret is certain to be in a string, which spares a walk over the record. */
function isAfterWord(bytes: Buffer, at: number): boolean {
  return !isDigit(bytes[at]) || BEFORE_TEXT[bytes[bytes[at - 1] === SPACE ? at - 2 : at - 1]] === 1;
}

/** The string or number that holds `offset`. `at` is an earlier place between two tokens. */
function tokenAround(bytes: Buffer, view: DataView, at: number, offset: number): Span {
  for (;;) {
    const start = at;
    if (bytes[at] === QUOTE) at = skipString(bytes, view, at);
    else at = isDigit(bytes[at]) || bytes[at] === MINUS ? skipNumber(bytes, at) : at + 1;
    if (at > offset) return { start, end: at };
  }
}

/** In `CORP\nancy@example.com`, the `\n` is no escape. It is one in a string that holds JSON. */
function startsAtBackslash(bytes: Buffer, start: number, end: number): boolean {
  if (bytes[start - 2] !== BACKSLASH || bytes[start - 3] !== BACKSLASH || bytes[start - 4] === BACKSLASH)
    return false;
  const before = textBefore(bytes, start, start);
  const holdsJson = before[before.lastIndexOf('"') - 1] === '\\';
  return /[bfnrt]$/.test(before) && !holdsJson && bytes.subarray(start, end).includes(AT_SIGN);
}

function innerQuote(bytes: Buffer, start: number, end: number): string | undefined {
  if (bytes[start - 1] !== COLON && (bytes[start - 2] !== COLON || bytes[start - 1] !== SPACE))
    return undefined;
  return INNER_NUMBER.exec(textBefore(bytes, start, end + 1))?.[1];
}

const textBefore = (bytes: Buffer, start: number, end: number): string =>
  bytes.toString('latin1', Math.max(0, start - LOOK_BACK_BYTES), end);
