import { TimeLimit } from '../../support/time-limit.js';
import type { FramingOptions } from '../options.js';
import { decodeText, isBlank, TextBuilder } from './byte-text.js';
import { type Line, looksLikeObject } from './line.js';

type MultilineOptions = NonNullable<FramingOptions['multiline']>;

/** One for all the streams of a source. */
const limits = new WeakMap<MultilineOptions, TimeLimit>();

/**
 * Tests lines against `start` a batch at a time, since the test runs under a time limit. Until `run`, it keeps
 * the lines and flushes of a stream's joiners in their order.
 */
export class StartMatcher {
  readonly #start: RegExp;
  readonly #limit: TimeLimit;
  #joiners: MultilineJoiner[] = [];
  /** Undefined stands for a flush. */
  #lines: (Line | undefined)[] = [];

  constructor(
    options: MultilineOptions,
    private readonly tooSlow: () => void,
  ) {
    this.#start = new RegExp(options.start);
    this.#limit = limits.get(options) ?? new TimeLimit();
    limits.set(options, this.#limit);
  }

  enqueue(joiner: MultilineJoiner, line: Line | undefined): void {
    this.#joiners.push(joiner);
    this.#lines.push(line);
  }

  run(): void {
    const [joiners, lines] = [this.#joiners, this.#lines];
    [this.#joiners, this.#lines] = [[], []];
    const texts = lines.flatMap((line) => (line ? decodeText(line.text) : []));
    // A line that could not be tested starts a record: that hides nothing inside another.
    const continues = new Uint8Array(texts.length);
    const skipped = this.#limit.forEach(texts.length, (index) => {
      continues[index] = Number(!this.#start.test(texts[index]));
    });
    if (skipped > 0) this.tooSlow();
    let tested = 0;
    lines.forEach((line, index) => {
      if (line) joiners[index].join(line, continues[tested++] === 0);
      else joiners[index].endRecord();
    });
  }
}

/** Joins a line that matches `start` with those after it that do not. A JSON line always stands alone. */
export class MultilineJoiner {
  /** The first line that it holds. */
  first: Line | undefined;
  #text = new TextBuilder();
  /** Its length without the blank lines at its end, which are part of the record only if more follows. */
  #length = 0;

  constructor(
    private readonly matcher: StartMatcher,
    private readonly maxBytes: number,
    private readonly next: (line: Line) => void,
    private readonly tooLarge: () => void,
  ) {}

  add(line: Line): void {
    this.matcher.enqueue(this, line);
  }

  flush(): void {
    this.matcher.enqueue(this, undefined);
  }

  join(line: Line, matchesStart: boolean): void {
    const { text } = line;
    if (looksLikeObject(text)) {
      this.endRecord();
      this.next(line);
      return;
    }
    const blank = isBlank(text);
    if (!blank && matchesStart) this.endRecord();
    if (this.first && this.#text.length + 1 + text.length > this.maxBytes) {
      this.tooLarge();
      this.endRecord();
    }
    if (blank && !this.first) return;
    this.#text.append(this.first ? `\n${text}` : text);
    if (!blank) this.#length = this.#text.length;
    this.first ??= line;
  }

  endRecord(): void {
    if (!this.first) return;
    const text = this.#text.toString().slice(0, this.#length);
    this.next(text.length === this.first.text.length ? this.first : { ...this.first, text });
    this.first = undefined;
    this.#text = new TextBuilder();
  }
}
