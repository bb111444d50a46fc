import { type ByteText, isBlank } from './byte-text.js';
import { jsonLines, type Line } from './line.js';

/** Each held line costs memory, however short. */
const MAX_LINES = 200_000;

const CLOSERS = new Map([
  ['{', '}'],
  ['[', ']'],
]);

const endsInComma = (text: ByteText): boolean => text.trimEnd().endsWith(',');

/**
 * Joins a pretty-printed JSON object: a line that is just `{`, indented lines, and a line that is just `}`.
 * An array that opens the stream gives a record for each element, also with one to a line, as databases export it.
 * What is not valid JSON stays lines.
 */
export class ObjectJoiner {
  #lines: Line[] = [];
  #bytes = 0;

  constructor(
    private readonly maxBytes: number,
    private readonly next: (line: Line) => void,
    private readonly tooLarge: () => void,
  ) {}

  get first(): Line | undefined {
    return this.#lines[0];
  }

  isClosedBy(text: ByteText): boolean {
    if (this.first === undefined) return false;
    const closer = CLOSERS.get(this.first.text);
    return closer ? text[0] === closer && isBlank(text.slice(1)) : text.trimEnd().endsWith(']');
  }

  add(line: Line): void {
    const { text } = line;
    if (this.#lines.length > 0) {
      const closes = this.isClosedBy(text);
      if (closes || /^[ \t]/.test(text) || isBlank(text) || this.#isNextElement(text)) {
        this.#hold(line);
        if (closes) this.#close();
        return;
      }
      this.flush();
    }
    const opensArray = line.position === 0 && !line.container && /^\[[ \t]*(\{|$)/.test(text);
    if (text === '{' || opensArray) {
      this.#hold(line);
      if (!CLOSERS.has(text) && !endsInComma(text)) this.#close();
    } else this.next(line);
  }

  flush(): void {
    for (const line of this.#release()) this.next(line);
  }

  #isNextElement(text: ByteText): boolean {
    const previous = this.#lines[this.#lines.length - 1].text;
    return this.#lines[0].text[0] === '[' && text[0] === '{' && (previous === '[' || endsInComma(previous));
  }

  #hold(line: Line): void {
    this.#lines.push(line);
    this.#bytes += line.text.length + 1;
    if (this.#bytes - 1 <= this.maxBytes && this.#lines.length <= MAX_LINES) return;
    this.tooLarge();
    this.flush();
  }

  #close(): void {
    const { first } = this;
    const records = first && jsonLines(this.#lines.map(({ text }) => text).join('\n'));
    if (records) {
      this.#release();
      for (const text of records) this.next({ ...first, text });
    } else this.flush();
  }

  #release(): Line[] {
    const lines = this.#lines;
    this.#lines = [];
    this.#bytes = 0;
    return lines;
  }
}
