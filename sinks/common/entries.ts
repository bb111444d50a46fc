// Reads a batch as log entries: each record's time, and what its key says of it.
import { RecordFacts } from '../../src/record/facts.js';
import { Levels } from '../../src/record/levels.js';
import type { Lookup } from '../../src/record/placeholders.js';
import type { Instant } from '../../src/record/time.js';
import type { Batch, SinkContext } from '../../src/sink.js';
import type { Combination, PlaceholderValues } from './placeholder-values.js';

const MAX_KNOWN_KINDS = 16_384;
const MAX_LEVEL_LENGTH = 64;

export type Entries = Pick<Batch, 'count' | 'bytes' | 'offset' | 'key' | 'acceptedAt'>;
export type Vocabulary = Pick<SinkContext, 'keyWords'> & Partial<Pick<SinkContext, 'levels'>>;

/** What many records have in common. */
export interface Kind {
  key: string;
  system: string;
  level: string;
  /** The level on pino's scale, if it has a place there. */
  rank: number | undefined;
  type: string;
  /** The values of the sink's placeholders. */
  lookup: Lookup;
}

/** `Prepared` is whatever the caller wants worked out once for each kind of record, not once for each record. */
export class EntryReader<Prepared> {
  readonly facts: RecordFacts;
  readonly #keyWords: readonly string[];
  readonly #levels: Levels;
  readonly #prepare: (kind: Kind) => Prepared;
  readonly #placeholders: PlaceholderValues | undefined;
  /** By the values of the placeholders, if there are any, and then by key. */
  readonly #known = new Map<Combination | undefined, Map<string, Prepared>>();
  #knownCount = 0;
  readonly #time: Instant = { seconds: 0, nanos: 0 };

  /** `fields` are further ones to find, for `facts.span`. */
  constructor(
    { keyWords, levels }: Vocabulary,
    prepare: (kind: Kind) => Prepared,
    fields: string[] = [],
    placeholders?: PlaceholderValues,
  ) {
    this.facts = new RecordFacts({ levels, fields });
    this.#keyWords = keyWords;
    this.#levels = new Levels(levels);
    this.#prepare = prepare;
    this.#placeholders = placeholders;
  }

  /** Turns `facts` to a record, and gives its own time or else that of its acceptance. */
  read(entries: Entries, index: number): Instant {
    const own = this.facts.read(entries.bytes, entries.offset(index)).instant();
    if (own) return own;
    const ms = entries.acceptedAt(index);
    this.#time.seconds = Math.floor(ms / 1000);
    this.#time.nanos = Math.floor(ms % 1000) * 1e6;
    return this.#time;
  }

  preparedFor(entries: Entries, index: number): Prepared {
    const key = entries.key(index);
    const combination = this.#placeholders?.read(entries, index);
    return this.#known.get(combination)?.get(key) ?? this.#meet(key, combination, entries, index);
  }

  /** Has each kind prepared again. */
  forget(): void {
    this.#known.clear();
    this.#knownCount = 0;
  }

  /** A key that was given outright, as `orders.created` may be, need not name a level. Then the record does. */
  #meet(key: string, combination: Combination | undefined, entries: Entries, index: number): Prepared {
    const words = key.split('.');
    const [system, named, type] = ['system', 'level', 'type'].map(
      (name) => words[this.#keyWords.indexOf(name)],
    );
    const levelOfKey = this.#levels.known(named ?? '');
    const level =
      levelOfKey ??
      this.facts.read(entries.bytes, entries.offset(index)).level()?.slice(0, MAX_LEVEL_LENGTH) ??
      'info';
    const id = levelOfKey ? key : `${key}\n${level}`;
    let prepared = this.#known.get(combination)?.get(id);
    if (prepared === undefined) {
      const standard = { system: system || 'app', level, type: type || 'common' };
      const wordOf: Lookup = (name) =>
        Object.hasOwn(standard, name)
          ? standard[name as keyof typeof standard]
          : words[this.#keyWords.indexOf(name)];
      const lookup = (combination && this.#placeholders?.lookup(combination, wordOf)) ?? wordOf;
      prepared = this.#prepare({ key, ...standard, rank: this.#levels.rank(level), lookup });
      if (++this.#knownCount > MAX_KNOWN_KINDS) this.forget();
      this.#known.set(combination, (this.#known.get(combination) ?? new Map()).set(id, prepared));
    }
    return prepared;
  }
}
