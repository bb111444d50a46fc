// A source's `addFields`. A record's own field is never overwritten.

import { Literal } from '../../json/byte-writer.js';
import { Editor } from '../../json/editor.js';
import { type Field, FieldFinder } from '../../json/field-finder.js';
import { endOfLine, INVALID } from '../../json/tokens.js';

export class AddFields {
  readonly #finder: FieldFinder;
  readonly #editor = new Editor();
  /** `json` is `"name":value`. */
  #fields: { field: Field; json: Literal }[] = [];

  constructor(private readonly templates: Readonly<Record<string, unknown>>) {
    this.#finder = new FieldFinder(Object.keys(templates));
  }

  /** Works out the values. `fill` replaces the placeholders in a string. */
  fill(fill: (template: string) => string): void {
    this.#fields = Object.entries(this.templates).map(([name, template]) => {
      const value = JSON.stringify(template, (_, each) => (typeof each === 'string' ? fill(each) : each));
      return { field: this.#finder.field(name), json: new Literal(`${JSON.stringify(name)}:${value}`) };
    });
  }

  /** Lines that are no records are left as they are. */
  apply(lines: Buffer): Buffer {
    if (this.#fields.length === 0) return lines;
    const editor = this.#editor.begin(lines);
    for (let start = 0; start < lines.length; ) {
      const end = this.#finder.scan(lines, start);
      if (end !== INVALID) {
        for (const { field, json } of this.#fields)
          if (!this.#finder.has(field)) editor.appendField(end).literal(json);
      }
      start = endOfLine(lines, end === INVALID ? start : end) + 1;
    }
    return editor.finish();
  }
}
