// The times that loggers write, read from their bytes without losing digits.
import { BACKSLASH, CLOSE_BRACKET, COLON, DOT, OPEN_BRACKET, QUOTE, SPACE } from '../json/ascii.js';
import { ByteCache } from '../json/byte-cache.js';
import { INVALID, isDigit, type Span, textOf, viewOf } from '../json/tokens.js';
import { afterDigits, EPOCH_UNITS, type Instant, MAX_SECONDS, MIN_EPOCH_DIGITS, readEpoch } from './epoch.js';
import {
  DAY_OF_MONTH,
  HALF,
  HOUR,
  MINUTE,
  MONTH,
  NAME_END,
  NAME_START,
  NANOS,
  NO_OFFSET,
  OFFSET,
  SECOND,
  SECOND_AT,
  TimeFormat,
  YEAR,
} from './time-format.js';
import { AMBIGUOUS_FORMS, CLEAR_FORMS, TYPED_FORMS } from './time-forms.js';
import { DAY, offsetsNamed, Zone, zoneNamed } from './zone.js';

export type { Instant } from './epoch.js';

/** A source's `time` option. */
export interface TimeOption {
  field?: string;
  format?: string;
  zone?: string;
}

/** How far a writer's clock may be ahead before a date with no year is taken for last year's. */
const MAX_DAYS_AHEAD = 7;
/** How far lines may be out of order, or a clock off, without that meaning another hour or day. */
const SLACK = 300;
/** The start of 2010. */
const MIN_TEXT_SECONDS = 1_262_304_000;
/** A message is built for only one in so many times that are in doubt. */
const DOUBTS_PER_ADVICE = 256;
const MAX_MINUTE_BYTES = 40;
const MAX_OPENING_DIGITS = 9;
const DAYS_BEFORE_MONTH = [0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334, 365];
const NO_NAME: readonly number[] = [];

export const millisecondsOf = ({ seconds, nanos }: Instant): number =>
  seconds * 1000 + Math.floor(nanos / 1e6);

/** Negative if `a` is the earlier. */
export const compareTimes = (a: Instant, b: Instant): number => a.seconds - b.seconds || a.nanos - b.nanos;

interface Forms {
  clear: readonly TimeFormat[];
  ambiguous: readonly TimeFormat[];
}

let allForms: Forms | undefined;
/** By the number of digits that a time opens with, and the byte after them. */
const formsByOpening: (Forms | undefined)[] = new Array((MAX_OPENING_DIGITS + 1) * 256);

function formsAt(bytes: Buffer, start: number, end: number): Forms {
  const digits = afterDigits(bytes, start, Math.min(end, start + MAX_OPENING_DIGITS)) - start;
  const byte = bytes[start + digits] | 0;
  return formsByOpening[digits * 256 + byte] ?? formsOpeningWith(digits, byte);
}

function formsOpeningWith(digits: number, byte: number): Forms {
  allForms ??= {
    clear: CLEAR_FORMS.map((form) => new TimeFormat(form)),
    ambiguous: AMBIGUOUS_FORMS.map((form) => new TimeFormat(form)),
  };
  const fits = (form: TimeFormat): boolean => form.mayOpenWith(digits, byte);
  const forms = { clear: allForms.clear.filter(fits), ambiguous: allForms.ambiguous.filter(fits) };
  formsByOpening[digits * 256 + byte] = forms;
  return forms;
}

/** Reads times in the option's format, or else in any of the usual forms. Give it one stream's times, in order. */
export class TimeReader {
  /** The offset after the time that `readAt` last found. */
  end = 0;
  /** The last time that was read rests on the option: it has the option's format, or shows no zone. */
  usedOption = false;
  /** How many times were left unread because they could mean two things. */
  doubts = 0;

