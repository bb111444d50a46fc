// Some records of a batch, gathered as the matches that a search yields.
import { ByteWriter } from '../json/byte-writer.js';
import type { Lines, Matches } from './matches.js';
import type { RecordReader } from './record-reader.js';

/** What tells records apart, by their index in the batch. */
export interface Identities {
  id(index: number): string | undefined;
  queues?(index: number): readonly string[];
  /** `match` is its index among the matches. */
  position(index: number, match: number): number;
}

export class Selection implements Matches {
  readonly count: number;
  readonly bytes: Buffer;
  readonly #ends: Uint32Array;
  /** The record that the reader was last turned to. */
  #read = -1;

  /** The bytes may lie in `output`. `reader` is for this alone while it lasts. */
  constructor(
    private readonly lines: Lines,
    private readonly chosen: Uint32Array,
    private readonly identities: Identities,
    private readonly reader: RecordReader,
    output = new ByteWriter(0),
  ) {
    this.count = chosen.length;
    const isAll = chosen.length === lines.count;
    this.#ends = isAll ? lines.ends : gather(lines, chosen, output);
    this.bytes = isAll ? lines.bytes : output.written();
  }

  offset(index: number): number {
    return index === 0 ? 0 : this.#ends[index - 1];
  }

  key(index: number): string {
    return this.lines.keys[this.lines.keyOf[this.chosen[index]]];
  }

  id(index: number): string | undefined {
    return this.identities.id(this.chosen[index]);
  }

  queues(index: number): readonly string[] {
    return this.identities.queues?.(this.chosen[index]) ?? [];
  }

  acceptedAt(index: number): number {
    return this.lines.acceptedAt(this.chosen[index]);
  }

  time(index: number): number {
    return this.#readerAt(index).time() ?? this.acceptedAt(index);
  }

  level(index: number): string {
    const key = this.key(index);
    return this.reader.levelOfAll(key) ?? this.#readerAt(index).level(key);
  }

  position(index: number): number {
    return this.identities.position(this.chosen[index], index);
  }

  #readerAt(index: number): RecordReader {
    if (this.#read !== index) this.reader.facts.read(this.bytes, this.offset(index));
    this.#read = index;
    return this.reader;
  }
}

function gather({ bytes, ends }: Lines, chosen: Uint32Array, output: ByteWriter): Uint32Array {
  output.clear();
  return chosen.map((index) => {
    output.copy(bytes, index === 0 ? 0 : ends[index - 1], ends[index]);
    return output.length;
  });
}
