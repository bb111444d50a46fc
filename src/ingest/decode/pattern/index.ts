// Makes a record of each message that a pattern matches. A group's text is only ever written as a value.
// A record starts with its time as a number, by which the redactor knows that its strings were text: see PARSED_RECORD.
import { CLOSE_BRACE, MINUS, OPEN_BRACE } from '../../../json/ascii.js';
import { ByteWriter, Literal } from '../../../json/byte-writer.js';
import { viewOf } from '../../../json/tokens.js';
import { TextHead } from '../../../record/text-head.js';
import { type Instant, TimeReader } from '../../../record/time.js';
import { REDACTED } from '../../redact/text-redactor.js';
import type { Format, FormatContext } from '../format.js';
import { UNMATCHED } from './expression.js';
import { EXPRESSION, IS_WHOLE, Matcher, SPANS, TEXT_END } from './matcher.js';
import type { Rule, Rules } from './rules.js';
import { textWriter, typedWriter, type ValueWriter, writeMilliseconds, writeString } from './values.js';

const TOO_SLOW =
  'the pattern takes too long on some lines, which are kept as text; begin it with ^, and avoid .* and nested repeats';
const NO_TIME =
  'the pattern found a time that cannot be read, which is kept in timeText; set the source\'s "time.format"';

const headOf = (name: string): Literal => new Literal(`,${JSON.stringify(name)}:`);
const [TIME, TIME_TEXT, MSG, STACK] = ['time', 'timeText', 'msg', 'stack'].map(headOf);

interface Field {
  /** Where its start stands in a matcher's row. */
  column: number;
  /** Its name, with a comma before and a colon after. */
  head: Literal;
  write: ValueWriter;
  /** It is a string that is written as it stands, unless something in it needs an escape. */
  isText: boolean;
  dashIsEmpty: boolean;
  mayEncloseSecret: boolean;
}

/** How the records of one expression are written. A column is 0 where it has no such group. */
interface Layout {
  /** All but the time, with `level` first. */
  fields: Field[];
  time: number;
  /** The group that gives the time has another name, and is a field too. */
  keepsTimeText: boolean;
  level: number;
  msg: number;
  /** The groups that `redact` hides. Their text must not stay in another field. */
  secrets: number[];
}

function layoutOf(names: readonly string[], rule: Rule, context: FormatContext): Layout {
  const { time: option, textIsKept, holdsSecret } = context;
  const columnOf = (name: string): number => (names.includes(name) ? SPANS + 2 * names.indexOf(name) : 0);
  const given = [option?.field ?? 'time', 'time'].find(columnOf);
  const timeName = given ?? (textIsKept ? undefined : ['timestamp', 'ts'].find(columnOf)) ?? 'time';
  const secrets = names.filter((name) => holdsSecret(Buffer.from(`{"${name}":0}`))).map(columnOf);
  const fields = [...new Set(['level', ...names])]
    .filter((name) => name !== given && names.includes(name))
    .map((name) => ({
      column: columnOf(name),
      head: headOf(name === 'time' ? 'originalTime' : name),
      write: typedWriter(name, rule) ?? textWriter(rule),
      isText: !typedWriter(name, rule),
      mayEncloseSecret: secrets.length > 0 && !secrets.includes(columnOf(name)),
      dashIsEmpty: name !== 'msg' && (rule.dashIsEmpty === true || rule.types?.[name] === 'number'),
    }));
  const [time, level, msg] = [timeName, 'level', 'msg'].map(columnOf);
  return { fields, time, keepsTimeText: given === undefined, level, msg, secrets };
}

export class PatternFormat implements Format {
  readonly #matcher: Matcher;
  readonly #layouts: Layout[];
  readonly #times: TimeReader;
  readonly #head: TextHead;
  #bytes: Buffer = Buffer.alloc(0);
  #view = viewOf(this.#bytes);
  #bounds: readonly number[] = [];
  /** The last time read in this batch, which a busy server's next line repeats. */
  readonly #last = { start: 0, end: 0, field: new ByteWriter(64) };

  constructor(
    { rules, isPreset }: Rules,
    private readonly context: FormatContext,
  ) {
    this.#matcher = new Matcher({ rules, isPreset });
    this.#layouts = this.#matcher.expressions.map(({ names }, at) => layoutOf(names, rules[at], context));
    this.#times = new TimeReader(context.time, context.advise);
    this.#head = new TextHead(context.levels, new TimeReader(context.time));
  }

