// Makes a record of each message that a pattern matches. A group's text is only ever written as a value.
import { CLOSE_BRACE, MINUS, OPEN_BRACE } from '../../../json/ascii.js';
import { type ByteWriter, Literal } from '../../../json/byte-writer.js';
import type { Format, FormatContext } from '../format.js';
import { UNMATCHED } from './expression.js';
import { EXPRESSION, IS_WHOLE, Matcher, SPANS, TEXT_END } from './matcher.js';
import type { Rules } from './rules.js';
import { type ValueWriter, valueWriter, writeString } from './values.js';

const TOO_SLOW =
  'the pattern takes too long on some lines, which are kept as text; begin it with ^, and avoid .* and nested repeats';
const MSG = new Literal(',"msg":');
const STACK = new Literal(',"stack":');

interface Field {
  /** Where its start stands in a matcher's row. */
  column: number;
  /** Its name, with a comma before and a colon after. */
  head: Literal;
  write: ValueWriter;
  dashIsEmpty: boolean;
}

/** How the records of one expression are written. */
interface Layout {
  fields: Field[];
  hasMessage: boolean;
}

export class PatternFormat implements Format {
  readonly #matcher: Matcher;
  readonly #layouts: Layout[];
  #bytes: Buffer = Buffer.alloc(0);
  #bounds: readonly number[] = [];

  constructor(
    { rules, isPreset }: Rules,
    private readonly context: FormatContext,
  ) {
    this.#matcher = new Matcher({ rules, isPreset });
    this.#layouts = this.#matcher.expressions.map(({ names }, index) => ({
      hasMessage: names.includes('msg'),
      fields: names.map((name, slot) => ({
        column: SPANS + 2 * slot,
        head: new Literal(`,${JSON.stringify(name)}:`),
        write: valueWriter(name, rules[index]),
        dashIsEmpty:
          name !== 'msg' && (rules[index].dashIsEmpty === true || rules[index].types?.[name] === 'number'),
      })),
    }));
  }

  begin(bytes: Buffer, bounds: readonly number[]): void {
    this.#bytes = bytes;
    this.#bounds = bounds;
    if (this.#matcher.match(bytes, bounds) > 0) this.context.advise('slow pattern', TOO_SLOW);
  }

  write(output: ByteWriter, index: number): boolean {
    const { rows, width } = this.#matcher;
    const row = index * width;
    if (rows[row + EXPRESSION] === UNMATCHED) return false;
    const { fields, hasMessage } = this.#layouts[rows[row + EXPRESSION]];
    const bytes = this.#bytes;
    const opening = output.length;
    for (let at = 0; at < fields.length; at++) {
      const field = fields[at];
      const start = rows[row + field.column];
      const end = rows[row + field.column + 1];
      if (start === UNMATCHED || start === end) continue;
      if (end === start + 1 && bytes[start] === MINUS && field.dashIsEmpty) continue;
      output.literal(field.head);
      field.write(output, bytes, start, end);
    }
    // What the pattern passed over is not lost.
    const [textEnd, end] = [rows[row + TEXT_END], this.#bounds[2 * index + 1]];
    if (rows[row + IS_WHOLE] === 0 && !hasMessage && !this.context.textIsKept) {
      output.literal(MSG);
      writeString(output, bytes, this.#bounds[2 * index], textEnd);
    }
    if (textEnd < end) {
      output.literal(STACK);
      writeString(output, bytes, textEnd + 1, end);
    }
    if (output.length === opening) return false;
    output.bytes[opening] = OPEN_BRACE;
    output.byte(CLOSE_BRACE);
    return true;
  }
}
