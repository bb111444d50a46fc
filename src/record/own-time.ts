// A record's own time, whichever field its logger wrote it in.
import type { Field, FieldFinder } from '../json/field-finder.js';
import { isScalar, wholeNumberOf } from '../json/tokens.js';
import { SPLIT_TIMES, TIME_FIELDS, TIMES_BESIDE } from './fields.js';
import { type Instant, millisecondsOf, TimeReader } from './time.js';

/** The fields that the finder must be told to find. */
export const OWN_TIME_FIELDS = [
  TIME_FIELDS,
  ...Object.values(SPLIT_TIMES),
  Object.values(TIMES_BESIDE),
].flat();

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

  /** As `instant`, in epoch milliseconds, or NaN. */
  milliseconds(): number {
    const { finder } = this;
    const first = this.fields[0];
    // pino's time, which most records have, is read in one pass.
    if (finder.has(first) && first.end - first.start === 13) {
      const { bytes } = finder.scanner;
      let at = first.start;
      let value = 0;
      for (let digit = bytes[at] - 48; digit >= 0 && digit <= 9; digit = bytes[++at] - 48)
        value = value * 10 + digit;
      if (at === first.end && value < 9e12) return value;
    }
    const instant = this.instant();
    return instant ? millisecondsOf(instant) : Number.NaN;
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
