// A file source's `pathFields`. They replace a record's own, so that a program cannot pass for another.
import { Literal } from '../json/byte-writer.js';
import { Editor } from '../json/editor.js';
import { FieldFinder } from '../json/field-finder.js';
import { endOfLine, INVALID, type Span } from '../json/tokens.js';
import { isSpan, newValue, RecordTree } from '../json/tree.js';
import { namesIn, PathPattern } from './path-pattern.js';
import { setField } from './steps/fields.js';
import type { Tree } from './steps/step.js';

/** As in app.log.1, app.log-20260304.gz and 0.log.20260304-050607. */
const ROTATION_SUFFIX = /(?:[._-]\d[\dT_.-]*)?(?:\.gz)?$/;
const EMPTY_RECORD = Buffer.from('{}');

export class PathFields {
  readonly #patterns: PathPattern[];
  readonly #names: string[];
  readonly #finder: FieldFinder;
  /** The fields, and the objects on the way to them. */
  readonly #touched: number;
  readonly #editor = new Editor();
  #values: ReadonlyMap<string, string> | undefined;
  /** All the fields, for a record that has none of them. */
  #members = new Literal('');

  constructor(patterns: readonly string[], baseDir: string) {
    this.#patterns = patterns.map((pattern) => new PathPattern(pattern, baseDir));
    this.#names = namesIn(patterns);
    this.#finder = new FieldFinder(this.#names);
    this.#touched = this.#finder.group(
      this.#names.flatMap((name) =>
        name.split('.').map((_, depth, words) => words.slice(0, depth + 1).join('.')),
      ),
    );
  }

  /** Takes the fields from the first of a file's paths that matches, and tells whether one does. */
  setPaths(paths: readonly string[]): boolean {
    this.#values = this.#match(paths) ?? this.#match(paths.map((path) => path.replace(ROTATION_SUFFIX, '')));
    if (!this.#values) return false;
    const pieces = this.#piecesOf(EMPTY_RECORD, { start: 0, end: EMPTY_RECORD.length });
    this.#members = new Literal(pieces.filter((piece) => !isSpan(piece)).join(''));
    return true;
  }

  /** For placeholders. It is empty if the path gave none, and undefined if no pattern has such a field. */
  placeholder(name: string): string | undefined {
    return this.#values?.get(name) ?? (this.#names.includes(name) ? '' : undefined);
  }

  /** Lines that are no records are left as they are. */
  apply(lines: Buffer): Buffer {
    if (!this.#values) return lines;
    const editor = this.#editor.begin(lines);
    for (let start = 0; start < lines.length; ) {
      const end = this.#finder.scan(lines, start);
      if (end !== INVALID && !(this.#finder.mayHaveAny(this.#touched) && this.#merge(lines, { start, end })))
        editor.appendField(end).literal(this.#members);
      start = endOfLine(lines, end === INVALID ? start : end) + 1;
    }
    return editor.finish();
  }

  #match(paths: readonly string[]): Map<string, string> | undefined {
    return paths.flatMap((path) => this.#patterns.flatMap((pattern) => pattern.match(path) ?? []))[0];
  }

  /** False if the record is too large to edit. Fields that are appended still win, as the last of their name. */
  #merge(lines: Buffer, record: Span): boolean {
    let stop = record.start;
    try {
      for (const piece of this.#piecesOf(lines, record)) {
        if (!isSpan(piece)) this.#editor.replace(stop, stop).text(piece);
        else {
          if (piece.start !== stop) this.#editor.replace(stop, piece.start);
          stop = piece.end;
        }
      }
      return true;
    } catch (error) {
      if (error instanceof RangeError) return false;
      throw error;
    }
  }

  #piecesOf(lines: Buffer, record: Span): (Span | string)[] {
    const tree: Tree = new RecordTree(lines, record);
    for (const [name, value] of this.#values ?? [])
      setField(tree, name, () => newValue(JSON.stringify(value)));
    return tree.pieces() as (Span | string)[];
  }
}
