// A record's own fields as JSON.parse would see them: in order, and of a repeated name the last value.
import { COMMA, OPEN_BRACE, OPEN_BRACKET, QUOTE } from '../../src/json/ascii.js';
import { opensContainer, skipContainer, skipName } from '../../src/json/containers.js';
import { ANY } from '../../src/json/paths.js';
import { Scanner } from '../../src/json/scanner.js';
import { type Span, skipBlanks, skipScalar, viewOf } from '../../src/json/tokens.js';

/** Each field costs memory, so no more of one object are listed. */
export const MAX_FIELDS = 20_000;
const MAX_KNOWN_NAMES = 4096;
const MAX_KNOWN_CHARACTERS = 1_000_000;

export interface Field<Label> extends Span {
  readonly name: string;
  /** What the caller worked out when it first met the name. */
  readonly label: Label;
  /** The number of the last read that met it. */
  metIn: number;
}

export class Fields<Label> {
  /** The first `count` are the fields of the object last read. */
  readonly list: Field<Label>[] = [];
  count = 0;
  /** How many fields of that object came after the first `MAX_FIELDS`, and are not listed. */
  unlisted = 0;
  readonly #scanner = new Scanner([{ steps: [ANY], slot: 0, whole: true }], {
    takeHits: () => this.#takeHits(),
  });
  readonly #known = new Map<string, Field<Label>>();
  #characters = 0;
  #reads = 0;

  constructor(private readonly labelOf: (name: string) => Label) {}

  read(bytes: Buffer, at: number): this {
    if (this.#known.size > MAX_KNOWN_NAMES || this.#characters > MAX_KNOWN_CHARACTERS) {
      this.#known.clear();
      this.list.length = 0;
      this.#characters = 0;
    }
    this.#reads++;
    this.count = 0;
    this.unlisted = 0;
    this.#scanner.scan(bytes, at);
    this.#takeHits();
    return this;
  }

  #takeHits(): void {
    const read = this.#reads;
    const { list } = this;
    const { hits, hitCount } = this.#scanner;
    let { count } = this;
    let index = 0;
    for (; index < hitCount && count < MAX_FIELDS; index++) {
      const { name, start, end } = hits[index];
      // Mostly the object before had the same field in this place.
      const field =
        count < list.length && list[count].name === name
          ? list[count]
          : (this.#known.get(name) ?? this.#meet(name));
      if (field.metIn !== read) list[count++] = field;
      field.metIn = read;
      field.start = start;
      field.end = end;
    }
    this.count = count;
    this.unlisted += hitCount - index;
  }

  #meet(name: string): Field<Label> {
    const field = { name, label: this.labelOf(name), metIn: 0, start: 0, end: 0 };
    this.#known.set(name, field);
    this.#characters += name.length;
    return field;
  }
}

/** Whether the valid object at `at` has more than `MAX_FIELDS` fields, repeats included. It needs no memory for them. */
export function isTooWide(bytes: Buffer, at: number): boolean {
  const view = viewOf(bytes);
  at = skipBlanks(bytes, skipBlanks(bytes, at) + 1);
  for (let count = 1; bytes[at] === QUOTE; count++) {
    if (count > MAX_FIELDS) return true;
    at = skipName(bytes, view, at, false);
    at = opensContainer(bytes[at]) ? skipContainer(bytes, view, at, false) : skipScalar(bytes, view, at);
    at = skipBlanks(bytes, at);
    if (bytes[at] === COMMA) at = skipBlanks(bytes, at + 1);
  }
  return false;
}

export type JsonType = 'string' | 'number' | 'boolean' | 'null' | 'object' | 'array';

const [LETTER_T, LETTER_F, LETTER_N] = Buffer.from('tfn');

export function typeAt(bytes: Buffer, at: number): JsonType {
  const byte = bytes[at];
  if (byte === QUOTE) return 'string';
  if (byte === OPEN_BRACE) return 'object';
  if (byte === OPEN_BRACKET) return 'array';
  if (byte === LETTER_T || byte === LETTER_F) return 'boolean';
  return byte === LETTER_N ? 'null' : 'number';
}
