// The records of some frames that may match, copied together so that they are edited and filtered as one batch.
import { ByteWriter } from '../json/byte-writer.js';
import { endOfLine } from '../json/tokens.js';
import type { Levels } from '../record/levels.js';
import type { FrameView } from '../spool/frame.js';
import type { Label } from './labels.js';
import type { Lines } from './lines.js';
import type { Edit } from './views.js';

/** Some records on their way through edits, and where each stands among the candidates. */
interface Part {
  lines: Buffer;
  places: number[];
}

const MAX_RECORDS = 4096;

export class Candidates {
  count = 0;
  /** Their frames' time indexes show that all are in the query's range. */
  areInRange = true;
  readonly sequences = new Float64Array(MAX_RECORDS);
  readonly #acceptedAt = new Float64Array(MAX_RECORDS);
  readonly #ends = new Uint32Array(MAX_RECORDS);
  readonly #labelOf = new Uint32Array(MAX_RECORDS);
  readonly #labels: Label[] = [];
  readonly #placeOf = new Map<Label, number>();
  #bytes = new ByteWriter(0);
  #spare = new ByteWriter(0);

  constructor(private readonly maxBytes: number) {}

  get isFull(): boolean {
    return this.count === MAX_RECORDS || this.#bytes.length >= this.maxBytes;
  }

  labelOf(index: number): Label {
    return this.#labels[this.#labelOf[index]];
  }

  clear(): void {
    this.count = this.#labels.length = 0;
    this.areInRange = true;
    this.#placeOf.clear();
    this.#bytes.clear();
  }

  /** Takes the records at `indexes` from `from` on, but for those with no label, and tells how far it came. */
  add(
    frame: FrameView,
    indexes: ArrayLike<number>,
    from: number,
    labelAt: (label: number) => Label | null,
  ): number {
    const output = this.#bytes;
    /** For each of the frame's labels that was met: its place among ours, or -1 if it is left out. */
    const places = new Array<number>(frame.manifest.keys.length);
    let { count } = this;
    let size = output.length;
    let [runStart, runEnd] = [0, 0];
    let at = from;
    for (; at < indexes.length && count < MAX_RECORDS && size < this.maxBytes; at++) {
      const index = indexes[at];
      const label = frame.label(index);
      places[label] ??= this.#place(labelAt(label));
      if (places[label] < 0) continue;
      const start = frame.offset(index);
      if (start !== runEnd) {
        output.copy(frame.body, runStart, runEnd);
        runStart = start;
      }
      runEnd = frame.offset(index + 1);
      size += runEnd - start;
      this.#ends[count] = size;
      this.#labelOf[count] = places[label];
      this.sequences[count++] = frame.sequence(index);
    }
    output.copy(frame.body, runStart, runEnd);
    this.#acceptedAt.fill(frame.time, this.count, count);
    this.count = count;
    return at;
  }

  /** Gives each record the edits of its view, and tells how many records those have withheld. */
  edit(): number {
    const views = [...new Set(this.#labels.map(({ view }) => view))];
    if (views.every((view) => view.length === 0)) return 0;
    const stored = this.#bytes.written();
    const parts = views.map((view) => {
      const part = view.reduce((each, edit) => this.#apply(edit, each), this.#partWith(view, stored));
      // Views share edits, which reuse their buffers.
      return { ...part, lines: views.length > 1 ? Buffer.from(part.lines) : part.lines, done: 0, start: 0 };
    });
    if (parts[0].lines === stored) return 0;
    const partOf = this.#labels.map(({ view }) => parts[views.indexOf(view)]);
    const [output, before] = [this.#spare, this.count];
    output.clear();
    this.count = 0;
    for (let place = 0; place < before; place++) {
      const part = partOf[this.#labelOf[place]];
      if (part.places[part.done] !== place) continue;
      const end = endOfLine(part.lines, part.start) + 1;
      output.copy(part.lines, part.start, end);
      part.start = end;
      part.done++;
      this.#labelOf[this.count] = this.#labelOf[place];
      this.sequences[this.count] = this.sequences[place];
      this.#acceptedAt[this.count] = this.#acceptedAt[place];
      this.#ends[this.count++] = output.length;
    }
    [this.#bytes, this.#spare] = [output, this.#bytes];
    return before - this.count;
  }

  lines(levels: Levels): Lines {
    const { count } = this;
    return {
      bytes: this.#bytes.written(),
      count,
      ends: this.#ends.subarray(0, count),
      keys: this.#labels.map(({ key }) => key),
      keyOf: this.#labelOf.subarray(0, count),
      levels,
      acceptedAt: (index) => this.#acceptedAt[index],
    };
  }

  #place(label: Label | null): number {
    if (!label) return -1;
    let place = this.#placeOf.get(label);
    if (place === undefined) {
      place = this.#labels.push(label) - 1;
      this.#placeOf.set(label, place);
    }
    return place;
  }

  #partWith(view: readonly Edit[], all: Buffer): Part {
    const places: number[] = [];
    for (let place = 0; place < this.count; place++)
      if (this.#labels[this.#labelOf[place]].view === view) places.push(place);
    if (places.length === this.count) return { lines: all, places };
    const output = new ByteWriter(all.length);
    for (const place of places) output.copy(all, place === 0 ? 0 : this.#ends[place - 1], this.#ends[place]);
    return { lines: output.written(), places };
  }

  #apply(edit: Edit, { lines, places }: Part): Part {
    const edited = edit(
      lines,
      () => places.map((place) => this.#labels[this.#labelOf[place]].key),
      (index) => this.#acceptedAt[places[index]],
    );
    const withheld = new Set(edited.withheld);
    return {
      lines: edited.lines,
      places: withheld.size > 0 ? places.filter((_, at) => !withheld.has(at)) : places,
    };
  }
}
