// Applies a source's `time` option. What reads a record later knows nothing of its source, so a time that
// rests on the option is written into the record's `time` field, in a form that needs none.
import { DOT, NEWLINE } from '../json/ascii.js';
import { Literal } from '../json/byte-writer.js';
import { Editor } from '../json/editor.js';
import { endOfLine, INVALID, isDigit, type Span, textOf } from '../json/tokens.js';
import { IsoWriter } from '../record/clock.js';
import { afterDigits } from '../record/epoch.js';
import { RecordFacts } from '../record/facts.js';
import { type Instant, type TimeOption, TimeReader } from '../record/time.js';
import type { Advise } from './input.js';

const [TIME, GIVEN] = [0, 1];
const TIME_NAME = new Literal('"time":');
const ORIGINAL_NAME = new Literal(',"originalTime":');
/** With no option, only the first record of one batch in so many is looked at, to find a date that needs one. */
const SAMPLE_EVERY = 64;
const MAX_SHOWN = 60;
const MILLISECOND_DIGITS = 13;
const TEXT_TIME_END = ',"msg":"';

export class TimeSetter {
  readonly #reader: TimeReader;
  readonly #facts: RecordFacts;
  readonly #editor = new Editor();
  readonly #iso = new IsoWriter();
  readonly #isSet: boolean;
  #batches = 0;
  #hasAdvised = false;

  constructor(
    private readonly option: TimeOption = {},
    private readonly advise: Advise,
  ) {
    this.#isSet = Object.keys(option).length > 0;
    this.#reader = new TimeReader(option, advise);
    this.#facts = new RecordFacts({ times: this.#reader, fields: ['time', option.field ?? 'time'] });
  }

  /** Lines that are no records are left as they are. */
  apply(lines: Buffer): Buffer {
    if (!this.#isSet) {
      if (this.#batches++ % SAMPLE_EVERY === 0) this.#facts.read(lines).instant();
      return lines;
    }
    this.#hasAdvised = false;
    const editor = this.#editor.begin(lines);
    for (let start = 0; start < lines.length; ) {
      const { end } = this.#facts.read(lines, start);
      if (end !== INVALID) this.#set(lines, end);
      start = endOfLine(lines, end === INVALID ? start : end) + 1;
    }
    return editor.finish();
  }

  #set(lines: Buffer, end: number): void {
    const facts = this.#facts;
    const old = facts.span(TIME);
    const given = this.option.field === undefined ? undefined : facts.span(GIVEN);
    if ((given ?? old) === old && old && (isTimeOfText(lines, old) || isTimeOfPattern(lines, old))) return;
    const time = given ? this.#reader.readValue(lines, given) : facts.instant();
    if (time === undefined) this.#adviseOn(lines, given ?? facts.unreadTimeSpan());
    else if (this.#reader.usedOption || (given && given !== old))
      this.#write(time, lines, end, given ?? facts.timeSpan());
  }

  /** A `time` field that meant something else is kept under another name. */
  #write(time: Instant, lines: Buffer, end: number, from: Span | undefined): void {
    const old = this.#facts.span(TIME);
    const output = old ? this.#editor.replace(old.start, old.end) : this.#editor.appendField(end);
    if (!old) output.literal(TIME_NAME);
    this.#iso.write(output, time);
    if (!old || old === from || isTimeOfText(lines, old)) return;
    output.literal(ORIGINAL_NAME);
    output.copy(lines, old.start, old.end);
  }

  #adviseOn(lines: Buffer, value: Span | undefined): void {
    const { field, format } = this.option;
    if (this.#hasAdvised || (!value && field === undefined)) return;
    this.#hasAdvised = true;
    const shown =
      value &&
      JSON.stringify(
        textOf(lines, value)
          .slice(0, MAX_SHOWN)
          .replace(/[^\W\d]/g, 'a'),
      );
    const problem =
      format === undefined ? 'is in no known form; set "time.format"' : `does not fit "${format}"`;
    if (shown) this.advise('time', `a time shaped like ${shown.replace(/\d/g, '9')} ${problem}`);
    else this.advise('time field', `some records lack "${field}", which "time.field" names`);
  }
}

/** A pattern's record starts with its time in milliseconds, which the redactor must still find there. */
function isTimeOfPattern(lines: Buffer, { start, end }: Span): boolean {
  const opening = start - TIME_NAME.length - 1;
  const isFirst = opening === 0 || lines[opening - 1] === NEWLINE;
  return isFirst && (end === start + 13 || lines[start + 13] === DOT) && isDigit(lines[start]);
}

/** Decoding writes the times of text so, whatever unit the option names. */
function isMilliseconds(lines: Buffer, { start, end }: Span): boolean {
  return afterDigits(lines, start, end) === start + MILLISECOND_DIGITS;
}

function isTimeOfText(lines: Buffer, span: Span): boolean {
  if (!isMilliseconds(lines, span)) return false;
  for (let at = 0; at < TEXT_TIME_END.length; at++)
    if (lines[span.end + at] !== TEXT_TIME_END.charCodeAt(at)) return false;
  return true;
}
