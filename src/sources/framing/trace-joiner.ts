import { type ByteText, isBlank } from './byte-text.js';
import { type Line, looksLikeObject } from './line.js';
import type { Joiner, MultilineRecord } from './multiline-record.js';
import { Trace, type Verdict } from './trace.js';

/** How much of a line is looked at. It bounds the time that any line can take. */
const HEAD_BYTES = 1000;
/** An exception's message may run to so many lines before its first frame. */
const MAX_UNDECIDED_LINES = 100;

/** Joins the lines of a stack trace to each other, and to the logged line that they explain. */
export class TraceJoiner implements Joiner {
  #trace: Trace | undefined;
  /** Lines after the record that a later one may show to be part of it. */
  #undecided: Line[] = [];
  /** The line that began the record before, if that was still held when this one began. */
  #before: ByteText | undefined;

  constructor(private readonly record: MultilineRecord) {}

  get first(): Line | undefined {
    return this.record.first;
  }

  add(line: Line): void {
    const verdict = this.#judge(line);
    if (verdict === 'maybe') this.#undecided.push(line);
    else if (verdict === 'joins') {
      for (const each of this.#undecided.splice(0)) this.record.append(each);
      this.record.append(line);
    } else if (this.#undecided.length > 0) {
      for (const each of [...this.#end(), line]) this.add(each);
    } else {
      this.#end();
      this.record.append(line);
      if (this.record.first) this.#trace = new Trace(line.text.slice(0, HEAD_BYTES));
    }
  }

  flush(): void {
    while (this.#trace) for (const line of this.#end()) this.add(line);
    this.#before = undefined;
  }

  #judge({ text }: Line): Verdict {
    const undecided = this.#undecided.length;
    if (!this.#trace || undecided === MAX_UNDECIDED_LINES) return 'starts';
    const held = this.#undecided.reduce((sum, line) => sum + line.text.length + 1, 0);
    if (looksLikeObject(text) || !this.record.hasRoomFor(held + text.length)) return 'starts';
    if (isBlank(text)) return undecided > 0 ? 'maybe' : 'joins';
    return this.#trace.judge(text.slice(0, HEAD_BYTES), undecided);
  }

  /** Gives the lines that turned out to be no part of the record. */
  #end(): Line[] {
    const { first } = this.record;
    const { level, standsAlone: isText } = this.#trace ?? {};
    this.record.end(
      level || isText ? { level, isText, before: this.#before?.slice(0, HEAD_BYTES) } : undefined,
    );
    this.#before = first?.text ?? this.#before;
    this.#trace = undefined;
    return this.#undecided.splice(0);
  }
}
