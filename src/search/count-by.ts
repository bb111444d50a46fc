// `--count-by`: groups matches by the values of some fields.
import { createHash } from 'node:crypto';
import type { Config } from '../config/schema.js';
import { BACKSLASH, DOT, MINUS, NEWLINE, QUOTE, ZERO } from '../json/ascii.js';
import { ByteWriter, Literal } from '../json/byte-writer.js';
import { isDigit, type Span, textOf } from '../json/tokens.js';
import { keyWordNames } from '../record/key.js';
import { KiB } from '../support/units.js';
import type { Matches } from './matches.js';
import { RecordReader } from './record-reader.js';
import { Tally } from './tally.js';

/** A longer value is known by its start and a hash. */
const MAX_VALUE_BYTES = 4 * KiB;
const SHOWN_BYTES = 200;
const MAX_LITERALS = 10_000;
const NULL = new Literal('null');

/** Whether it is a number with an exponent or a trailing zero, as 500 is in `5e2` and `500.0`. */
function isRespelled(bytes: Buffer, { start, end }: Span): boolean {
  if (!isDigit(bytes[start]) && bytes[start] !== MINUS) return false;
  for (let at = start + 1; at < end; at++)
    if (bytes[at] === DOT ? bytes[end - 1] === ZERO : !isDigit(bytes[at])) return true;
  return false;
}

/** Writes one value of the record last read, as JSON. */
type Column = (bytes: Buffer, key: string) => void;

/** A group's value in the tally is the JSON of each field, with a newline after it. One that is missing is `null`. */
export class CountBy {
  readonly tally = new Tally();
  readonly #reader: RecordReader;
  readonly #columns: Column[];
  readonly #value = new ByteWriter();
  readonly #literals = new Map<string, Literal>();
  readonly #readsRecords: boolean;
  readonly #readsLevels: boolean;

  /** `key` is the record's key, and `.key` a field of that name. */
  constructor(names: readonly string[], config: Config) {
    const fields = names.map((name) => name.replace(/^\./, ''));
    const words = keyWordNames(config.key);
    const reader = new RecordReader(config, fields);
    this.#reader = reader;
    this.#readsRecords = names.some((name) => name !== 'key' && name !== 'level');
    this.#readsLevels = names.includes('level');
    this.#columns = names.map((name, index): Column => {
      if (name === 'key') return (_, key) => this.#writeText(key);
      if (name === 'level') return (_, key) => this.#writeText(reader.level(key));
      const word = words.indexOf(name);
      return (bytes, key) => {
        const span = reader.facts.span(index);
        if (span) this.#writeValue(bytes, span);
        else this.#writeText(word === -1 ? undefined : key.split('.').at(word));
      };
    });
  }

  add(matches: Matches): void {
    const { bytes, count } = matches;
    const value = this.#value;
    for (let index = 0; index < count; index++) {
      const key = matches.key(index);
      if (this.#readsRecords || (this.#readsLevels && this.#reader.levelOfAll(key) === undefined))
        this.#reader.facts.read(bytes, matches.offset(index));
      value.length = 0;
      for (const column of this.#columns) {
        column(bytes, key);
        value.byte(NEWLINE);
      }
      this.tally.add(value.bytes, value.length);
    }
  }

  #writeText(text: string | undefined): void {
    let literal = text === undefined ? NULL : this.#literals.get(text);
    if (!literal) {
      if (this.#literals.size === MAX_LITERALS) this.#literals.clear();
      literal = new Literal(JSON.stringify(text?.slice(0, MAX_VALUE_BYTES)));
      this.#literals.set(text as string, literal);
    }
    this.#value.literal(literal);
  }

  #writeValue(bytes: Buffer, span: Span): void {
    const { start, end } = span;
    if (end - start > MAX_VALUE_BYTES) {
      const text = textOf(bytes, span);
      const hash = createHash('sha256').update(text).digest('hex').slice(0, 16);
      this.#value.text(JSON.stringify(`${text.slice(0, SHOWN_BYTES)}… (sha256 ${hash})`));
      return;
    }
    if (isRespelled(bytes, span)) {
      const number = Number(textOf(bytes, span));
      this.#value.text(Number.isFinite(number) ? `${number}` : textOf(bytes, span));
      return;
    }
    let at = bytes[start] === QUOTE ? start : end;
    while (at < end && bytes[at] !== BACKSLASH) at++;
    // Loggers escape the same string in different ways.
    if (at < end) this.#value.text(JSON.stringify(textOf(bytes, span)));
    else this.#value.copy(bytes, start, end);
  }
}
