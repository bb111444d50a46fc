// What a search yields, and how its caller follows it.
import type { ByteWriter } from '../json/byte-writer.js';
import type { Reporter } from '../support/reporter.js';
import { gather, type Lines } from './lines.js';
import type { RecordReader } from './record-reader.js';

/** Something that a search could not cover. */
export interface Gap {
  /** Only `unread` is a failure: records that are there could not be read. */
  kind: 'nothing-retained' | 'not-retained' | 'withheld' | 'unread';
  message: string;
  /** It compares the query's range with what is retained, before the search begins. */
  isOfRange?: boolean;
}

export interface SearchControl {
  /** The search then ends, with no error. */
  signal?: AbortSignal;
  /** The `position` of the last match that an earlier run of the same search gave. */
  after?: number;
  /** Reads retained records from the newest frame back. Positions then rise only within a frame. */
  reverse?: boolean;
  /** Spares the merging of files by time. */
  inAnyOrder?: boolean;
  /** In bytes on disk. */
  onProgress?(done: number, total: number): void;
  onGap?(gap: Gap): void;
  /** For advice on the input, and on steps that fail. */
  report?: Reporter;
}

/** What tells records apart, by their index among the lines. */
export interface Identities {
  id(index: number): string | undefined;
  queues?(index: number): readonly string[];
  position(index: number): number;
}

/** Matching records, oldest first. They last until the next ones are asked for. */
export class Matches {
  readonly count: number;
  /** The records back to back, each with its newline. */
  readonly bytes: Buffer;
  readonly #ends: Uint32Array;
  /** The record that the reader was last turned to. */
  #read = -1;

  /** `reader` and `output` are for this alone while it lasts. */
  constructor(
    private readonly lines: Lines,
    private readonly chosen: Uint32Array,
    private readonly identities: Identities,
    private readonly reader: RecordReader,
    output: ByteWriter,
  ) {
    this.count = chosen.length;
    const isAll = chosen.length === lines.count;
    this.#ends = isAll ? lines.ends : gather(lines, chosen, output);
    this.bytes = isAll ? lines.bytes : output.written();
  }

  /** Where a record starts in `bytes`. `offset(count)` is the end of the last. */
  offset(index: number): number {
    return index === 0 ? 0 : this.#ends[index - 1];
  }

  key(index: number): string {
    return this.lines.keys[this.lines.keyOf[this.chosen[index]]];
  }

  /** A record in a file has one only if it has a `logId`. */
  id(index: number): string | undefined {
    return this.identities.id(this.chosen[index]);
  }

  /** The retaining queues whose edits it shows. None for a record in a file. */
  queues(index: number): readonly string[] {
    return this.identities.queues?.(this.chosen[index]) ?? [];
  }

  acceptedAt(index: number): number {
    return this.lines.acceptedAt(this.chosen[index]);
  }

  /** Its own time in epoch milliseconds, or else `acceptedAt`. */
  time(index: number): number {
    return this.#readerAt(index).time() ?? this.acceptedAt(index);
  }

  level(index: number): string {
    const key = this.key(index);
    return this.reader.levelOfAll(key) ?? this.#readerAt(index).level(key);
  }

  /** It rises from each match to the next. See `SearchControl.after`. */
  position(index: number): number {
    return this.identities.position(this.chosen[index]);
  }

  #readerAt(index: number): RecordReader {
    if (this.#read !== index) this.reader.facts.read(this.bytes, this.offset(index));
    this.#read = index;
    return this.reader;
  }
}
