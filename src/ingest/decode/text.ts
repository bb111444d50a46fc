// Text that fits no format becomes the `msg` of a record, with the level and the time that it shows in a usual place.
// The redactor knows these records by their first fields: see TEXT_RECORD there.
import { CLOSE_BRACE, NEWLINE, QUOTE } from '../../json/ascii.js';
import { ByteWriter, Literal } from '../../json/byte-writer.js';
import { RecordFacts } from '../../record/facts.js';
import type { Levels } from '../../record/levels.js';
import { TextHead } from '../../record/text-head.js';
import { type Instant, millisecondsOf, TimeReader } from '../../record/time.js';
import type { Metadata } from '../input.js';

const levelField = (level: string | undefined): string =>
  level === undefined ? '' : `"level":${JSON.stringify(level)},`;
const LOW_DIGITS = 7;
const LOW_MS = 10 ** LOW_DIGITS;
const MSG = new Literal(',"msg":"');

/** Writes records with no string for each. */
export class TextWriter {
  readonly #head: TextHead;
  /** For each level, a record up to the last digits of its time. The digits before those are `#high`. */
  readonly #openings = new Map<string | undefined, Literal>();
  #high = 0;
  #facts: RecordFacts | undefined;
  #defaultLevel: string | undefined;
  #readMs = 0;
  /** The time of the last record that was written here, and where the record after it starts. */
  #lastMs = 0;
  #next = 0;

  /** `output` holds one batch's records, each on a line, also those that others wrote. */
  constructor(
    levels: Levels,
    private readonly output: ByteWriter,
    private readonly times = new TimeReader(),
  ) {
    this.#head = new TextHead(levels, times);
  }

  /** The records that follow were read at `readMs`. `defaultLevel` is for lines that show none and have no metadata. */
  begin(defaultLevel: string | undefined, readMs = Date.now()): void {
    this.#readMs = this.#lastMs = readMs;
    this.#next = 0;
    this.#defaultLevel = defaultLevel;
    this.#head.forget();
  }

  /** Writes one record of UTF-8 text, with no newline. `raw` is its bytes, if they were not all text. */
  write(bytes: Buffer, start: number, end: number, metadata?: Metadata, raw?: Buffer): void {
    const { output } = this;
    const { doubts } = this.times;
    const header = metadata?.header;
    if (!header?.level) this.#head.read(bytes, start, end);
    const shown = header?.level ?? metadata?.level ?? this.#head.level;
    if (header) output.text(`{${levelField(shown)}"time":"${header.time}"`);
    else if (metadata?.container) {
      const { time, stream, attrs } = metadata.container;
      const fields = `"time":${JSON.stringify(time)},"stream":"${stream}"${attrs ? `,"attrs":${attrs}` : ''}`;
      output.text(`{${levelField(shown)}${fields}`);
    } else {
      const time = this.#head.time ?? (output.length === 0 ? this.#timeIn(metadata?.before) : undefined);
      if (time !== undefined) this.#lastMs = millisecondsOf(time);
      else if (this.times.doubts > doubts) this.#lastMs = this.#readMs;
      else if (output.length > this.#next) this.#lastMs = this.#timeOfRecordBefore();
      this.#writeOpening(metadata ? shown : (shown ?? this.#defaultLevel), this.#lastMs);
    }
    output.literal(MSG);
    output.escaped(bytes, start, end);
    if (raw) output.text(`","rawBase64":"${raw.toString('base64')}`, 'latin1');
    output.byte(QUOTE);
    output.byte(CLOSE_BRACE);
    if (!metadata?.container) this.#next = output.length + 1;
  }

  #timeIn(line: string | undefined): Instant | undefined {
    if (line === undefined) return undefined;
    this.#head.forget();
    this.#head.read(Buffer.from(line, 'latin1'), 0, line.length);
    this.#head.forget();
    return this.#head.time;
  }

  /** A crash amid JSON lines, for one, belongs where the last of them does. */
  #timeOfRecordBefore(): number {
    const { bytes, length } = this.output;
    this.#facts ??= new RecordFacts({ times: this.times });
    const time = this.#facts.read(bytes, bytes.lastIndexOf(NEWLINE, length - 2) + 1).instant();
    return time === undefined ? this.#readMs : millisecondsOf(time);
  }

  #writeOpening(level: string | undefined, ms: number): void {
    const high = Math.floor(ms / LOW_MS);
    if (high !== this.#high) this.#openings.clear();
    this.#high = high;
    let opening = this.#openings.get(level);
    if (opening === undefined) {
      opening = new Literal(`{${levelField(level)}"time":${high || ''}`);
      this.#openings.set(level, opening);
    }
    this.output.literal(opening);
    if (high === 0) this.output.integer(ms);
    else this.output.digits(ms - high * LOW_MS, LOW_DIGITS);
  }
}

const writers = new WeakMap<Levels, TextWriter>();
const scratch = new ByteWriter(0);

/** The record for one message that an app or `send` has given as a string. */
export function textRecord(text: string, levels: Levels, defaultLevel?: string): string {
  const writer = writers.get(levels) ?? new TextWriter(levels, scratch);
  writers.set(levels, writer);
  const bytes = Buffer.from(text);
  scratch.clear();
  writer.begin(defaultLevel);
  writer.write(bytes, 0, bytes.length);
  return scratch.written().toString();
}
