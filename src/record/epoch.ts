// Times that are written as a count since 1970.
import { DOT, ZERO } from '../json/ascii.js';
import { isDigit } from '../json/tokens.js';
import { numberAt } from './time-format.js';

/** Whole seconds since the epoch, and nanoseconds past them. */
export interface Instant {
  seconds: number;
  nanos: number;
}

/** For each format of epoch numbers, how many of the last digits are less than a second. */
export const EPOCH_UNITS: ReadonlyMap<string, number> = new Map(
  Object.entries({ s: 0, '%s': 0, '%s.%f': 0, '%s.%L': 0, ms: 3, us: 6, ns: 9 }),
);

/** A smaller number is a duration or a counter: as epoch seconds it would be before 1973. */
export const MIN_EPOCH_DIGITS = 9;
const MAX_EPOCH_DIGITS = 19;
/** Collectors keep nanoseconds in 63 bits, which last until 2262. */
export const MAX_SECONDS = 2 ** 63 / 1e9 - 1;

/** `unit` is one of EPOCH_UNITS. */
export function readEpoch(bytes: Buffer, start: number, end: number, unit?: number): Instant | undefined {
  const wholeEnd = afterDigits(bytes, start, end);
  if ((bytes[wholeEnd] === DOT ? afterDigits(bytes, wholeEnd + 1, end) : wholeEnd) !== end) {
    if (wholeEnd === start || bytes[wholeEnd] !== DOT) return undefined;
    const plain = String(Number(bytes.toString('latin1', start, end)));
    return /^[\d.]+$/.test(plain) ? readEpoch(Buffer.from(plain), 0, plain.length, unit) : undefined;
  }
  const digits = wholeEnd - start;
  if (digits > MAX_EPOCH_DIGITS || digits < (unit === undefined ? MIN_EPOCH_DIGITS : unit + 1))
    return undefined;
  // By default the unit is the one that leaves 9 to 11 digits of seconds.
  const secondDigits = unit === undefined ? MIN_EPOCH_DIGITS + (digits % 3) : digits - unit;
  const seconds = numberAt(bytes, start, secondDigits);
  return seconds < MAX_SECONDS ? { seconds, nanos: nanosIn(bytes, start + secondDigits, end) } : undefined;
}

export function afterDigits(bytes: Buffer, at: number, end: number): number {
  while (at < end && isDigit(bytes[at])) at++;
  return at;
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
