// The record that is being counted: its time, and its group under a `by`. It is read from the spans that ingest
// noted for the router, and the times that it noted, so the record is not scanned again.
import { FieldValues } from '../conditions/field-values.js';
import { QUOTE } from '../json/ascii.js';
import { isScalar, type Span, viewOf } from '../json/tokens.js';
import { RecordFacts } from '../record/facts.js';
import { Levels } from '../record/levels.js';
import type { Records } from '../record/records.js';
import { TextHead } from '../record/text-head.js';
import { millisecondsOf, TimeReader } from '../record/time.js';
import type { Digest, Group } from './digest.js';
import { respelled, spellText } from './spelling.js';

/** A number or a boolean is text, as in `where`. `other` is null, an object or an array. */
const KIND = { missing: 0, text: 1, other: 2 };
const MAX_CACHED_WORDS = 10_000;
/** A container's runtime stamps a line a little later than the line does itself. */
const SAME_TIME_MS = 2000;

/** Where a batch came from. */
export interface Origin {
  /** Names its source and file. Within one stream, times mostly run forward. */
  stream: string;
  /** Its app has printed it on its own consoles. */
  printed: boolean;
}

/** One field of a `by`. */
export interface GroupField {
  name: string;
  /** Its place among the router's fields. */
  place: number;
  /** Its place among the key's words, or -1. */
  word: number;
}

export class Subject {
  /** The record's own time, or else `now`. Both are Unix milliseconds. */
  time = 0;
  now = 0;
  origin!: Origin;
  /** How far its stream's clock runs behind this one, if that is known. */
  lag: number | undefined;
  readonly #values: FieldValues;
  readonly #times = new TimeReader();
  readonly #head = new TextHead(new Levels({}), this.#times);
  readonly #messagePlace: number;
  readonly #timePlace: number;
  readonly #levelPlace: number;
  readonly #encoded = new Map<string, DataView>();
  #facts: RecordFacts | undefined;
  /** By the key's index in the batch. */
  #keyWords: (string[] | undefined)[] = [];

  /** `fields` are the router's. */
  constructor(
    private readonly fields: readonly string[],
    private readonly wordNames: readonly string[],
  ) {
    this.#values = new FieldValues(fields.length);
    this.#messagePlace = fields.indexOf('msg');
    this.#timePlace = fields.indexOf('time');
    this.#levelPlace = fields.indexOf('level');
  }

  get key(): string {
    return this.#values.key;
  }

  get level(): string {
    this.#values.select(this.#levelPlace);
    return this.#values.level();
  }

  /** With its newline. It lasts as long as the batch. */
  get line(): Buffer {
    return this.#values.bytes.subarray(this.#start, this.#end);
  }

  fieldsOf(by: readonly string[]): GroupField[] {
    return by.map((name) => ({ name, place: this.fields.indexOf(name), word: this.wordNames.indexOf(name) }));
  }

  load(records: Records, origin: Origin): void {
    this.#values.load(records);
    this.#keyWords = [];
    this.origin = origin;
    this.now = Date.now();
  }

  moveTo(index: number): void {
    const values = this.#values;
    values.index = index;
    const time = (values.records.times as Float64Array)[index];
    this.time = Number.isNaN(time) ? this.now : time;
  }

  /** The field's value where that is not the record's own: the level's name, or a word of the key. */
  wordFor({ place, word }: GroupField): string | undefined {
    if (place === this.#levelPlace) return this.level;
    const values = this.#values;
    if (word === -1 || values.select(place)) return undefined;
    const index = values.records.keyOf[values.index];
    this.#keyWords[index] ??= values.key.split('.');
    return this.#keyWords[index][word];
  }

  /** Whether the record has a value for some of these fields. */
  hasAny(by: readonly GroupField[]): boolean {
    for (let index = 0; index < by.length; index++)
      if (this.#spanOf(by[index].place) || this.wordFor(by[index]) !== undefined) return true;
    return false;
  }

  group(digest: Digest, by: readonly GroupField[] | undefined): Group {
    digest.begin();
    if (by) for (let index = 0; index < by.length; index++) this.#addField(digest, by[index]);
    else this.#addRecord(digest);
    return digest.finish();
  }

  get #start(): number {
    const { records, index } = this.#values;
    return index === 0 ? 0 : records.ends[index - 1];
  }

  get #end(): number {
    return this.#values.records.ends[this.#values.index];
  }

  /** Scans the record again, for what the router has not noted. */
  #scan(): RecordFacts {
    this.#facts ??= new RecordFacts({ times: this.#times });
    return this.#facts.read(this.#values.bytes, this.#start);
  }

  /** `msg` stands for the message under any logger's name for it. The span lasts until the next is asked for. */
  #spanOf(place: number): Span | undefined {
    if (this.#values.select(place)) return this.#values;
    return place === this.#messagePlace ? this.#scan().messageSpan() : undefined;
  }

  /** Where the record's time stands, or else its end. */
  #timeSpan(): Span {
    const values = this.#values;
    if (values.select(this.#timePlace) && this.#times.readValue(values.bytes, values)) return values;
    return this.#scan().timeSpan() ?? { start: this.#end, end: this.#end };
  }

  /** Where a message shows its record's own time, as a text line does. Any other time is part of what it says. */
  #timeIn(message: Span): Span | undefined {
    const span = this.#head.findTime(this.#values.bytes, message.start + 1, message.end - 1);
    const { time } = this.#head;
    return time && Math.abs(millisecondsOf(time) - this.time) >= SAME_TIME_MS ? undefined : span;
  }

  /** Its key, and its bytes apart from its time. */
  #addRecord(digest: Digest): void {
    const values = this.#values;
    const { start, end } = this.#timeSpan();
    const shown = values.select(this.#messagePlace) && values.start > end ? this.#timeIn(values) : undefined;
    this.#addWord(digest, values.key);
    digest.add(KIND.other, values.view, this.#start, start);
    this.#addAround(digest, end, this.#end, shown);
  }

  #addAround(digest: Digest, start: number, end: number, gap: Span | undefined): void {
    const { view } = this.#values;
    digest.add(KIND.other, view, start, gap?.start ?? end);
    if (gap) digest.add(KIND.other, view, gap.end, end);
  }

  #addField(digest: Digest, field: GroupField): void {
    const { bytes, view } = this.#values;
    const word = this.wordFor(field);
    const span = word === undefined ? this.#spanOf(field.place) : undefined;
    const shown = span && field.place === this.#messagePlace ? this.#timeIn(span) : undefined;
    if (word !== undefined) this.#addWord(digest, word);
    else if (!span) digest.add(KIND.missing, view, 0, 0);
    else if (shown) this.#addAround(digest, span.start, span.end, shown);
    else {
      const kind = isScalar(bytes, span) ? KIND.text : KIND.other;
      const text = respelled(bytes, view, span);
      const quote = bytes[span.start] === QUOTE ? 1 : 0;
      if (text === undefined) digest.add(kind, view, span.start + quote, span.end - quote);
      else digest.add(kind, viewOf(Buffer.from(text)), 0, Buffer.byteLength(text));
    }
  }

  #addWord(digest: Digest, word: string): void {
    let view = this.#encoded.get(word);
    if (!view) {
      if (this.#encoded.size >= MAX_CACHED_WORDS) this.#encoded.clear();
      view = viewOf(Buffer.from(spellText(word)));
      this.#encoded.set(word, view);
    }
    digest.add(KIND.text, view, 0, view.byteLength);
  }
}
