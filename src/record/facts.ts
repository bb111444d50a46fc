// What a sink needs to know of a record, whichever logger wrote it, from one scan of its bytes.
import { ByteCache } from '../json/byte-cache.js';
import { type Field, FieldFinder } from '../json/field-finder.js';
import { isScalar, type Span, textOf, wholeNumberOf } from '../json/tokens.js';
import { Dialects } from './dialects.js';
import {
  DIALECT_FIELDS,
  LEVEL_FIELDS,
  MESSAGE_FIELDS,
  SPLIT_TIMES,
  TIME_FIELDS,
  TIMES_BESIDE,
} from './fields.js';
import { Levels } from './levels.js';
import { type Instant, TimeReader } from './time.js';

export type { Span } from '../json/tokens.js';

export interface FactSettings {
  levels?: Readonly<Record<string, number>>;
  times?: TimeReader;
  /** Other fields to find, for `span`. */
  fields?: readonly string[];
}

/** Each method speaks of the record last read. A span lasts until the next is read. */
export class RecordFacts {
  /** The offset after the record, or INVALID if it is none. */
  end = 0;

  readonly #finder: FieldFinder;
  readonly #times: TimeReader;
  readonly #levels: Levels;
  readonly #levelNames = new ByteCache<string | null>();
  readonly #time: Field[];
  /** The fields of the seconds and nanoseconds in each time that is an object. */
  readonly #splitTimes = new Map<string, Field[]>();
  /** For each of `#time`, the field that must stand beside it. */
  readonly #besideTime: Field[];
  readonly #dialects: Dialects;
  readonly #message: Field[];
  readonly #level: Field[];
  readonly #wanted: Field[];
  /** Where `instant` found the time of the record last read. */
  #timeField: Field | undefined;

  constructor({ levels, times = new TimeReader(), fields = [] }: FactSettings = {}) {
    this.#times = times;
    const groups = [TIME_FIELDS, MESSAGE_FIELDS, LEVEL_FIELDS, fields];
    const fieldsNamed = (names: readonly string[]): Field[] => names.map((name) => this.#finder.field(name));
    this.#finder = new FieldFinder(
      [...groups, ...Object.values(SPLIT_TIMES), Object.values(TIMES_BESIDE), DIALECT_FIELDS].flat(),
    );
    this.#levels = new Levels(levels);
    this.#dialects = new Dialects(this.#finder);
    [this.#time, this.#message, this.#level, this.#wanted] = groups.map(fieldsNamed);
    this.#besideTime = fieldsNamed(TIME_FIELDS.map((name) => TIMES_BESIDE[name] ?? name));
    for (const [name, parts] of Object.entries(SPLIT_TIMES)) this.#splitTimes.set(name, fieldsNamed(parts));
  }

  read(bytes: Buffer, start = 0): this {
    this.end = this.#finder.scan(bytes, start);
    this.#timeField = undefined;
    return this;
  }

  /** The record's own time. */
  instant(): Instant | undefined {
    for (let index = 0; index < this.#time.length; index++) {
      const field = this.#time[index];
      const time = this.#finder.has(this.#besideTime[index]) ? this.#instantIn(field) : undefined;
      if (time === undefined) continue;
      this.#timeField = field;
      return time;
    }
    return undefined;
  }

  timeSpan(): Span | undefined {
    if (!this.#timeField) this.instant();
    return this.#timeField;
  }

  /** The first field that is named as a time, whatever it holds. */
  unreadTimeSpan(): Span | undefined {
    return this.#time.find((field) => this.#hasScalar(field));
  }

  level(): string | undefined {
    for (const field of this.#level) {
      const level = this.#levelIn(field);
      if (level !== null) return level;
    }
    return this.#dialects.level();
  }

  /** Not that of a dialect, whose value says more than the level does. */
  levelSpan(): Span | undefined {
    return this.#level.find((field) => this.#levelIn(field) !== null);
  }

  messageSpan(): Span | undefined {
    for (const field of this.#message) if (this.#hasScalar(field)) return field;
    return undefined;
  }

  /** Where the value of `fields[index]` stands. */
  span(index: number): Span | undefined {
    return this.#finder.has(this.#wanted[index]) ? this.#wanted[index] : undefined;
  }

  #instantIn(field: Field): Instant | undefined {
    if (!this.#finder.has(field)) return undefined;
    const { bytes } = this.#finder.scanner;
    if (isScalar(bytes, field)) return this.#times.readValue(bytes, field);
    const [seconds, nanos] = this.#splitTimes.get(field.name) ?? [];
    const time = seconds && this.#hasScalar(seconds) ? this.#times.readValue(bytes, seconds) : undefined;
    if (time !== undefined && this.#hasScalar(nanos)) time.nanos = (wholeNumberOf(bytes, nanos) ?? 0) % 1e9;
    return time;
  }

  #levelIn(field: Field): string | null {
    if (!this.#hasScalar(field)) return null;
    const { bytes, view } = this.#finder.scanner;
    let level = this.#levelNames.get(0, view, field.start, field.end);
    if (level === undefined) {
      level = this.#levels.name(textOf(bytes, field)) ?? null;
      this.#levelNames.add(0, view, field.start, field.end, level);
    }
    return level;
  }

  #hasScalar(field: Field): boolean {
    return this.#finder.has(field) && isScalar(this.#finder.scanner.bytes, field);
  }
}
