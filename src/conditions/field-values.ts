// The values of the wanted fields in one record of a batch, read from the spans that the reader noted.
import { BACKSLASH, DOT, QUOTE, ZERO } from '../json/ascii.js';
import { ByteCache } from '../json/byte-cache.js';
import { isDigit, isScalar, numberIn, type Span, textOf, viewOf } from '../json/tokens.js';
import { type Levels, STANDARD_LEVELS } from '../record/levels.js';
import type { Records } from '../record/records.js';

const POWERS_OF_TEN = Array.from({ length: 15 }, (_, exponent) => Number(`1e${exponent}`));

/**
 * A value such as `503` or `12.5`, read without a string. So few digits are exact, and so is their scale:
 * one division then rounds as Number does.
 */
export function shortDecimalOf(bytes: Buffer, { start, end }: Span): number | undefined {
  if (end - start > POWERS_OF_TEN.length) return undefined;
  let digits = 0;
  let decimals = 0;
  for (let at = start; at < end; at++) {
    if (isDigit(bytes[at])) digits = digits * 10 + (bytes[at] - ZERO);
    else if (bytes[at] === DOT) decimals = end - at - 1;
    else return undefined;
  }
  return digits / POWERS_OF_TEN[decimals];
}

/** Call `select` first: the span, and all the methods that read a value, are then about that field. */
export class FieldValues implements Span {
  start = 0;
  end = 0;
  bytes!: Buffer;
  view!: DataView;
  /** The record's place in the batch. */
  index = 0;
  records!: Records;
  /** How many tests have run out of time, since its user last cleared this. */
  undecided = 0;

  readonly #levelNames = new ByteCache<string>();

  /** `patienceMs` is how long a regular expression may take on one batch, if not as long as usual. */
  constructor(
    private readonly fieldCount: number,
    readonly patienceMs?: number,
  ) {}

  get levels(): Levels {
    return this.records.levels;
  }

  get key(): string {
    return this.records.keys[this.records.keyOf[this.index]];
  }

  load(records: Records): void {
    if (records.levels !== this.records?.levels) this.#levelNames.clear();
    this.records = records;
    this.bytes = records.bytes;
    this.view = viewOf(records.bytes);
  }

  /** Says whether the record has the field. */
  select(field: number): boolean {
    const at = (this.index * this.fieldCount + field) * 2;
    this.start = this.records.spans[at];
    this.end = this.records.spans[at + 1];
    return this.end !== 0;
  }

  get isString(): boolean {
    return this.bytes[this.start] === QUOTE;
  }

  get isScalar(): boolean {
    return isScalar(this.bytes, this);
  }

  /** Whether its bytes must be decoded before they are compared. */
  get hasEscapes(): boolean {
    return this.hasEscapesBefore(this.end);
  }

  hasEscapesBefore(offset: number): boolean {
    const { bytes } = this;
    const end = Math.min(offset, this.end);
    for (let at = this.start; at < end; at++) if (bytes[at] === BACKSLASH) return true;
    return false;
  }

  text(): string {
    return textOf(this.bytes, this);
  }

  /** A number, or a string that spells one. NaN for anything else. */
  number(): number {
    return shortDecimalOf(this.bytes, this) ?? numberIn(this.text());
  }

  /** The level's name: the record's own, or else the second word of its key. */
  level(): string {
    if (this.end === 0)
      return this.start > 0 ? STANDARD_LEVELS[this.start - 1] : (this.key.split('.', 2)[1] ?? '');
    let level = this.#levelNames.get(0, this.view, this.start, this.end);
    if (level === undefined) {
      level = this.levels.name(this.text()) ?? '';
      this.#levelNames.add(0, this.view, this.start, this.end, level);
    }
    return level;
  }
}