  begin(bytes: Buffer, bounds: readonly number[]): void {
    this.#bytes = bytes;
    this.#view = viewOf(bytes);
    this.#head.forget();
    this.#bounds = bounds;
    this.#last.end = this.#last.start;
    if (this.#matcher.match(bytes, bounds) > 0) this.context.advise('slow pattern', TOO_SLOW);
  }

  write(output: ByteWriter, index: number, fallbackTime?: Instant): boolean {
    const { rows, width } = this.#matcher;
    const row = index * width;
    if (rows[row + EXPRESSION] === UNMATCHED) return false;
    const layout = this.#layouts[rows[row + EXPRESSION]];
    const { fields } = layout;
    const bytes = this.#bytes;
    const opening = output.length;
    const textStart = this.#bounds[2 * index];
    const textEnd = rows[row + TEXT_END];
    // What the pattern passed over is not lost, and neither are the time and the level that it shows.
    const keepsLine = rows[row + IS_WHOLE] === 0 && layout.msg === 0 && !this.context.textIsKept;
    const seeksLevel = !this.#has(row, layout.level) && (keepsLine || this.#has(row, layout.msg));
    if (keepsLine) this.#head.read(bytes, textStart, textEnd);
    else if (seeksLevel) this.#head.read(bytes, rows[row + layout.msg], rows[row + layout.msg + 1]);
    this.#writeTime(output, row, layout, (keepsLine && this.#head.time) || fallbackTime);
    if (seeksLevel && this.#head.level !== undefined)
      output.text(`,"level":${JSON.stringify(this.#head.level)}`);
    for (let at = 0; at < fields.length; at++) {
      const field = fields[at];
      const start = rows[row + field.column];
      const end = rows[row + field.column + 1];
      if (start === UNMATCHED || start === end) continue;
      if (end === start + 1 && bytes[start] === MINUS && field.dashIsEmpty) continue;
      if (field.mayEncloseSecret && this.#writeCensored(output, field.head, row, layout, start, end))
        continue;
      if (field.isText && output.plainField(field.head, bytes, start, end)) continue;
      output.literal(field.head);
      field.write(output, bytes, start, end);
    }
    const end = this.#bounds[2 * index + 1];
    if (keepsLine && !this.#writeCensored(output, MSG, row, layout, textStart, textEnd)) {
      output.literal(MSG);
      writeString(output, bytes, textStart, textEnd);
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

  #has(row: number, column: number): boolean {
    const { rows } = this.#matcher;
    return column !== 0 && rows[row + column] !== UNMATCHED && rows[row + column] < rows[row + column + 1];
  }

  #writeTime(output: ByteWriter, row: number, layout: Layout, fallback: Instant | undefined): void {
    const { rows } = this.#matcher;
    const isShown = this.#has(row, layout.time);
    const start = rows[row + layout.time];
    const end = rows[row + layout.time + 1];
    if (isShown && this.#writeOwnTime(output, start, end)) return;
    if (fallback !== undefined) {
      output.literal(TIME);
      writeMilliseconds(output, fallback);
    }
    if (!isShown || layout.keepsTimeText) return;
    this.context.advise('time', NO_TIME);
    output.literal(TIME_TEXT);
    writeString(output, this.#bytes, start, end);
  }

  /** False if the text is no time. */
  #writeOwnTime(output: ByteWriter, start: number, end: number): boolean {
    const last = this.#last;
    const view = this.#view;
    let isSame = end - start === last.end - last.start && end - start >= 4;
    for (let at = end - start - 4; isSame && at > -4; at -= 4)
      isSame =
        view.getInt32(start + Math.max(0, at), true) === view.getInt32(last.start + Math.max(0, at), true);
    if (!isSame) {
      const time = this.#times.read(this.#bytes, start, end);
      if (time === undefined) return false;
      last.start = start;
      last.end = end;
      last.field.clear();
      last.field.literal(TIME);
      writeMilliseconds(last.field, time);
    }
    output.append(last.field);
    return true;
  }

  /** Writes a field whose text takes in secret groups, without them. False, with nothing written, for any other. */
  #writeCensored(
    output: ByteWriter,
    head: Literal,
    row: number,
    layout: Layout,
    start: number,
    end: number,
  ): boolean {
    const { rows } = this.#matcher;
    let inside: [number, number][] | undefined;
    for (const column of layout.secrets) {
      if (!this.#has(row, column) || rows[row + column] < start || rows[row + column + 1] > end) continue;
      inside ??= [];
      inside.push([rows[row + column], rows[row + column + 1]]);
    }
    if (!inside) return false;
    let [text, at] = ['', start];
    for (const [from, to] of inside.sort(([a], [b]) => a - b)) {
      if (from >= at) text += this.#bytes.toString('utf8', at, from) + REDACTED;
      at = Math.max(at, to);
    }
    output.literal(head);
    output.text(JSON.stringify(text + this.#bytes.toString('utf8', at, end)));
    return true;
  }
}
