// A strftime format, compiled to steps that take a written time apart without making a string.
import { COLON, COMMA, DOT, MINUS, PLUS, SPACE, TAB, ZERO } from '../json/ascii.js';
import { byteSet, INVALID, isDigit } from '../json/tokens.js';

/** The places in `TimeFormat.parts`. */
export const YEAR = 0;
export const MONTH = 1;
export const DAY_OF_MONTH = 2;
export const HOUR = 3;
export const MINUTE = 4;
export const SECOND = 5;
export const NANOS = 6;
/** In seconds east of UTC, or NO_OFFSET. */
export const OFFSET = 7;
/** Where a zone's name stands, if one follows the time. The two are equal if none does. */
export const NAME_START = 8;
export const NAME_END = 9;
/** 0 for AM and 12 for PM, or -1. */
export const HALF = 10;
/** Where the seconds stand. */
export const SECOND_AT = 11;
const UNUSED = 12;
export const NO_OFFSET = 1 << 20;

const BYTE = 0;
const NUMBER = 1;
const BLANKS = 2;
const NAME = 3;
const FRACTION = 4;
const ANY_FRACTION = 5;
const ZONE = 6;
const ANY_ZONE = 7;
const HALF_DAY = 8;
const CENTURY = 9;

interface Step {
  kind: number;
  part: number;
  minDigits: number;
  maxDigits: number;
  min: number;
  max: number;
  /** The byte that must follow, or 0. */
  next: number;
  names: readonly string[];
}

function step(
  kind: number,
  part = UNUSED,
  [minDigits, maxDigits, min, max] = [0, 0, 0, 0],
  names = '',
): Step {
  return { kind, part, minDigits, maxDigits, min, max, next: 0, names: names.split(' ') };
}

const MONTHS = 'january february march april may june july august september october november december';
const WEEKDAYS = 'monday tuesday wednesday thursday friday saturday sunday';

