// Text that is not a JSON object becomes one, with the level that it shows in a usual place.
import { isUtf8 } from 'node:buffer';
import { BACKSLASH, CLOSE_BRACE, QUOTE, SPACE } from './ascii.js';
import { type ByteWriter, Literal } from './byte-writer.js';
import type { Levels } from './levels.js';
import { levelShownIn, TextLevels } from './text-level.js';
import { skipPlain, viewOf } from './tokens.js';

/** JSON's escape for each byte that needs one. */
const ESCAPES = Array.from(
  { length: BACKSLASH + 1 },
  (_, byte) => new Literal(JSON.stringify(String.fromCharCode(byte)).slice(1, -1)),
);

/** Writes UTF-8 text as the inside of a JSON string. */
function writeEscaped(output: ByteWriter, source: Buffer, view: DataView, start: number, end: number): void {
  let copied = start;
  for (let at = skipPlain(view, start, end); at < end; at = skipPlain(view, at + 1, end)) {
    const byte = source[at];
    if (byte >= SPACE && byte !== QUOTE && byte !== BACKSLASH) continue;
    output.copy(source, copied, at);
    output.literal(ESCAPES[byte]);
    copied = at + 1;
  }
  output.copy(source, copied, end);
}

/** The shape of a wrapped line. `level` and `message` are JSON strings, and `facts` is JSON fields. */
export function textRecord(
  level: string | undefined,
  message: string,
  raw?: Buffer,
  facts = `"time":${Date.now()}`,
): string {
  const start = level === undefined ? '{' : `{"level":${level},`;
  return `${start}${facts},"msg":${message}${raw ? `,"rawBase64":"${raw.toString('base64')}"` : ''}}`;
}

/** Wraps the plain lines of a batch, with no string for each. */
export class Wrapper {
  readonly #textLevels: TextLevels;
  /** For each level, all of a record that comes before its message. They hold the time of the batch. */
  readonly #heads = new Map<string, Literal>();
  #time = 0;
  #bytes: Buffer = Buffer.alloc(0);
  #view: DataView | undefined;
  #isText = true;

  constructor(levels: Levels) {
    this.#textLevels = new TextLevels(levels);
  }

  /** Names the bytes that the next lines are in, and says whether they are all UTF-8. */
  load(bytes: Buffer, isText: boolean): void {
    this.#bytes = bytes;
    this.#view = undefined;
    this.#isText = isText;
    const time = Date.now();
    if (time !== this.#time) this.#heads.clear();
    this.#time = time;
  }

  /** Writes one record, with no newline. */
  wrap(output: ByteWriter, start: number, end: number, defaultLevel: string): void {
    const bytes = this.#bytes;
    this.#view ??= viewOf(bytes);
    output.literal(this.#head(this.#textLevels.shownIn(bytes, this.#view, start, end) ?? defaultLevel));
    if (this.#isText || isUtf8(bytes.subarray(start, end)))
      writeEscaped(output, bytes, this.#view, start, end);
    else {
      output.text(JSON.stringify(bytes.toString('utf8', start, end)).slice(1, -1));
      output.text(`","rawBase64":"${bytes.toString('base64', start, end)}`);
    }
    output.byte(QUOTE);
    output.byte(CLOSE_BRACE);
  }

  #head(level: string): Literal {
    let head = this.#heads.get(level);
    if (head === undefined) {
      const empty = textRecord(JSON.stringify(level), '""', undefined, `"time":${this.#time}`);
      head = new Literal(empty.slice(0, -'"}'.length));
      this.#heads.set(level, head);
    }
    return head;
  }
}

/** The record for text that a source has decoded itself. `raw` is its bytes, when they were not all text. */
export function wrapText(text: string, levels: Levels, defaultLevel?: string, raw?: Buffer): string {
  const level = levelShownIn(text, levels) ?? defaultLevel;
  return textRecord(level && JSON.stringify(level), JSON.stringify(text), raw);
}

/** Wraps a message of one line or several. The record has no newline, and no level unless the text shows one. */
export function wrapLine(text: Buffer, levels: Levels): Buffer {
  return Buffer.from(wrapText(text.toString(), levels, undefined, isUtf8(text) ? undefined : text));
}
