// Writes the text that a group matched as a JSON value. The text is valid UTF-8 and not empty.
import { isUtf8 } from 'node:buffer';
import { DOT, QUOTE, ZERO } from '../../../json/ascii.js';
import { ByteCache } from '../../../json/byte-cache.js';
import { type ByteWriter, Literal } from '../../../json/byte-writer.js';
import { isDigit, viewOf } from '../../../json/tokens.js';
import type { Instant } from '../../../record/time.js';
import type { Rule } from './rules.js';

export type ValueWriter = (output: ByteWriter, bytes: Buffer, start: number, end: number) => void;

export const writeString: ValueWriter = (output, bytes, start, end) => {
  output.byte(QUOTE);
  output.escaped(bytes, start, end);
  output.byte(QUOTE);
};

const DECIMAL = /^ *(?:\+|(-))?(?=\.?\d)0*(\d*)(?:(\.\d+)|\.)?(e[+-]?\d+)? *$/i;

/** The digits are kept, however many. Text that is no number stays a string. */
const writeNumber: ValueWriter = (output, bytes, start, end) => {
  let at = start;
  while (at < end && isDigit(bytes[at])) at++;
  if (at === end && (bytes[start] !== ZERO || end === start + 1)) return output.copy(bytes, start, end);
  const [whole, sign = '', digits, fraction = '', exponent = ''] =
    (end - start < 400 && DECIMAL.exec(bytes.toString('latin1', start, end))) || [];
  if (whole) output.text(`${sign}${digits || 0}${fraction}${exponent}`, 'latin1');
  else writeString(output, bytes, start, end);
};

const writeBoolean: ValueWriter = (output, bytes, start, end) => {
  const [whole, yes] =
    /^(?:(true|yes|on|1)|false|no|off|0)$/i.exec(bytes.toString('latin1', start, end)) ?? [];
  if (whole) output.text(String(yes !== undefined));
  else writeString(output, bytes, start, end);
};

/** Text that the table lacks stays as it is. */
function tableWriter(table: Readonly<Record<string, string>>): ValueWriter {
  const literals = new ByteCache<Literal>();
  for (const [text, value] of Object.entries(table))
    literals.add(0, viewOf(Buffer.from(text)), 0, text.length, new Literal(JSON.stringify(value)));
  let [source, view]: [Buffer?, DataView?] = [];
  return (output, bytes, start, end) => {
    if (bytes !== source || !view) [source, view] = [bytes, viewOf(bytes)];
    const literal = literals.get(0, view, start, end);
    if (literal) output.literal(literal);
    else writeString(output, bytes, start, end);
  };
}

const CONTROLS: Readonly<Record<string, string>> = { b: '\b', f: '\f', n: '\n', r: '\r', t: '\t', v: '\v' };

/** Each takes and gives Latin-1 text. */
const UNESCAPE = {
  // nginx writes \xHH. Apache has also \", \\ and C's letters.
  backslash: (text: string): string =>
    text.replace(/\\(?:x([\da-fA-F]{2})|(["\\bfnrtv]))/g, (_, hex, char) =>
      hex ? String.fromCharCode(Number.parseInt(hex, 16)) : (CONTROLS[char] ?? char),
    ),
  tab: (text: string): string => text.replaceAll('\n\t', '\n'),
};

/** Escapes of bytes that are not text, such as a TLS greeting sent to a plain port, stay as they were written. */
export function textWriter({ escapes }: Rule): ValueWriter {
  if (!escapes) return writeString;
  return (output, bytes, start, end) => {
    const text = Buffer.from(UNESCAPE[escapes](bytes.toString('latin1', start, end)), 'latin1');
    if (isUtf8(text)) writeString(output, text, 0, text.length);
    else writeString(output, bytes, start, end);
  };
}

/** With a fraction, if the time is finer. */
export function writeMilliseconds(output: ByteWriter, { seconds, nanos }: Instant): void {
  const rest = nanos % 1e6;
  output.integer(seconds * 1000 + (nanos - rest) / 1e6);
  if (rest === 0) return;
  output.byte(DOT);
  if (rest % 1000 === 0) output.digits(rest / 1000, 3);
  else output.digits(rest, 6);
}

/** Undefined for a group that is text. */
export function typedWriter(name: string, { types = {}, values = {} }: Rule): ValueWriter | undefined {
  if (Object.hasOwn(values, name)) return tableWriter(values[name]);
  if (types[name] === 'number') return writeNumber;
  return types[name] === 'boolean' ? writeBoolean : undefined;
}
