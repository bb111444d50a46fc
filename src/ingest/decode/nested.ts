// Two formats of a list: the inner one reads the `msg` that the outer one found.
import { CLOSE_BRACE, COMMA, NEWLINE, OPEN_BRACE, QUOTE } from '../../json/ascii.js';
import { ByteWriter } from '../../json/byte-writer.js';
import { FieldFinder } from '../../json/field-finder.js';
import { bytesOf } from '../../json/tokens.js';
import { forEachField } from '../../json/top-fields.js';
import type { Format } from './format.js';

/** The inner fields take the place of `msg`, and of outer ones with their names. A `msg` that does not fit stays. */
export class NestedFormat implements Format {
  readonly #finder = new FieldFinder(['msg']);
  /** The outer format's records, and where each ends. */
  readonly #records = new ByteWriter(0);
  #ends: number[] = [];
  readonly #messages = new ByteWriter(0);
  #bounds: number[] = [];
  readonly #fields = new ByteWriter(0);

  constructor(
    private readonly outer: Format,
    private readonly inner: Format,
    private readonly onMisfit?: () => void,
  ) {}

  begin(bytes: Buffer, bounds: readonly number[]): void {
    const [records, messages, msg] = [this.#records, this.#messages, this.#finder.field('msg')];
    this.#bounds = [];
    this.#ends = [];
    records.clear();
    messages.clear();
    this.outer.begin(bytes, bounds);
    for (let index = 0; 2 * index < bounds.length; index++) {
      const start = records.length;
      this.#bounds.push(messages.length);
      if (this.outer.write(records, index)) {
        records.byte(NEWLINE);
        this.#finder.scan(records.bytes, start);
        if (this.#finder.has(msg) && records.bytes[msg.start] === QUOTE)
          messages.copy(bytesOf(records.bytes, msg));
      }
      this.#bounds.push(messages.length);
      messages.byte(NEWLINE);
      this.#ends.push(records.length);
    }
    this.inner.begin(messages.written(), this.#bounds);
  }

  write(output: ByteWriter, index: number): boolean {
    const [start, end] = [this.#ends[index - 1] ?? 0, this.#ends[index]];
    if (start === end) return false;
    const [records, fields] = [this.#records.bytes, this.#fields];
    fields.clear();
    if (!this.inner.write(fields, index)) {
      if (this.#bounds[2 * index] < this.#bounds[2 * index + 1]) this.onMisfit?.();
      output.copy(records, start, end - 1);
      return true;
    }
    const taken = new Set(['msg']);
    const first = output.length;
    const copyFrom = (bytes: Buffer) => (name: string, from: number, to: number) => {
      if (bytes === records && taken.has(name)) return;
      taken.add(name);
      output.byte(output.length === first ? OPEN_BRACE : COMMA);
      output.text(`${JSON.stringify(name)}:`);
      output.copy(bytes, from, to);
    };
    forEachField(fields.written(), 0, copyFrom(fields.written()));
    forEachField(records, start, copyFrom(records));
    if (output.length === first) output.byte(OPEN_BRACE);
    output.byte(CLOSE_BRACE);
    return true;
  }
}
