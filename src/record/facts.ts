// What a sink needs to know of a record, whichever logger wrote it, from one scan of its bytes.
import { ByteCache } from '../json/byte-cache.js';
import { type Field, FieldFinder } from '../json/field-finder.js';
import { isScalar, type Span, textOf, wholeNumberOf } from '../json/tokens.js';
import { LEVEL_FIELDS } from './key.js';
import { Levels } from './levels.js';
import { type Instant, TimeReader } from './time.js';

export type { Span } from '../json/tokens.js';

export const TIME_FIELDS = [
  'time',
  '@timestamp',
  'timestamp',
  'ts',
  '@t',
  'asctime',
  'datetime',
  'Timestamp',
];
const MESSAGE_FIELDS = ['msg', 'message', '@m', '@mt', 'event', 'Message'];
/** Google Cloud's `timestamp: { seconds, nanos }`. */
const SPLIT_TIME_FIELDS = ['timestamp.seconds', 'timestamp.nanos'];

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
  readonly #splitTime: Field[];
  readonly #message: Field[];
  readonly #level: Field[];
  readonly #wanted: Field[];
  /** Where `instant` found the time of the record last read. */
  #timeField: Field | undefined;

  constructor({ levels, times = new TimeReader(), fields = [] }: FactSettings = {}) {
    this.#times = times;
    const groups = [TIME_FIELDS, SPLIT_TIME_FIELDS, MESSAGE_FIELDS, LEVEL_FIELDS, fields];
    this.#finder = new FieldFinder(groups.flat());
    this.#levels = new Levels(levels);
    [this.#time, this.#splitTime, this.#message, this.#level, this.#wanted] = groups.map((names) =>
      names.map((name) => this.#finder.field(name)),
    );
  }

  read(bytes: Buffer, start = 0): this {
    this.end = this.#finder.scan(bytes, start);
    this.#timeField = undefined;
    return this;
  }

  /** The record's own time. */
  instant(): Instant | undefined {
    for (const field of this.#time) {
      const time = this.#instantIn(field);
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
    return undefined;
  }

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
    const [seconds, nanos] = this.#splitTime;
    const time =
      field.name === 'timestamp' && this.#hasScalar(seconds)
        ? this.#times.readValue(bytes, seconds)
        : undefined;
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
