// The times that loggers write, read from their bytes without losing digits.
import { COLON, COMMA, DOT, MINUS, PLUS, QUOTE, SPACE, ZERO } from '../json/ascii.js';
import { byteSet, isDigit, type Span } from '../json/tokens.js';

/** Whole seconds since the epoch, and nanoseconds past them. */
export interface Instant {
  seconds: number;
  nanos: number;
}

/** A smaller number is a duration or a counter: as epoch seconds it would be before 1973. */
const MIN_EPOCH_DIGITS = 9;
const MAX_EPOCH_DIGITS = 19;
/** Collectors keep nanoseconds in 63 bits, which last until 2262. */
const MAX_SECONDS = 2 ** 63 / 1e9 - 1;
const DATE_AND_CLOCK = '2026-03-04T05:06:07'.length;

const DATE_SEPARATORS = byteSet(/[-/]/);
const CLOCK_SEPARATORS = byteSet(/[Tt ]/);
const UTC_MARKS = byteSet(/[Zz]/);

/**
 * Reads a JSON number or string: epoch seconds, milliseconds, microseconds or nanoseconds, or a date and a time
 * of day, which is local when it has no zone.
 */
export function readTime(bytes: Buffer, span: Span): Instant | undefined {
  const quote = bytes[span.start] === QUOTE ? 1 : 0;
  const start = span.start + quote;
  const end = span.end - quote;
  const time =
    isDigit(bytes[start + 4]) || bytes[start + 1] === DOT
      ? readEpoch(bytes, start, end)
      : readDate(bytes, start, end);
  return time !== undefined && time.seconds >= 0 && time.seconds < MAX_SECONDS ? time : undefined;
}

function readEpoch(bytes: Buffer, start: number, end: number): Instant | undefined {
  const wholeEnd = afterDigits(bytes, start, end);
  if ((bytes[wholeEnd] === DOT ? afterDigits(bytes, wholeEnd + 1, end) : wholeEnd) !== end) {
    const plain = String(Number(bytes.toString('latin1', start, end)));
    return /^[\d.]+$/.test(plain) ? readEpoch(Buffer.from(plain), 0, plain.length) : undefined;
  }
  const digits = wholeEnd - start;
  if (digits < MIN_EPOCH_DIGITS || digits > MAX_EPOCH_DIGITS) return undefined;
  // The unit is the one that leaves 9 to 11 digits of seconds.
  const secondDigits = MIN_EPOCH_DIGITS + (digits % 3);
  return { seconds: numberAt(bytes, start, secondDigits), nanos: nanosIn(bytes, start + secondDigits, end) };
}

function readDate(bytes: Buffer, start: number, end: number): Instant | undefined {
  const year = numberAt(bytes, start, 4);
  const month = numberAt(bytes, start + 5, 2);
  const day = numberAt(bytes, start + 8, 2);
  const hour = numberAt(bytes, start + 11, 2);
  const minute = numberAt(bytes, start + 14, 2);
  const second = numberAt(bytes, start + 17, 2);
  const isDate = year >= 1969 && month >= 1 && month <= 12 && day >= 1 && day <= 31;
  const isClock = hour <= 23 && minute <= 59 && second <= 60;
  const isSeparated = DATE_SEPARATORS[bytes[start + 4]] === 1 && CLOCK_SEPARATORS[bytes[start + 10]] === 1;
  if (end - start < DATE_AND_CLOCK || !isDate || !isClock || !isSeparated) return undefined;

  const clockEnd = start + DATE_AND_CLOCK;
  const hasFraction = clockEnd < end && (bytes[clockEnd] === DOT || bytes[clockEnd] === COMMA);
  const zone = hasFraction ? afterDigits(bytes, clockEnd + 1, end) : clockEnd;
  const ms =
    zone === end
      ? new Date(year, month - 1, day, hour, minute, second).getTime()
      : Date.UTC(year, month - 1, day, hour, minute - zoneMinutes(bytes, zone, end), second);
  return { seconds: ms / 1000, nanos: nanosIn(bytes, clockEnd + 1, zone) };
}

/** `Z`, `UTC`, `+01`, `+0100` or `+01:00`, perhaps after a space. Anything else gives NaN. */
function zoneMinutes(bytes: Buffer, from: number, end: number): number {
  const at = bytes[from] === SPACE ? from + 1 : from;
  if (bytes[at] !== PLUS && bytes[at] !== MINUS) {
    const isUtc = end - at === 1 ? UTC_MARKS[bytes[at]] === 1 : bytes.toString('latin1', at, end) === 'UTC';
    return isUtc ? 0 : Number.NaN;
  }
  const minutesAt = bytes[at + 3] === COLON ? at + 4 : at + 3;
  if (end !== at + 3 && end !== minutesAt + 2) return Number.NaN;
  const minutes = numberAt(bytes, at + 1, 2) * 60 + numberAt(bytes, minutesAt, end - minutesAt);
  return bytes[at] === PLUS ? minutes : -minutes;
}

function afterDigits(bytes: Buffer, at: number, end: number): number {
  while (at < end && isDigit(bytes[at])) at++;
  return at;
}

/** NaN unless all are digits. */
function numberAt(bytes: Buffer, start: number, digits: number): number {
  let value = 0;
  for (let at = start; at < start + digits; at++) {
    if (!isDigit(bytes[at])) return Number.NaN;
    value = value * 10 + (bytes[at] - ZERO);
  }
  return value;
}

/** The digits after the seconds, among which a decimal point may stand. */
function nanosIn(bytes: Buffer, start: number, end: number): number {
  let nanos = 0;
  for (let at = start, unit = 1e8; at < end && unit >= 1; at++) {
    if (bytes[at] === DOT) continue;
    nanos += (bytes[at] - ZERO) * unit;
    unit = (unit / 10) | 0;
  }
  return nanos;
}