  readonly #format: TimeFormat | undefined;
  readonly #unit: number | undefined;
  readonly #zone: Zone;
  /** What each word after a time stands for. */
  readonly #names = new ByteCache<Zone | readonly number[]>();
  #bytes: Buffer | undefined;
  #view!: DataView;
  /** The last time that showed no zone. */
  #previous = Number.NEGATIVE_INFINITY;
  /** Of the last time in a usual form: all before its seconds, which the next one nearly always repeats. */
  readonly #minute = {
    text: new Uint8Array(MAX_MINUTE_BYTES),
    length: 0,
    form: undefined as TimeFormat | undefined,
    day: 0,
    hour: 0,
    minute: 0,
  };

  /** `advise` is told of each time that could mean two things. */
  constructor(
    { format, zone }: TimeOption = {},
    private readonly advise?: (topic: string, message: string) => void,
  ) {
    this.#unit = EPOCH_UNITS.get(format ?? '');
    this.#format = format === undefined || this.#unit !== undefined ? undefined : new TimeFormat(format);
    this.#zone = new Zone(zone);
  }

  get hasFormat(): boolean {
    return this.#format !== undefined;
  }

  /** Reads a JSON number or string. */
  readValue(bytes: Buffer, span: Span): Instant | undefined {
    if (bytes[span.start] !== QUOTE) return this.read(bytes, span.start, span.end);
    const time = this.read(bytes, span.start + 1, span.end - 1);
    if (time !== undefined || !bytes.subarray(span.start, span.end).includes(BACKSLASH)) return time;
    // PHP escapes slashes, and .NET the plus of an offset.
    const text = Buffer.from(textOf(bytes, span));
    return this.read(text, 0, text.length);
  }

  /** Reads text that is a time and nothing else: a date, or epoch seconds, milliseconds, microseconds or nanoseconds. */
  read(bytes: Buffer, start: number, end: number): Instant | undefined {
    const given = this.#format && this.#readAs(this.#format, bytes, start, end);
    if (given !== undefined && this.end === end) {
      this.usedOption = true;
      return given;
    }
    const isNumber = isDigit(bytes[start + 4]) || bytes[start + 1] === DOT || this.#unit !== undefined;
    const epoch = isNumber ? readEpoch(bytes, start, end, this.#unit) : undefined;
    if (epoch !== undefined) {
      this.usedOption = this.#unit !== undefined;
      return epoch;
    }
    const time = this.#readUsual(bytes, start, end);
    if (this.end === end) return time;
    // Go, JavaScript and Java name the zone again after its offset.
    const next = bytes[this.end];
    return !this.usedOption && (next === SPACE || next === OPEN_BRACKET) ? time : undefined;
  }

  /** Reads the time that starts at `start` in a line of text, whatever follows it. */
  readAt(bytes: Buffer, start: number, limit: number, opensLine = false): Instant | undefined {
    const given = this.#format && this.#readAs(this.#format, bytes, start, limit);
    return (
      given ?? this.#readUsual(bytes, start, limit) ?? this.#readNumberAt(bytes, start, limit, opensLine)
    );
  }

  /** Most numbers are ids. Squid and auditd write seconds with a fraction, and Nagios and Mosquitto open with them. */
  #readNumberAt(bytes: Buffer, start: number, limit: number, opensLine: boolean): Instant | undefined {
    const wholeEnd = afterDigits(bytes, start, limit);
    if (wholeEnd - start < MIN_EPOCH_DIGITS) return undefined;
    const next = bytes[wholeEnd];
    this.end = next === DOT ? afterDigits(bytes, wholeEnd + 1, limit) : wholeEnd;
    const time = readEpoch(bytes, start, this.end, this.#unit);
    if (time === undefined || (this.#unit !== undefined && opensLine)) return time;
    const isMarked = this.end - wholeEnd > 3 || (opensLine && (next === COLON || next === CLOSE_BRACKET));
    return isMarked && time.seconds > MIN_TEXT_SECONDS && time.seconds < Date.now() / 1000 + DAY
      ? time
      : undefined;
  }

  /** Reads what a person typed, who may leave out the seconds or the whole time of day. */
  readTyped(text: string): Instant | undefined {
    const bytes = Buffer.from(text);
    let time = this.read(bytes, 0, bytes.length);
    for (const form of TYPED_FORMS) {
      if (time !== undefined) break;
      time = this.#readAs(new TimeFormat(form), bytes, 0, bytes.length);
      if (this.end !== bytes.length) time = undefined;
    }
    return time;
  }

  #readUsual(bytes: Buffer, start: number, limit: number): Instant | undefined {
    const inSameMinute = this.#readInSameMinute(bytes, start, limit);
    if (inSameMinute !== undefined) return inSameMinute;
    const { clear, ambiguous } = formsAt(bytes, start, limit);
    for (let index = 0; index < clear.length; index++) {
      const time = this.#readAs(clear[index], bytes, start, limit);
      if (time === undefined) continue;
      this.#rememberMinute(clear[index], bytes, start);
      return time;
    }
    return ambiguous.length === 0 ? undefined : this.#readAmbiguous(ambiguous, bytes, start, limit);
  }

  #readInSameMinute(bytes: Buffer, start: number, limit: number): Instant | undefined {
    const { text, length, form, day, hour, minute } = this.#minute;
    if (form === undefined || start + length > limit) return undefined;
    for (let at = 0; at < length; at++) if (bytes[start + at] !== text[at]) return undefined;
    const end = form.match(bytes, start + length, limit, form.secondStep);
    if (end === INVALID) return undefined;
    form.parts[HOUR] = hour;
    form.parts[MINUTE] = minute;
    this.end = end;
    return this.#instantOf(form, day, bytes, start);
  }

  #rememberMinute(form: TimeFormat, bytes: Buffer, start: number): void {
    const { parts } = form;
    const last = this.#minute;
    const length = parts[SECOND_AT] - start;
    if (form.secondStep === -1 || length > MAX_MINUTE_BYTES) return;
    for (let at = 0; at < length; at++) last.text[at] = bytes[start + at];
    last.length = length;
    last.form = form;
    last.day = dayOf(form);
    last.hour = parts[HOUR];
    last.minute = parts[MINUTE];
  }

  #readAmbiguous(
    forms: readonly TimeFormat[],
    bytes: Buffer,
    start: number,
    limit: number,
  ): Instant | undefined {
    let found: Instant | undefined;
    for (const form of forms) {
      const time = this.#readAs(form, bytes, start, limit);
      if (time === undefined) continue;
      if (found !== undefined && found.seconds !== time.seconds) {
        const advice = 'set the source\'s "time.format", such as "%d/%m/%Y %H:%M:%S"';
        return this.#doubt(bytes, start, `does not show which number is the day; ${advice}`);
      }
      found = time;
    }
    return found;
  }

  #readAs(format: TimeFormat, bytes: Buffer, start: number, limit: number): Instant | undefined {
    const end = format.match(bytes, start, limit);
    if (end === INVALID) return undefined;
    this.end = end;
    const day = dayOf(format);
    return Number.isNaN(day) ? undefined : this.#instantOf(format, day, bytes, start);
  }

  #instantOf(format: TimeFormat, day: number, bytes: Buffer, start: number): Instant | undefined {
    const { parts } = format;
    const hour = parts[HALF] === -1 || parts[HOUR] > 12 ? parts[HOUR] : (parts[HOUR] % 12) + parts[HALF];
    const reading = day * DAY + hour * 3600 + parts[MINUTE] * 60 + parts[SECOND];
    this.usedOption = parts[OFFSET] === NO_OFFSET;
    let seconds = this.usedOption ? this.#place(reading, parts, bytes) : reading - parts[OFFSET];
    if (Number.isNaN(seconds))
      return this.#doubt(
        bytes,
        start,
        'names a zone that several countries use; set the source\'s "time.zone"',
      );
    if (!format.hasDay) seconds -= DAY * Math.ceil((seconds - SLACK - Date.now() / 1000) / DAY);
    return seconds >= 0 && seconds < MAX_SECONDS ? { seconds, nanos: parts[NANOS] } : undefined;
  }

  /** The moment of a reading that has no offset. NaN if its zone's name could mean several. */
  #place(reading: number, parts: Int32Array, bytes: Buffer): number {
    const start = parts[NAME_START];
    const named = start === parts[NAME_END] ? NO_NAME : this.#named(bytes, start, parts[NAME_END]);
    if (named instanceof Zone) return this.#inZone(reading, named);
    if (named.length === 1) return reading - named[0];
    const time = this.#inZone(reading, this.#zone);
    if (named.length > 1) return named.includes(reading - time) ? time : Number.NaN;
    // The word after it was no zone.
    if (this.end === parts[NAME_END]) this.end = bytes[start - 1] === SPACE ? start - 1 : start;
    return time;
  }

  /** In the hour that repeats, the second pass is meant once the first would go backwards, or if it is now. */
  #inZone(reading: number, zone: Zone): number {
    const first = zone.first(reading);
    const last = zone.last(reading);
    const previous = this.#previous;
    const isRepeat =
      last > first &&
      ((first < previous - SLACK && last > previous - SLACK) || Math.abs(last - Date.now() / 1000) < SLACK);
    this.#previous = isRepeat ? last : first;
    return this.#previous;
  }

  #named(bytes: Buffer, start: number, end: number): Zone | readonly number[] {
    if (bytes !== this.#bytes) [this.#bytes, this.#view] = [bytes, viewOf(bytes)];
    let named = this.#names.get(0, this.#view, start, end);
    if (named === undefined) {
      const name = bytes.toString('latin1', start, end);
      const isPlace = /^(Africa|America|Antarctica|Asia|Atlantic|Australia|Etc|Europe|Indian|Pacific|US)\//;
      named = (isPlace.test(name) && zoneNamed(name)) || offsetsNamed(name);
      if (this.#names.full) this.#names.clear();
      this.#names.add(0, this.#view, start, end, named);
    }
    return named;
  }

  #doubt(bytes: Buffer, start: number, problem: string): undefined {
    if (this.doubts++ % DOUBTS_PER_ADVICE !== 0) return undefined;
    this.advise?.(
      'time',
      `the time "${bytes.toString('utf8', start, this.end)}" is not used, as it ${problem}`,
    );
    return undefined;
  }
}

