// Text that fits no format becomes the `msg` of a record, with the level that it shows in a usual place.
// The redactor knows these records by their first fields: see TEXT_RECORD there.
import { CLOSE_BRACE, QUOTE } from '../../json/ascii.js';
import { ByteWriter, Literal } from '../../json/byte-writer.js';
import { viewOf } from '../../json/tokens.js';
import type { Levels } from '../../record/levels.js';
import { TextLevels } from '../../record/text-level.js';
import type { Metadata } from '../input.js';

const levelField = (level: string | undefined): string =>
  level === undefined ? '' : `"level":${JSON.stringify(level)},`;

/** Writes records with no string for each. */
export class TextWriter {
  readonly #levels: TextLevels;
  /** For each level, all of a record that comes before its message. */
  readonly #heads = new Map<string | undefined, Literal>();
  #timeMs = 0;
  #defaultLevel: string | undefined;
  #bytes: Buffer = Buffer.alloc(0);
  #view = viewOf(this.#bytes);

  constructor(
    levels: Levels,
    private readonly output: ByteWriter,
  ) {
    this.#levels = new TextLevels(levels);
  }

  /** The records that follow were read now. `defaultLevel` is for lines that show none and have no metadata. */
  begin(defaultLevel: string | undefined): void {
    const timeMs = Date.now();
    if (timeMs !== this.#timeMs) this.#heads.clear();
    this.#timeMs = timeMs;
    this.#defaultLevel = defaultLevel;
  }

  /** Writes one record of UTF-8 text, with no newline. `raw` is its bytes, if they were not all text. */
  write(bytes: Buffer, start: number, end: number, metadata?: Metadata, raw?: Buffer): void {
    const { output } = this;
    if (bytes !== this.#bytes) [this.#bytes, this.#view] = [bytes, viewOf(bytes)];
    const shown = metadata?.level ?? this.#levels.shownIn(bytes, this.#view, start, end);
    if (metadata?.container) {
      const { time, stream, attrs } = metadata.container;
      const fields = `"time":${JSON.stringify(time)},"stream":"${stream}"${attrs ? `,"attrs":${attrs}` : ''}`;
      output.text(`{${levelField(shown)}${fields},"msg":"`);
    } else output.literal(this.#head(metadata ? shown : (shown ?? this.#defaultLevel)));
    output.escaped(bytes, start, end);
    if (raw) output.text(`","rawBase64":"${raw.toString('base64')}`, 'latin1');
    output.byte(QUOTE);
    output.byte(CLOSE_BRACE);
  }

  #head(level: string | undefined): Literal {
    let head = this.#heads.get(level);
    if (head === undefined) {
      head = new Literal(`{${levelField(level)}"time":${this.#timeMs},"msg":"`);
      this.#heads.set(level, head);
    }
    return head;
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
