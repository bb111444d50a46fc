// Assembles the messages of one sequence of lines: a container runtime's pieces become lines, and lines become
// pretty-printed objects or stack traces.
import type { Container } from '../../ingest/input.js';
import type { FramingOptions } from '../options.js';
import { type ByteText, TextBuilder, toBytes, withoutCr } from './byte-text.js';
import { isDue, type Line, UNFINISHED_TEXT_MS } from './line.js';
import { type Joiner, MultilineRecord } from './multiline-record.js';
import { ObjectJoiner } from './object-joiner.js';
import type { Output } from './output.js';

export interface AssemblerState {
  /** For this many bytes after the checkpoint, its lines are in records already. */
  skip?: number;
  /** The next pieces are the rest of a line that was refused. */
  refusing?: boolean;
  /** The start of a split line, from the file before this one. */
  carried?: { text: ByteText; container?: Container };
}

export class Assembler {
  /** When its latest line came, by the container runtime's clock. */
  heardAtMs = Infinity;
  readonly #objects: ObjectJoiner;
  readonly #multiline: Joiner | undefined;
  #skipUntil: number;
  #refusing: boolean;
  /** The pieces of a split line so far. */
  #pieces: Line | undefined;
  /** The text that is yet to be added to `#pieces`. */
  #laterPieces: TextBuilder | undefined;

  constructor(
    private readonly options: FramingOptions,
    private readonly output: Output,
    joinerOf: ((record: MultilineRecord) => Joiner) | undefined,
    position: number,
    state: AssemblerState = {},
  ) {
    const { maxRecord } = options;
    const write = (line: Line): void => output.message(line);
    const joiner = joinerOf?.(new MultilineRecord(maxRecord, write, () => output.advise('splitMultiline')));
    this.#multiline = joiner;
    this.#objects = new ObjectJoiner(maxRecord, joiner ? (line) => joiner.add(line) : write, () =>
      output.advise('largeDocument'),
    );
    this.#skipUntil = position + (state.skip ?? 0);
    this.#refusing = state.refusing ?? false;
    if (state.carried) this.#carry(state.carried, position);
  }

  /** The first line that it holds. */
  get first(): Line | undefined {
    return this.#multiline?.first ?? this.#objects.first ?? this.#pieces;
  }

  /** What a new assembler at `checkpoint` must know, when lines have been added up to `position`. */
  stateAt(checkpoint: number, position: number): AssemblerState | undefined {
    const { first } = this;
    const skip = (first?.position ?? Math.max(position, this.#skipUntil)) - checkpoint;
    const carried =
      first?.carried === undefined ? undefined : { text: first.carried, container: first.container };
    return skip > 0 || this.#refusing || carried ? { skip, refusing: this.#refusing, carried } : undefined;
  }

  add(line: Line, partial = false): void {
    if (line.position < this.#skipUntil) return;
    if (this.#refusing) {
      this.#refusing = partial;
      return;
    }
    if (this.#pieces) {
      this.#laterPieces ??= new TextBuilder();
      this.#laterPieces.append(line.text);
    } else this.#pieces = line;
    const length = this.#pieces.text.length + (this.#laterPieces?.length ?? 0);
    if (line.container && length > this.options.maxRecord) {
      this.#joinPieces();
      this.output.refuse(toBytes(this.#pieces.text), this.#pieces.position);
      this.#pieces = undefined;
      this.#refusing = partial;
      this.#flushWholeLines();
    } else if (!partial) this.#finishLine();
  }

  isClosedBy(text: ByteText): boolean {
    return this.#objects.isClosedBy(text);
  }

  /** Passes on what is due after `idleMs` without a line. */
  idle(idleMs: number): void {
    this.#joinPieces();
    if (this.#pieces && isDue(this.#pieces.text, idleMs)) this.#finishLine();
    if (idleMs >= UNFINISHED_TEXT_MS) this.#objects.flush();
    else if (this.#pieces || this.#objects.first) return;
    if (idleMs >= (this.options.multiline?.timeout ?? 0)) this.#multiline?.flush();
  }

  rotate(): void {
    this.#flushWholeLines();
    this.#skipUntil = 0;
    this.#joinPieces();
    if (this.#pieces) this.#carry(this.#pieces, 0);
  }

  flush(): void {
    this.#finishLine();
    this.#flushWholeLines();
  }

  #carry({ text, container }: NonNullable<AssemblerState['carried']>, position: number): void {
    this.#pieces = { text, position, container, carried: text };
  }

  #joinPieces(): void {
    if (this.#pieces && this.#laterPieces) this.#pieces.text += this.#laterPieces.toString();
    this.#laterPieces = undefined;
  }

  #finishLine(): void {
    this.#joinPieces();
    const line = this.#pieces;
    if (!line) return;
    this.#pieces = undefined;
    if (line.container) line.text = withoutCr(line.text);
    this.#objects.add(line);
  }

  #flushWholeLines(): void {
    this.#objects.flush();
    this.#multiline?.flush();
  }
}
