// Two formats of a list: the inner one reads the `msg` that the outer one found.
import { CLOSE_BRACE, NEWLINE, OPEN_BRACE, QUOTE } from '../../json/ascii.js';
import { ByteWriter, Literal } from '../../json/byte-writer.js';
import { FieldFinder } from '../../json/field-finder.js';
import { textOf } from '../../json/tokens.js';
import { forEachField } from '../../json/top-fields.js';
import { type Instant, TimeReader } from '../../record/time.js';
import type { Format, FormatContext } from './format.js';
import { writeMilliseconds } from './pattern/values.js';

const MAX_HEADS = 1000;
const MAX_HEAD_LENGTH = 100;

/** The inner fields take the place of `msg`, and of outer ones with their names. A `msg` that does not fit stays. */
export class NestedFormat implements Format {
  readonly #finder = new FieldFinder(['msg', 'time']);
  /** The outer format's records, and where each ends. */
  readonly #records = new ByteWriter(0);
  #ends: number[] = [];
  #times: (Instant | undefined)[] = [];
  readonly #messages = new ByteWriter(0);
  #bounds: number[] = [];
  readonly #fields = new ByteWriter(0);
  readonly #heads = new Map<string, Literal>();
  readonly #timeReader: TimeReader;

  constructor(
    private readonly outer: Format,
    private readonly inner: Format,
    private readonly context: FormatContext,
  ) {
    this.#timeReader = new TimeReader(context.time);
  }

  begin(bytes: Buffer, bounds: readonly number[]): void {
    const [records, messages] = [this.#records, this.#messages];
    const [msg, time] = [this.#finder.field('msg'), this.#finder.field('time')];
    this.#bounds = [];
    this.#ends = [];
    this.#times = [];
    records.clear();
    messages.clear();
    this.outer.begin(bytes, bounds);
    for (let index = 0; 2 * index < bounds.length; index++) {
      const start = records.length;
      this.#bounds.push(messages.length);
      if (this.outer.write(records, index)) {
        records.byte(NEWLINE);
        this.#finder.scan(records.bytes, start);
        if (this.#finder.has(time)) this.#times[index] = this.#timeReader.readValue(records.bytes, time);
        if (this.#finder.has(msg) && records.bytes[msg.start] === QUOTE)
          messages.text(textOf(records.bytes, msg));
      }
      this.#bounds.push(messages.length);
      messages.byte(NEWLINE);
      this.#ends.push(records.length);
    }
    this.inner.begin(messages.written(), this.#bounds);
  }

  write(output: ByteWriter, index: number, fallbackTime?: Instant): boolean {
    const [start, end] = [this.#ends[index - 1] ?? 0, this.#ends[index]];
    if (start === end) return false;
    const [outer, inner] = [this.#records.bytes, this.#fields];
    const time = this.#times[index] ?? fallbackTime;
    inner.clear();
    const fits = this.inner.write(inner, index, time);
    if (!fits && this.#bounds[2 * index] < this.#bounds[2 * index + 1]) this.context.onMisfit?.();

    // The time stays first, as in any pattern's record.
    const fields = new Map<string, { bytes: Buffer; start: number; end: number } | undefined>([
      ['time', undefined],
    ]);
    forEachField(outer, start, (name, start, end) => fields.set(name, { bytes: outer, start, end }));
    if (fits) {
      const bytes = inner.written();
      fields.delete('msg');
      forEachField(bytes, 0, (name, start, end) => {
        const value = { bytes, start, end };
        const isNoTime = name === 'time' && time && !this.#timeReader.readValue(bytes, value);
        fields.set(isNoTime ? 'timeText' : name, value);
      });
      // It stays last, since the redactor must know by then whether the record has a secret.
      const raw = fields.get('rawBase64');
      if (fields.delete('rawBase64')) fields.set('rawBase64', raw);
    }
    const opening = output.length;
    for (const [name, value] of fields) {
      if (!value && !time) continue;
      output.literal(this.#headOf(name));
      if (value) output.copy(value.bytes, value.start, value.end);
      else if (time) writeMilliseconds(output, time);
    }
    if (output.length === opening) output.byte(OPEN_BRACE);
    output.bytes[opening] = OPEN_BRACE;
    output.byte(CLOSE_BRACE);
    return true;
  }

  /** A name, with a comma before and a colon after. */
  #headOf(name: string): Literal {
    const head = this.#heads.get(name) ?? new Literal(`,${JSON.stringify(name)}:`);
    if (this.#heads.size < MAX_HEADS && name.length < MAX_HEAD_LENGTH) this.#heads.set(name, head);
    return head;
  }
}
