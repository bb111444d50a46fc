// The values of a sink's placeholders for each record, where every new value makes a new stream or index.
// Invariant: a placeholder has at most `maxValues` values in use. Any further one is OTHER.
import { ByteCache } from '../../src/json/byte-cache.js';
import { type Field, FieldFinder } from '../../src/json/field-finder.js';
import { isScalar, textOf } from '../../src/json/tokens.js';
import {
  builtInValue,
  DAY_MS,
  fieldOf,
  type Lookup,
  OTHER,
  SINK_NAMES,
  Template,
} from '../../src/record/placeholders.js';
import type { Batch, SinkContext } from '../../src/sink.js';
import { formatCount } from '../../src/support/units.js';

const MAX_VALUE_LENGTH = 256;
const MAX_COMBINATIONS = 16_384;

export interface Bound {
  maxValues: number;
  /** A value that is unused for this long, or at most twice that, gives up its place. */
  idleMs: number;
}

/** The day of a record and the values of its fields. It is the same object for records that agree in them. */
export interface Combination {
  readonly time: number;
  readonly values: ReadonlyMap<string, string | undefined>;
  readonly longer: Map<string | undefined, Combination>;
}

/** The values that one placeholder has had in this period, and those that it had only in the one before. */
interface InUse {
  recent: Set<string>;
  older: Set<string>;
}

/** Without this, a typing error in a placeholder's name would go unnoticed. */
export function reportMissing(name: string, { id, report }: Pick<SinkContext, 'id' | 'report'>): void {
  report.once(`${id} missing ${name}`, `${id}: some records have no field that gives {${name}} a value`);
}

export class PlaceholderValues {
  readonly #fields: { name: string; field: Field }[];
  readonly #finder: FieldFinder;
  readonly #inUse = new Map<string, InUse>();
  /** By field, under the bytes of its JSON. null stands for a value that gives no text. */
  readonly #texts = new ByteCache<string | null>();
  #root: Combination = { time: Number.NaN, values: new Map(), longer: new Map() };
  #combinations = 0;
  #periodStart = 0;

  constructor(
    texts: readonly string[],
    private readonly bound: Bound,
    private readonly context: Pick<SinkContext, 'id' | 'keyWords' | 'report'>,
  ) {
    const names = new Set(texts.flatMap((text) => new Template(text).names));
    const paths = [...names].flatMap((name) => {
      const path = fieldOf(name, [...context.keyWords, ...SINK_NAMES]);
      return path === undefined ? [] : [{ name, path }];
    });
    this.#finder = new FieldFinder(paths.map(({ path }) => path));
    this.#fields = paths.map(({ name, path }) => ({ name, field: this.#finder.field(path) }));
    for (const name of names) this.#inUse.set(name, { recent: new Set(), older: new Set() });
  }

  read(batch: Pick<Batch, 'bytes' | 'offset' | 'acceptedAt'>, index: number): Combination {
    // The time of acceptance, not of sending, so that a repeat gets the same values.
    const time = batch.acceptedAt(index);
    if (time - this.#periodStart >= this.bound.idleMs) this.#startPeriod(time);
    const isSameDay = time >= this.#root.time && time < this.#root.time + DAY_MS;
    if (!isSameDay || this.#combinations > MAX_COMBINATIONS) this.#startCombinations(time);
    let combination = this.#root;
    if (this.#fields.length > 0) this.#finder.scan(batch.bytes, batch.offset(index));
    for (let at = 0; at < this.#fields.length; at++) {
      const text = this.#textOf(at);
      combination = combination.longer.get(text) ?? this.#extend(combination, this.#fields[at].name, text);
    }
    return combination;
  }

  /** `wordOf` gives a word of the record's key by its name. */
  lookup({ time, values }: Combination, wordOf: Lookup): Lookup {
    return (name) => {
      if (values.has(name)) return values.get(name);
      if (name === 'date' || !this.context.keyWords.includes(name)) return builtInValue(name, { time });
      const word = wordOf(name);
      return word ? this.#admit(name, word) : undefined;
    };
  }

  #textOf(at: number): string | undefined {
    const { name, field } = this.#fields[at];
    const { bytes, view } = this.#finder.scanner;
    if (!this.#finder.has(field) || !isScalar(bytes, field)) return undefined;
    let text = this.#texts.get(at, view, field.start, field.end);
    if (text === undefined) {
      // The copy lets go of the rest of a long value, and mends half a surrogate pair.
      const own = Buffer.from(textOf(bytes, field).slice(0, MAX_VALUE_LENGTH)).toString();
      text = own === '' ? null : this.#admit(name, own);
      if (text !== OTHER) this.#texts.add(at, view, field.start, field.end, text);
    }
    return text ?? undefined;
  }

  #admit(name: string, value: string): string {
    const { recent, older } = this.#inUse.get(name) as InUse;
    const { maxValues } = this.bound;
    if (recent.has(value) || older.delete(value) || recent.size + older.size < maxValues) {
      recent.add(value);
      return value;
    }
    const { id, report } = this.context;
    report.once(
      `${id} maxValues ${name}`,
      `${id}: {${name}} has ${formatCount(maxValues, 'value')} (maxValues); further ones count as ${OTHER}`,
    );
    return OTHER;
  }

  #extend(shorter: Combination, name: string, text: string | undefined): Combination {
    if (text === undefined) reportMissing(name, this.context);
    const longer = { time: shorter.time, values: new Map(shorter.values).set(name, text), longer: new Map() };
    shorter.longer.set(text, longer);
    this.#combinations++;
    return longer;
  }

  /** With the caches gone, each value that is still in use is admitted again. */
  #startPeriod(time: number): void {
    const follows = time - this.#periodStart < 2 * this.bound.idleMs;
    for (const inUse of this.#inUse.values()) {
      inUse.older = follows ? inUse.recent : new Set();
      inUse.recent = new Set();
    }
    this.#periodStart = time;
    this.#texts.clear();
    this.#startCombinations(time);
  }

  #startCombinations(time: number): void {
    this.#root = { time: time - (time % DAY_MS), values: new Map(), longer: new Map() };
    this.#combinations = 0;
  }
}