/** Each entry's letters mean the same. */
const DIRECTIVES: readonly [string, ...Step[]][] = [
  ['Y', step(NUMBER, YEAR, [4, 4, 1969, 2262])],
  ['y', step(NUMBER, YEAR, [2, 2, 0, 99]), step(CENTURY)],
  ['m', step(NUMBER, MONTH, [1, 2, 1, 12])],
  ['bBh', step(NAME, MONTH, undefined, MONTHS)],
  ['de', step(NUMBER, DAY_OF_MONTH, [1, 2, 1, 31])],
  ['j', step(NUMBER, DAY_OF_MONTH, [1, 3, 1, 366])],
  ['aA', step(NAME, UNUSED, undefined, WEEKDAYS)],
  ['Hk', step(NUMBER, HOUR, [1, 2, 0, 23])],
  ['Il', step(NUMBER, HOUR, [1, 2, 1, 12])],
  ['pP', step(HALF_DAY)],
  ['M', step(NUMBER, MINUTE, [2, 2, 0, 59])],
  ['S', step(NUMBER, SECOND, [2, 2, 0, 60])],
  ['fLN', step(FRACTION)],
  ['zZ', step(ZONE)],
  ['nt', step(BLANKS)],
];
const SHORTHANDS: Readonly<Record<string, string>> = {
  F: '%Y-%m-%d',
  D: '%m/%d/%y',
  T: '%H:%M:%S',
  R: '%H:%M',
  r: '%I:%M:%S %p',
  c: '%a %b %d %H:%M:%S %Y',
  '+': '%Y-%m-%dT%H:%M:%S%z',
};
/** With the flags and widths of glibc, Ruby and Rust's chrono, which change nothing for a reader. */
const TOKEN = /%[-_0^#:]*\.?\d*(.?)| +|./gsu;

const LETTERS = byteSet(/[a-z]/i);
const CAPITALS = byteSet(/[A-Z]/);
const ZONE_NAME_BYTES = byteSet(/[\w/-]/);
const [LETTER_A, LETTER_M, LETTER_P, LETTER_Z, SLASH] = Buffer.from('ampz/');
/** Java puts a narrow no-break space before AM and PM. */
const NARROW_SPACE = 0xe280af;

/** By the number of digits in a fraction. */
const NANOS_PER_UNIT = Int32Array.from({ length: 10 }, (_, digits) => 10 ** (9 - digits));

const tokensOf = (format: string): RegExpExecArray[] => [
  ...format.replace(/%(.)/g, (whole, letter) => SHORTHANDS[letter] ?? whole).matchAll(TOKEN),
];
const lettersOf = (format: string): string => tokensOf(format).reduce((all, [, one = '']) => all + one, '');

/** Why a strftime format cannot be used, if it cannot. */
export function formatProblem(format: string): string | undefined {
  const letters = lettersOf(format);
  if (letters === '') return 'expected s, ms, us, ns or a strftime format such as "%d/%m/%Y %H:%M:%S"';
  const known = DIRECTIVES.map(([names]) => names).join('');
  const unknown = tokensOf(format).find(
    ([, letter]) => letter === '' || !`${known}%`.includes(letter ?? '%'),
  );
  if (unknown) return `${unknown[0]} is not known; there are ${[...known].map((one) => `%${one}`).join(' ')}`;
  if (/[Il]/.test(letters) && !/[pP]/.test(letters)) return 'a 12-hour clock needs %p; %H is the 24-hour one';
  const hasDay = /j|[de].*[mbBh]|[mbBh].*[de]/.test(letters);
  if (!hasDay && (/[YymbBhde]/.test(letters) || !/[HkIl]/.test(letters)))
    return 'a date needs both its month (%m or %b) and its day (%d); %M is the minute';
  return undefined;
}

function compile(format: string): Step[] {
  const steps: Step[] = [];
  const tokens = tokensOf(format);
  for (const [text, letter] of tokens) {
    const directive = letter === undefined ? undefined : DIRECTIVES.find(([names]) => names.includes(letter));
    if (text.startsWith('%.')) steps.push(step(ANY_FRACTION));
    else if (directive) {
      if (/^%[-_]?[ekl]|^%_/.test(text) && steps.at(-1)?.kind !== BLANKS) steps.push(step(BLANKS));
      for (const each of directive.slice(1) as Step[]) steps.push({ ...each });
    } else if (text[0] === ' ') steps.push(step(BLANKS, UNUSED, [1, 0, 0, 0]));
    else {
      for (const byte of Buffer.from(letter ?? text)) {
        if (steps.at(-1)?.next !== 0) steps.push(step(BYTE));
        steps[steps.length - 1].next = byte;
      }
    }
  }
  // Numbers that touch can be told apart only by their full widths.
  const numbers = steps.filter(({ kind }) => kind !== CENTURY);
  for (const [index, each] of numbers.entries()) {
    const following = numbers[index + 1];
    if (each.kind !== NUMBER || following?.kind !== NUMBER || each.next !== 0) continue;
    if (steps[steps.indexOf(following) - 1].next !== 0) continue;
    each.minDigits = each.maxDigits;
    following.minDigits = following.maxDigits;
  }
  const second = steps.findIndex(({ part }) => part === SECOND);
  if (second !== -1 && !/[fLN]/.test(lettersOf(format))) {
    steps.splice(second + 1, 0, { ...step(ANY_FRACTION), next: steps[second].next });
    steps[second].next = 0;
  }
  return steps.some(({ kind }) => kind === ZONE) ? steps : [...steps, step(ANY_ZONE)];
}

export class TimeFormat {
  /** Of the last match. */
  readonly parts = new Int32Array(UNUSED + 1);
  readonly hasYear: boolean;
  readonly hasDay: boolean;
  readonly hasMonth: boolean;
  /** The step that reads the seconds, if no part of the date comes after it. Otherwise -1. */
  readonly secondStep: number;
  /** It ends in a plain `Z`, which people write for UTC. */
  readonly #isUtc: boolean;
  readonly #steps: readonly Step[];

  constructor(format: string) {
    this.#steps = compile(format);
    const has = (wanted: number): boolean => this.#steps.some(({ part }) => part === wanted);
    [this.hasYear, this.hasMonth, this.hasDay] = [has(YEAR), has(MONTH), has(DAY_OF_MONTH)];
    this.#isUtc = /(?<!%)(Z|UTC|GMT)\W*$/.test(format);
    const second = this.#steps.findIndex(({ part }) => part === SECOND);
    this.secondStep = this.#steps.slice(second).some(({ part }) => part < SECOND) ? -1 : second;
    this.parts[MONTH] = 1;
  }

  /** False if no time in this format starts with so many digits and then this byte. */
  mayOpenWith(digits: number, byte: number): boolean {
    let [least, most] = [0, 0];
    for (const { kind, minDigits, maxDigits, next } of this.#steps) {
      if (kind !== NUMBER && kind !== CENTURY) {
        if (most === 0) return digits === 0 && LETTERS[byte] === 1;
        return digits >= least && digits <= most && (kind !== BLANKS || byte === SPACE);
      }
      least += minDigits;
      most += maxDigits;
      if (next !== 0) return digits >= least && digits <= most && byte === next;
    }
    return true;
  }

  /** Reads the time that starts at `at` into `parts`. Gives the offset after it, or INVALID. */
  match(bytes: Buffer, at: number, end: number, firstStep = 0): number {
    const { parts } = this;
    const steps = this.#steps;
    parts[OFFSET] = this.#isUtc ? 0 : NO_OFFSET;
    parts[NAME_START] = parts[NAME_END] = 0;
    parts[HALF] = -1;
    for (let index = firstStep; index < steps.length; index++) {
      const step = steps[index];
      if (step.kind === NUMBER) {
        const start = at;
        const limit = Math.min(end, at + step.maxDigits);
        let value = 0;
        for (; at < limit && isDigit(bytes[at]); at++) value = (value * 10 + bytes[at] - ZERO) | 0;
        if (at - start < step.minDigits || value < step.min || value > step.max) return INVALID;
        parts[step.part] = value;
        if (step.part === SECOND) parts[SECOND_AT] = start;
      } else {
        at = this.#take(step, bytes, at, end);
        if (at === INVALID) return INVALID;
      }
      if (step.next !== 0 && (at >= end || bytes[at++] !== step.next)) return INVALID;
    }
    return at < end && isDigit(bytes[at]) && isDigit(bytes[at - 1]) ? INVALID : at;
  }

  #take(step: Step, bytes: Buffer, at: number, end: number): number {
    const { parts } = this;
    switch (step.kind) {
      case BLANKS: {
        const next = afterBlanks(bytes, at, end);
        return next - at < step.minDigits ? INVALID : next;
      }
      case ANY_FRACTION:
        parts[NANOS] = 0;
        return (bytes[at] === DOT || bytes[at] === COMMA) && at + 1 < end && isDigit(bytes[at + 1])
          ? this.#takeFraction(bytes, at + 1, end)
          : at;
      case FRACTION:
        return at < end && isDigit(bytes[at]) ? this.#takeFraction(bytes, at, end) : INVALID;
      case ANY_ZONE:
        if (bytes[at] === SPACE || bytes[at] > 0x7f)
          at = Math.max(
            at,
            this.#takeHalf(bytes, bytes[at] === SPACE ? at + 1 : afterBlanks(bytes, at, end), end),
          );
        return Math.max(at, this.#takeZone(bytes, bytes[at] === SPACE ? at + 1 : at, end));
      case ZONE:
        return this.#takeZone(bytes, at, end);
      case NAME:
        return this.#takeName(step, bytes, at, end);
      case HALF_DAY:
        return this.#takeHalf(bytes, at, end);
      case CENTURY:
        parts[YEAR] += parts[YEAR] < 69 ? 2000 : 1900;
        return at;
      default:
        return at;
    }
  }

  #takeHalf(bytes: Buffer, at: number, end: number): number {
    const letter = bytes[at] | SPACE;
    const isMark = (letter === LETTER_A || letter === LETTER_P) && (bytes[at + 1] | SPACE) === LETTER_M;
    if (!isMark || at + 2 > end || (at + 2 < end && ZONE_NAME_BYTES[bytes[at + 2]] === 1)) return INVALID;
    this.parts[HALF] = letter === LETTER_P ? 12 : 0;
    return at + 2;
  }

  #takeFraction(bytes: Buffer, start: number, end: number): number {
    let at = start;
    let digits = 0;
    for (; at < end && isDigit(bytes[at]); at++)
      if (at - start < 9) digits = (digits * 10 + bytes[at] - ZERO) | 0;
    this.parts[NANOS] = digits * NANOS_PER_UNIT[Math.min(at - start, 9)];
    return at;
  }

  /** A name in any letter case, cut to three letters or more. */
  #takeName({ names, part }: Step, bytes: Buffer, at: number, end: number): number {
    for (let index = 0; index < names.length; index++) {
      const name = names[index];
      let length = 0;
      while (
        at + length < end &&
        length < name.length &&
        (bytes[at + length] | SPACE) === name.charCodeAt(length)
      )
        length++;
      if (length < 3) continue;
      this.parts[part] = index + 1;
      return at + length;
    }
    return INVALID;
  }

  /** `Z`, `+01`, `+0100`, `+01:00`, `GMT+0100`, or what may be a name: `CET` or `Europe/Paris`. */
  #takeZone(bytes: Buffer, start: number, end: number): number {
    const { parts } = this;
    if (start >= end) return INVALID;
    if (bytes[start] === PLUS || bytes[start] === MINUS) return this.#takeOffset(bytes, start, end);
    let at = start;
    if ((bytes[at] | SPACE) === LETTER_Z && (at + 1 === end || LETTERS[bytes[at + 1]] === 0)) {
      parts[OFFSET] = 0;
      return at + 1;
    }
    if (CAPITALS[bytes[at]] !== 1) return INVALID;
    while (at < end && LETTERS[bytes[at]] === 1) at++;
    if (at < end && bytes[at] === SLASH) while (at < end && ZONE_NAME_BYTES[bytes[at]] === 1) at++;
    else if (at - start === 3 && (bytes[at] === PLUS || bytes[at] === MINUS)) {
      const offsetEnd = this.#takeOffset(bytes, at, end);
      if (offsetEnd !== INVALID) return offsetEnd;
    }
    parts[NAME_START] = start;
    parts[NAME_END] = at;
    return at;
  }

  #takeOffset(bytes: Buffer, start: number, end: number): number {
    const hours = start + 3 <= end ? numberAt(bytes, start + 1, 2) : Number.NaN;
    const hasColon = bytes[start + 3] === COLON;
    const minutesAt = start + (hasColon ? 4 : 3);
    const hasMinutes = minutesAt + 2 <= end && isDigit(bytes[minutesAt]);
    const minutes = hasMinutes ? numberAt(bytes, minutesAt, 2) : 0;
    const at = hasMinutes ? minutesAt + 2 : start + 3;
    // Without a colon it may be any number after a dash, such as a process id. No zone is off the quarter hours.
    const isOffset = hasColon
      ? hours <= 23 && minutes <= 59
      : hours <= 14 && minutes <= 45 && minutes % 15 === 0;
    if (!isOffset || (at < end && isDigit(bytes[at]))) return INVALID;
    this.parts[OFFSET] = (bytes[start] === PLUS ? 60 : -60) * (hours * 60 + minutes);
    return at;
  }
}

/** NaN unless all are digits. */
export function numberAt(bytes: Buffer, start: number, digits: number): number {
  let value = 0;
  for (let at = start; at < start + digits; at++) {
    if (!isDigit(bytes[at])) return Number.NaN;
    value = value * 10 + (bytes[at] - ZERO);
  }
  return value;
}

function afterBlanks(bytes: Buffer, at: number, end: number): number {
  while (at < end && (bytes[at] === SPACE || bytes[at] === TAB)) at++;
  return bytes[at] > 0x7f && at + 3 <= end && bytes.readUIntBE(at, 3) === NARROW_SPACE ? at + 3 : at;
}
