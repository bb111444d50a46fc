// Text that fits no format becomes the `msg` of a record, with the level that it shows in a usual place.
import { CLOSE_BRACE, QUOTE } from '../../json/ascii.js';
import { ByteWriter, Literal } from '../../json/byte-writer.js';
import { viewOf } from '../../json/tokens.js';
import type { Levels } from '../../record/levels.js';
import { TextLevels } from '../../record/text-level.js';
import type { Container } from '../input.js';

const levelField = (level: string | undefined): string =>
  level === undefined ? '' : `"level":${JSON.stringify(level)},`;

/** Writes records with no string for each. */
export class TextWriter {
  readonly #levels: TextLevels;
  /** For each level, all of a record that comes before its message. */
  readonly #heads = new Map<string | undefined, Literal>();
  #timeMs = 0;
  #bytes: Buffer = Buffer.alloc(0);
  #view = viewOf(this.#bytes);

  constructor(levels: Levels) {
    this.#levels = new TextLevels(levels);
  }

  /** The time of the records that follow, unless a container runtime gives one. */
  setTime(timeMs: number): void {
    if (timeMs !== this.#timeMs) this.#heads.clear();
    this.#timeMs = timeMs;
  }

  /** Writes one record of UTF-8 text, with no newline. `raw` is its bytes, if they were not all text. */
  write(
    output: ByteWriter,
    bytes: Buffer,
    start: number,
    end: number,
    defaultLevel?: string,
    container?: Container,
    raw?: Buffer,
  ): void {
    if (bytes !== this.#bytes) [this.#bytes, this.#view] = [bytes, viewOf(bytes)];
    const level = this.#levels.shownIn(bytes, this.#view, start, end) ?? defaultLevel;
    if (container) {
      const { time, stream, attrs } = container;
      const facts = `"time":${JSON.stringify(time)},"stream":"${stream}"${attrs ? `,"attrs":${attrs}` : ''}`;
      output.text(`{${levelField(level)}${facts},"msg":"`);
    } else output.literal(this.#head(level));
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
  const writer = writers.get(levels) ?? new TextWriter(levels);
  writers.set(levels, writer);
  const bytes = Buffer.from(text);
  scratch.clear();
  writer.setTime(Date.now());
  writer.write(scratch, bytes, 0, bytes.length, defaultLevel);
  return scratch.written().toString();
}
