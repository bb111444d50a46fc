// One spelling for each JSON value, so that equal values have equal bytes. Most values have it already.
import { BACKSLASH, MINUS, OPEN_BRACE, OPEN_BRACKET, QUOTE } from '../json/ascii.js';
import { isDigit, type Span, skipPlain } from '../json/tokens.js';
import { isMapping } from '../support/data.js';
import { KiB } from '../support/units.js';

const [SLASH, LETTER_U] = Buffer.from('/u');
const MAX_EXACT_DIGITS = 15;
/** A larger object or array is compared as it was written. This also bounds its depth. */
const MAX_RESPELLED_BYTES = 4 * KiB;
const STRING_OR_NUMBER = /"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/g;

/** Whether a string is escaped otherwise than JSON.stringify would. */
function hasOtherEscapes(bytes: Buffer, view: DataView, { start, end }: Span): boolean {
  for (let at = skipPlain(view, start + 1, end); at < end; at = skipPlain(view, at + 1, end)) {
    if (bytes[at] !== BACKSLASH) continue;
    at++;
    if (bytes[at] === LETTER_U || bytes[at] === SLASH) return true;
  }
  return false;
}

function isInteger(bytes: Buffer, { start, end }: Span): boolean {
  for (let at = start + 1; at < end; at++) if (!isDigit(bytes[at])) return false;
  return true;
}

/** A number that a double would round is left alone, since it could become equal to another. */
function spellNumber(text: string): string {
  const [digits, exponent = '0'] = text.replace(/^[-0.]+|\./g, '').split(/e/i);
  return digits.length <= MAX_EXACT_DIGITS && Math.abs(Number(exponent)) < 100 && text.length < 100
    ? String(Number(text))
    : text;
}

function spellTree(value: unknown): string {
  if (Array.isArray(value)) return `[${value.map(spellTree)}]`;
  if (!isMapping(value)) return JSON.stringify(value);
  const names = Object.keys(value).sort();
  return `{${names.map((name) => `${JSON.stringify(name)}:${spellTree(value[name])}`)}}`;
}

/** A text as it stands between a string's quotes. */
export const spellText = (text: string): string => JSON.stringify(text).slice(1, -1);

/** Undefined if the value is spelled so already. A string comes without its quotes. */
export function respelled(bytes: Buffer, view: DataView, span: Span): string | undefined {
  const { start, end } = span;
  const first = bytes[start];
  if (first === QUOTE)
    return hasOtherEscapes(bytes, view, span)
      ? spellText(JSON.parse(bytes.toString('utf8', start, end)))
      : undefined;
  if (isDigit(first) || first === MINUS)
    return isInteger(bytes, span) ? undefined : spellNumber(bytes.toString('latin1', start, end));
  if ((first !== OPEN_BRACE && first !== OPEN_BRACKET) || end - start > MAX_RESPELLED_BYTES) return undefined;
  const quoted = (token: string): string => (token[0] === '"' ? token : `"${spellNumber(token)}"`);
  return spellTree(JSON.parse(bytes.toString('utf8', start, end).replace(STRING_OR_NUMBER, quoted)));
}