let plainReader: TimeReader | undefined;

/** Reads a JSON number or string that holds a time in one of the usual forms. With no zone, it is local. */
export function readTime(bytes: Buffer, span: Span): Instant | undefined {
  plainReader ??= new TimeReader();
  return plainReader.readValue(bytes, span);
}

/** Days since the epoch of the date last matched. NaN if there is no such date. */
const dayOf = (format: TimeFormat): number =>
  format.hasYear ? dayIn(format, format.parts[YEAR]) : latestDay(format);

function dayIn({ parts, hasMonth }: TimeFormat, year: number): number {
  const month = parts[MONTH];
  const leapDay = year % 4 === 0 && (year % 100 !== 0 || year % 400 === 0) ? 1 : 0;
  const dayOfYear = DAYS_BEFORE_MONTH[month - 1] + (month > 2 ? leapDay : 0) + parts[DAY_OF_MONTH];
  const lastMonth = hasMonth ? month : 12;
  if (dayOfYear > DAYS_BEFORE_MONTH[lastMonth] + (lastMonth >= 2 ? leapDay : 0)) return Number.NaN;
  const past = year - 1;
  return past * 365 + (past >> 2) - ((past / 100) | 0) + ((past / 400) | 0) + dayOfYear - 719_163;
}

/** The latest day that a date with no year can be. With no date at all, today. */
function latestDay(format: TimeFormat): number {
  const today = Math.floor(Date.now() / 1000 / DAY);
  if (!format.hasDay) return today;
  const nextYear = 1971 + Math.floor(today / 365.25);
  // A leap day can be four years back.
  for (let year = nextYear; year >= nextYear - 5; year--) {
    const day = dayIn(format, year);
    if (day <= today + MAX_DAYS_AHEAD) return day;
  }
  return Number.NaN;
}
