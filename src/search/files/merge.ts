// Merges the matches of several files by their times, as `sort -m` would. Each file's own order is kept.
// A file is opened only when its first time is reached, so a log's rotated files are read one after another.
import { ByteWriter } from '../../json/byte-writer.js';
import type { Reporter } from '../../support/reporter.js';
import type { Lines } from '../lines.js';
import type { RecordReader } from '../record-reader.js';

export interface MergeInput {
  /** The time of the file's first record. Without one, the file comes whole, before the next that has one. */
  firstMs: number | undefined;
  /** Gives batches that are never empty, and last until it is asked for the next. */
  open(alreadyOpen: number): AsyncGenerator<Lines>;
}

/** Each takes a descriptor and buffers. A further file waits for one of these to end. */
const MAX_OPEN = 128;

/** The next match of an open file. */
class Cursor {
  lines!: Lines;
  index = 0;

  constructor(
    readonly order: number,
    readonly batches: AsyncGenerator<Lines>,
    public time: number,
    private readonly reader: RecordReader | undefined,
  ) {}

  /** A record with no time stays beside the one before it. */
  timeAt(index: number): number {
    this.reader?.facts.read(this.lines.bytes, index === 0 ? 0 : this.lines.ends[index - 1]);
    return this.reader?.time() ?? this.time;
  }

  isAfter(other: Cursor): boolean {
    return this.time === other.time ? this.order > other.order : this.time > other.time;
  }
}

/** Records from several files, as one batch. */
class MergedBatch {
  readonly #bytes = new ByteWriter(0);
  #ends: number[] = [];
  #keys: string[] = [];
  #acceptedAt: number[] = [];
  #levels!: Lines['levels'];

  add({ lines, index }: Cursor): void {
    this.#bytes.copy(lines.bytes, index === 0 ? 0 : lines.ends[index - 1], lines.ends[index]);
    this.#ends.push(this.#bytes.length);
    this.#keys.push(lines.keys[lines.keyOf[index]]);
    this.#acceptedAt.push(lines.acceptedAt(index));
    this.#levels = lines.levels;
  }

  *flush(): Generator<Lines> {
    if (this.#ends.length === 0) return;
    const ends = Uint32Array.from(this.#ends);
    yield {
      bytes: this.#bytes.written(),
      count: ends.length,
      ends,
      keys: this.#keys,
      keyOf: ends.map((_, index) => index),
      levels: this.#levels,
      acceptedAt: (index) => this.#acceptedAt[index],
    };
    this.#bytes.clear();
    [this.#ends, this.#keys, this.#acceptedAt] = [[], [], []];
  }
}

/** `files` are in the order of their first times. */
export async function* mergeByTime(
  files: readonly MergeInput[],
  reader: RecordReader,
  report: Reporter,
): AsyncGenerator<Lines> {
  const starts = new Float64Array(files.length + 1).fill(Infinity);
  for (let at = files.length - 1; at >= 0; at--) starts[at] = files[at].firstMs ?? starts[at + 1];
  /** The earliest comes first. */
  const open: Cursor[] = [];
  const merged = new MergedBatch();
  let opened = 0;

  function moveFirstTo(index: number): void {
    const cursor = open[0];
    cursor.index = index;
    cursor.time = cursor.timeAt(index);
    let at = 1;
    for (; at < open.length && cursor.isAfter(open[at]); at++) open[at - 1] = open[at];
    open[at - 1] = cursor;
  }

  try {
    while (open.length > 0 || opened < files.length) {
      const first = open.at(0);
      if (open.length === MAX_OPEN && starts[opened] < open[0].time)
        report.once('crowded', `over ${MAX_OPEN} files overlap in time, so some records come out of order`);
      const nextStart = open.length < MAX_OPEN ? starts[opened] : Infinity;
      if (!first || nextStart < first.time) {
        const file = files[opened];
        const timed = file.firstMs === undefined ? undefined : reader;
        open.unshift(new Cursor(opened++, file.open(open.length), nextStart, timed));
      } else if (first.index === 0 && open.length === 1 && first.timeAt(first.lines.count - 1) <= nextStart) {
        yield* merged.flush();
        yield first.lines;
      } else {
        merged.add(first);
        if (first.index + 1 < first.lines.count) {
          moveFirstTo(first.index + 1);
          continue;
        }
      }
      yield* merged.flush();
      const batch = await open[0].batches.next();
      if (batch.done) open.shift();
      else {
        open[0].lines = batch.value;
        moveFirstTo(0);
      }
    }
  } finally {
    for (const { batches } of open) await batches.return(undefined);
  }
}
