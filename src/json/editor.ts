// Changes records by splicing their bytes: whatever is not edited stays as it was written.
import { BACKSLASH, CLOSE_BRACE, COMMA, OPEN_BRACE, QUOTE, SPACE } from './ascii.js';
import { ByteWriter } from './byte-writer.js';
import type { Span } from './tokens.js';
import { forEachField } from './top-fields.js';

/**
 * Edits must come in the order of their offsets. Each gives the writer for the new bytes.
 * Nothing is copied until the first edit.
 */
export class Editor {
  #input: Buffer = Buffer.alloc(0);
  /** All before this offset of the input is in the output, or edited out. */
  #copied = 0;

  constructor(private readonly output = new ByteWriter(0)) {}

  /** The offset in the input where the last edit ended. */
  get position(): number {
    return this.#copied;
  }

  /** Where an offset of the input that is past the last edit will stand in the output. */
  shifted(offset: number): number {
    return this.output.length + offset - this.#copied;
  }

  begin(input: Buffer): this {
    this.#input = input;
    this.#copied = 0;
    this.output.clear();
    return this;
  }

  /** Copies up to `start`, and goes on from `end`. To move bytes, `end` may be anywhere in the same record. */
  replace(start: number, end: number): ByteWriter {
    this.output.copy(this.#input, this.#copied, start);
    this.#copied = end;
    return this.output;
  }

  /** Makes room for `"name":value` as the last field of the record that ends before `end`. */
  appendField(end: number): ByteWriter {
    let brace = end - 1;
    while (this.#input[brace] !== CLOSE_BRACE) brace--;
    const output = this.replace(brace, brace);
    if (output.bytes[this.#lastToken(output.length)] !== OPEN_BRACE) output.byte(COMMA);
    return output;
  }

  /** Removes the field whose value this is, with its name and one comma. */
  removeField({ start, end }: Span): void {
    const output = this.replace(start, end);
    const { bytes } = output;
    // Back over the colon and the name. A quote inside a name has a backslash before it, and its first has none.
    let at = this.#lastToken(this.#lastToken(output.length));
    do at = bytes.lastIndexOf(QUOTE, at - 1);
    while (bytes[at - 1] === BACKSLASH);
    const before = this.#lastToken(at);
    output.length = bytes[before] === COMMA ? before : at;
    if (bytes[before] === COMMA) return;
    let after = end;
    while (this.#input[after] <= SPACE) after++;
    if (this.#input[after] === COMMA) this.#copied = after + 1;
  }

  /** The input itself if nothing was edited. Otherwise it lasts until the next `begin`. */
  finish(): Buffer {
    return this.#copied === 0 ? this.#input : this.replace(this.#input.length, this.#input.length).written();
  }

  /** The offset of the last byte before `end` in the output that is not blank. */
  #lastToken(end: number): number {
    let at = end - 1;
    while (this.output.bytes[at] <= SPACE) at--;
    return at;
  }
}

/** A copy of one record with these top-level fields: in place of any of the same name, else at its end. */
export function setFields(record: Buffer, fields: Readonly<Record<string, unknown>>): Buffer {
  const editor = new Editor().begin(record);
  const missing = new Set(Object.keys(fields));
  forEachField(record, 0, (name, start, end) => {
    if (!Object.hasOwn(fields, name)) return;
    missing.delete(name);
    editor.replace(start, end).text(JSON.stringify(fields[name]));
  });
  for (const name of missing)
    editor.appendField(record.length).text(`${JSON.stringify(name)}:${JSON.stringify(fields[name])}`);
  return editor.finish();
}
