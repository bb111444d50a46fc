// What a sink needs to know of a record, whichever logger wrote it, from one scan of its bytes.
import { ByteCache } from '../json/byte-cache.js';
import { type Field, FieldFinder } from '../json/field-finder.js';
import { isScalar, type Span, textOf } from '../json/tokens.js';
import { Dialects } from './dialects.js';
import { DIALECT_FIELDS, LEVEL_FIELDS, MESSAGE_FIELDS } from './fields.js';
import { Levels } from './levels.js';
import { OWN_TIME_FIELDS, OwnTime } from './own-time.js';
import type { Instant, TimeReader } from './time.js';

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
  readonly #levels: Levels;
  readonly #levelNames = new ByteCache<string | null>();
  readonly #time: OwnTime;
  readonly #dialects: Dialects;
  readonly #message: Field[];
  readonly #level: Field[];
  readonly #wanted: Field[];

  constructor({ levels, times, fields = [] }: FactSettings = {}) {
    const groups = [MESSAGE_FIELDS, LEVEL_FIELDS, fields];
    const fieldsNamed = (names: readonly string[]): Field[] => names.map((name) => this.#finder.field(name));
    this.#finder = new FieldFinder([OWN_TIME_FIELDS, ...groups, DIALECT_FIELDS].flat());
    this.#levels = new Levels(levels);
    this.#dialects = new Dialects(this.#finder);
    this.#time = new OwnTime(this.#finder, times);
    [this.#message, this.#level, this.#wanted] = groups.map(fieldsNamed);
  }

  read(bytes: Buffer, start = 0): this {
    this.end = this.#finder.scan(bytes, start);
    this.#time.field = undefined;
    return this;
  }

  /** The record's own time. */
  instant(): Instant | undefined {
    return this.#time.instant();
  }

  /** The same in epoch milliseconds, or NaN. */
  milliseconds(): number {
    return this.#time.milliseconds();
  }

  timeSpan(): Span | undefined {
    if (!this.#time.field) this.instant();
    return this.#time.field;
  }

  /** The first field that is named as a time, whatever it holds. */
  unreadTimeSpan(): Span | undefined {
    return this.#time.fields.find((field) => this.#hasScalar(field));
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
