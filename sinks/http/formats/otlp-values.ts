// Rewrites a JSON value as OTLP's AnyValue, in one pass and without reading numbers, so that they keep their digits.
import { CLOSE_BRACE, CLOSE_BRACKET, COMMA, DOT, MINUS, OPEN_BRACE } from '../../../src/json/ascii.js';
import { type ByteWriter, Literal } from '../../../src/json/byte-writer.js';
import { skipContainer } from '../../../src/json/containers.js';
import { isDigit, skipBlanks, skipScalar, skipString, viewOf } from '../../../src/json/tokens.js';
import { typeAt } from '../../common/fields.js';
import { writeAsString } from './json.js';

/** Every integer of up to this many characters fits in 64 bits. */
const SAFE_INTEGER_LENGTH = 18;

const STRING = new Literal('{"stringValue":');
const BOOLEAN = new Literal('{"boolValue":');
const DOUBLE = new Literal('{"doubleValue":');
const INTEGER = new Literal('{"intValue":');
const EMPTY = new Literal('{}');
const ARRAY = new Literal('{"arrayValue":{"values":[');
const OBJECT = new Literal('{"kvlistValue":{"values":[');
const END_OF_VALUES = new Literal(']}}');
const KEY = new Literal('{"key":');
const VALUE = new Literal(',"value":');

export class ValueWriter {
  readonly #bytes: Buffer;
  readonly #view: DataView;
  readonly #out: ByteWriter;

  constructor(bytes: Buffer, out: ByteWriter) {
    this.#bytes = bytes;
    this.#view = viewOf(bytes);
    this.#out = out;
  }

  /** Writes the valid value that starts at `start`, and gives its end. What is more than `levels` deep goes as text. */
  write(start: number, levels: number): number {
    const bytes = this.#bytes;
    const type = typeAt(bytes, start);
    if (type === 'object' || type === 'array') {
      if (levels > 0) return this.#container(start, levels - 1);
      return this.#quoted(STRING, start, skipContainer(bytes, this.#view, start, false));
    }
    const end = skipScalar(bytes, this.#view, start);
    if (type === 'number') return this.#number(start, end);
    if (type !== 'null') return this.#copied(type === 'string' ? STRING : BOOLEAN, start, end);
    this.#out.literal(EMPTY);
    return end;
  }

  #number(start: number, end: number): number {
    const bytes = this.#bytes;
    let at = bytes[start] === MINUS ? start + 1 : start;
    while (isDigit(bytes[at])) at++;
    if (at < end) {
      if (bytes[at] === DOT)
        do at++;
        while (isDigit(bytes[at]));
      // Only an exponent, or hundreds of digits, can carry a number past the largest double.
      const finite =
        (at === end && end - start < 300) || Number.isFinite(Number(bytes.toString('latin1', start, end)));
      return finite ? this.#copied(DOUBLE, start, end) : this.#quoted(STRING, start, end);
    }
    const fits =
      end - start <= SAFE_INTEGER_LENGTH ||
      (end - start <= 20 && isInt64(bytes.toString('latin1', start, end)));
    return this.#quoted(fits ? INTEGER : STRING, start, end);
  }

  #container(start: number, levels: number): number {
    const bytes = this.#bytes;
    const out = this.#out;
    const isObject = bytes[start] === OPEN_BRACE;
    out.literal(isObject ? OBJECT : ARRAY);
    let at = skipBlanks(bytes, start + 1);
    while (bytes[at] !== CLOSE_BRACE && bytes[at] !== CLOSE_BRACKET) {
      if (bytes[at] === COMMA) {
        out.byte(COMMA);
        at = skipBlanks(bytes, at + 1);
      }
      if (isObject) {
        const nameEnd = skipString(bytes, this.#view, at);
        out.literal(KEY);
        out.copy(bytes, at, nameEnd);
        out.literal(VALUE);
        at = skipBlanks(bytes, skipBlanks(bytes, nameEnd) + 1);
      }
      at = skipBlanks(bytes, this.write(at, levels));
      if (isObject) out.byte(CLOSE_BRACE);
    }
    out.literal(END_OF_VALUES);
    return at + 1;
  }

  #copied(opening: Literal, start: number, end: number): number {
    this.#out.literal(opening);
    this.#out.copy(this.#bytes, start, end);
    this.#out.byte(CLOSE_BRACE);
    return end;
  }

  #quoted(opening: Literal, start: number, end: number): number {
    this.#out.literal(opening);
    writeAsString(this.#out, this.#bytes, start, end);
    this.#out.byte(CLOSE_BRACE);
    return end;
  }
}

const isInt64 = (digits: string): boolean => BigInt.asIntN(64, BigInt(digits)) === BigInt(digits);
