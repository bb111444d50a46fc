// Replaces the values at some paths, wherever they occur, and leaves every other byte as it is.
import { NEWLINE, OPEN_BRACE } from './ascii.js';
import { ByteWriter, Literal } from './byte-writer.js';
import { parsePath } from './paths.js';
import { Scanner } from './scanner.js';
import { endOfLine, INVALID, skipString } from './tokens.js';

const CENSOR = new Literal('"[Redacted]"');

/** What is left of broken JSON is searched with these. A value that is no string or scalar runs to the line's end. */
const LOOSE_NAME = /"([^"]*)"\s*:\s*/g;
const LOOSE_SCALAR = /[^"{[][^,}\]]*/y;

export class Redactor {
  readonly #scanner: Scanner;
  /** The last name in each path, as Latin-1 text of its bytes. */
  readonly #lastNames: Set<string>;
  #output: ByteWriter | undefined;
  /** All before this offset of the input is in the output. */
  #copied = 0;

  constructor(paths: readonly string[]) {
    // A wrapped line that was not UTF-8 holds its message twice.
    const parsed = (paths.includes('msg') ? [...paths, 'rawBase64'] : paths).map((path) => {
      const steps = parsePath(path);
      if (steps === undefined) throw new Error(`${JSON.stringify(path)} is not a field path`);
      return steps;
    });
    this.#scanner = new Scanner(
      parsed.map((steps) => ({ steps, slot: 0, whole: true })),
      { takeHits: () => this.#censorHits() },
    );
    const names = parsed.flatMap((steps) => steps.filter((step) => typeof step === 'string').slice(-1));
    this.#lastNames = new Set(names.map((name) => Buffer.from(name).toString('latin1')));
  }

  /**
   * Gives `lines` itself when nothing matched, else a new buffer with as many lines. A line that is no record
   * is searched for objects too. One that breaks off inside a secret loses the rest of its line.
   */
  redact(lines: Buffer): Buffer {
    const scanner = this.#scanner;
    this.#copied = 0;
    for (let start = lines.indexOf(OPEN_BRACE); start !== -1; ) {
      let end = scanner.scan(lines, start);
      this.#censorHits();
      if (end === INVALID) end = this.#censorByName(lines, scanner.brokeAt);
      start =
        lines[end] === NEWLINE && lines[end + 1] === OPEN_BRACE ? end + 1 : lines.indexOf(OPEN_BRACE, end);
    }
    const output = this.#output;
    this.#output = undefined;
    output?.copy(lines, this.#copied);
    return output?.written() ?? lines;
  }

  #censorHits(): void {
    const { bytes, hits, hitCount } = this.#scanner;
    for (let index = 0; index < hitCount; index++) {
      const { start, end } = hits[index];
      this.#censor(bytes, start, end === INVALID ? endOfLine(bytes, start) : end);
    }
  }

  /**
   * Past a fault, such as Python's NaN, paths cannot be followed. So in the rest of the line, any field that
   * is named like the end of one counts as a secret. Gives the line's end.
   */
  #censorByName(lines: Buffer, from: number): number {
    const end = endOfLine(lines, from);
    const rest = lines.toString('latin1', from, end);
    for (const { 0: leadIn, 1: name, index } of rest.matchAll(LOOSE_NAME)) {
      const start = index + leadIn.length;
      if (from + start < this.#copied || !this.#lastNames.has(name.slice(name.lastIndexOf('.') + 1)))
        continue;
      const stringEnd = rest[start] === '"' ? skipString(lines, this.#scanner.view, from + start) : INVALID;
      LOOSE_SCALAR.lastIndex = start;
      const scalarEnd = LOOSE_SCALAR.test(rest) ? from + LOOSE_SCALAR.lastIndex : end;
      this.#censor(lines, from + start, stringEnd === INVALID ? scalarEnd : stringEnd);
    }
    return end;
  }

  #censor(lines: Buffer, start: number, end: number): void {
    this.#output ??= new ByteWriter(lines.length + (lines.length >> 3));
    this.#output.copy(lines, this.#copied, start);
    this.#output.literal(CENSOR);
    this.#copied = end;
  }
}
