// The record that is being counted: its time, and its group under a `by`. It is read from the spans that ingest
// noted for the router, and the times that it noted, so the record is not scanned again.
import { FieldValues } from '../conditions/field-values.js';
import { type Span, viewOf } from '../json/tokens.js';
import { RecordFacts } from '../record/facts.js';
import type { Records } from '../record/records.js';
import { TimeReader } from '../record/time.js';
import type { Digest, Group } from './digest.js';
import { respelled, spellText } from './spelling.js';

/** A number or a boolean is text, as in `where`. `other` is null, an object or an array. */
const KIND = { missing: 0, text: 1, other: 2 };
const MAX_CACHED_WORDS = 10_000;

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
  readonly #values: FieldValues;
  readonly #times = new TimeReader();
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
      if (this.#values.select(by[index].place) || this.wordFor(by[index]) !== undefined) return true;
    return false;
  }

  /** Without `by`, a group is a key and a record's bytes around its time. */
  group(digest: Digest, by: readonly GroupField[] | undefined): Group {
    digest.begin();
    if (by) for (let index = 0; index < by.length; index++) this.#addField(digest, by[index]);
    else {
      const values = this.#values;
      const time = this.#timeSpan();
      this.#addWord(digest, values.key);
      digest.add(KIND.other, values.view, this.#start, time.start);
      digest.add(KIND.other, values.view, time.end, this.#end);
    }
    return digest.finish();
  }

  get #start(): number {
    const { records, index } = this.#values;
    return index === 0 ? 0 : records.ends[index - 1];
  }

  get #end(): number {
    return this.#values.records.ends[this.#values.index];
  }

  /** Where the record's time stands, or else its end. */
  #timeSpan(): Span {
    const values = this.#values;
    if (values.select(this.#timePlace) && this.#times.readValue(values.bytes, values)) return values;
    this.#facts ??= new RecordFacts({ times: this.#times });
    return this.#facts.read(values.bytes, this.#start).timeSpan() ?? { start: this.#end, end: this.#end };
  }

  #addField(digest: Digest, field: GroupField): void {
    const values = this.#values;
    const word = this.wordFor(field);
    if (word !== undefined) this.#addWord(digest, word);
    else if (!values.select(field.place)) digest.add(KIND.missing, values.view, 0, 0);
    else {
      const kind = values.isScalar ? KIND.text : KIND.other;
      const text = respelled(values.bytes, values.view, values);
      const quote = values.isString ? 1 : 0;
      if (text === undefined) digest.add(kind, values.view, values.start + quote, values.end - quote);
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
