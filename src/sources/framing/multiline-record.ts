import { isBlank, TextBuilder } from './byte-text.js';
import { type Line, looksLikeObject } from './line.js';

/** Decides which of a stream's lines make one record. */
export interface Joiner {
  /** The first line that it holds. */
  readonly first: Line | undefined;
  add(line: Line): void;
  flush(): void;
}

/** The lines of the record being joined. A JSON line always stands alone. */
export class MultilineRecord {
  first: Line | undefined;
  #text = new TextBuilder();
  /** Its length without the blank lines at its end, which are part of the record only if more follows. */
  #length = 0;

  constructor(
    private readonly maxBytes: number,
    private readonly next: (line: Line) => void,
    private readonly tooLarge: () => void,
  ) {}

  hasRoomFor(bytes: number): boolean {
    return this.#text.length + 1 + bytes <= this.maxBytes;
  }

  append(line: Line): void {
    const { text } = line;
    if (looksLikeObject(text)) {
      this.end();
      this.next(line);
      return;
    }
    if (this.first && !this.hasRoomFor(text.length)) {
      this.tooLarge();
      this.end();
    }
    const blank = isBlank(text);
    if (blank && !this.first) return;
    this.#text.append(this.first ? `\n${text}` : text);
    if (!blank) this.#length = this.#text.length;
    this.first ??= line;
  }

  /** `trace` is what only all of its lines together show. */
  end(trace?: Pick<Line, 'level' | 'before' | 'isText'>): void {
    const { first } = this;
    if (!first) return;
    const isOneLine = this.#length === first.text.length;
    const text = isOneLine ? first.text : this.#text.toString().slice(0, this.#length);
    this.next(isOneLine && !trace ? first : { ...first, text, ...trace });
    this.first = undefined;
    this.#text = new TextBuilder();
  }
}
