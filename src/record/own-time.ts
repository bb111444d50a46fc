// A record's own time, whichever field its logger wrote it in.
import { ZERO } from '../json/ascii.js';
import type { Field, FieldFinder } from '../json/field-finder.js';
import { isScalar, wholeNumberOf } from '../json/tokens.js';
import { COMMON_TIME_FIELDS, SPLIT_TIMES, TIME_FIELDS, TIMES_BESIDE } from './fields.js';
import { type Instant, millisecondsOf, TimeReader } from './time.js';

/** The fields that the finder must be told to find. */
export const OWN_TIME_FIELDS = [
  TIME_FIELDS,
  ...Object.values(SPLIT_TIMES),
  Object.values(TIMES_BESIDE),
].flat();

const EPOCH_LENGTH = '1767225600000'.length;
const ISO_LENGTH = '"2026-01-01T00:00:00.000Z"'.length;

/** The number that the four bytes of a little-endian word spell, or NaN. */
function fourDigits(word: number): number {
  const digits = (word - 0x30303030) | 0;
  if (((digits | (digits + 0x76767676)) & 0x80808080) !== 0) return Number.NaN;
  const pairs = (Math.imul(digits, 10) + (digits >> 8)) & 0x00ff00ff;
  return (pairs & 0xff) * 100 + (pairs >> 16);
}

/** Thirteen digits that start with 1, as `Date.now()` gives, or NaN. */
function epochAt(view: DataView, at: number): number {
  if (view.getUint8(at) !== ZERO + 1) return Number.NaN;
  const high = fourDigits(view.getInt32(at + 1, true)) * 1e8 + fourDigits(view.getInt32(at + 5, true)) * 1e4;
  return 1e12 + high + fourDigits(view.getInt32(at + 9, true));
}

/** The milliseconds past the minute of a string as `toISOString` gives, or NaN if that is not the minute of `text`. */
function inMinute(view: DataView, at: number, text: Int32Array): number {
  for (let word = 0; word < 4; word++)
    if (view.getInt32(at + 1 + 4 * word, true) !== text[word]) return Number.NaN;
  // These hold ":SS." and "mmmZ". Zeros take the places of the marks.
  const seconds = view.getInt32(at + 17, true);
  const fraction = view.getInt32(at + 21, true);
  if ((seconds & 0xff0000ff) !== 0x2e00003a || fraction >> 24 !== 0x5a) return Number.NaN;
  const time = fourDigits((seconds & 0x00ffff00) | 0x30000030) * 100 + fourDigits((fraction << 8) | 0x30);
  return time < 60_000 ? time : Number.NaN;
}

/** Each method speaks of the record that the finder scanned last. */
export class OwnTime {
  readonly fields: Field[];
  /** Where `instant` last found a time. */
  field: Field | undefined;
  /** For each of `fields`, the field that must stand beside it. */
  readonly #beside: Field[];
  /** The fields of the seconds and nanoseconds in each time that is an object. */
  readonly #splitTimes = new Map<string, Field[]>();
  readonly #group: number;
  /** The start of the last ISO time's minute, and the 16 bytes that name it. */
  #minute = Number.NaN;
  readonly #minuteText = new Int32Array(4);

  constructor(
    private readonly finder: FieldFinder,
    private readonly times = new TimeReader(),
  ) {
    const fieldsNamed = (names: readonly string[]): Field[] => names.map((name) => finder.field(name));
    this.fields = fieldsNamed(TIME_FIELDS);
    this.#beside = fieldsNamed(TIME_FIELDS.map((name) => TIMES_BESIDE[name] ?? name));
    for (const [name, parts] of Object.entries(SPLIT_TIMES)) this.#splitTimes.set(name, fieldsNamed(parts));
    this.#group = finder.group(TIME_FIELDS);
  }

  instant(): Instant | undefined {
    if (!this.finder.mayHaveAny(this.#group)) return undefined;
    for (let index = 0; index < this.fields.length; index++) {
      const field = this.fields[index];
      const time = this.finder.has(this.#beside[index]) ? this.#instantIn(field) : undefined;
      if (time === undefined) continue;
      this.field = field;
      return time;
    }
    return undefined;
  }

  /** As `instant`, in epoch milliseconds, or NaN. It is asked of every record, so the two usual forms are read here. */
  milliseconds(): number {
    const { finder, fields } = this;
    if (!finder.mayHaveAny(this.#group)) return Number.NaN;
    let index = 0;
    while (index < COMMON_TIME_FIELDS.length - 1 && !finder.has(fields[index])) index++;
    const field = fields[index];
    const length = finder.has(field) ? field.end - field.start : 0;
    const { view } = finder.scanner;
    const isIso = length === ISO_LENGTH;
    const quick = isIso
      ? this.#minute + inMinute(view, field.start, this.#minuteText)
      : length === EPOCH_LENGTH
        ? epochAt(view, field.start)
        : Number.NaN;
    if (!Number.isNaN(quick)) return quick;
    const instant = this.instant();
    const time = instant ? millisecondsOf(instant) : Number.NaN;
    if (isIso && instant && this.field === field) {
      for (let word = 0; word < 4; word++)
        this.#minuteText[word] = view.getInt32(field.start + 1 + 4 * word, true);
      this.#minute = time - inMinute(view, field.start, this.#minuteText);
    }
    return time;
  }

  #instantIn(field: Field): Instant | undefined {
    if (!this.finder.has(field)) return undefined;
    const { bytes } = this.finder.scanner;
    if (isScalar(bytes, field)) return this.times.readValue(bytes, field);
    const [seconds, nanos] = this.#splitTimes.get(field.name) ?? [];
    const time = seconds && this.#hasScalar(seconds) ? this.times.readValue(bytes, seconds) : undefined;
    if (time !== undefined && this.#hasScalar(nanos)) time.nanos = (wholeNumberOf(bytes, nanos) ?? 0) % 1e9;
    return time;
  }

  #hasScalar(field: Field): boolean {
    return this.finder.has(field) && isScalar(this.finder.scanner.bytes, field);
  }
}
