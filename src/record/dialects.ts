// Levels that one logger writes in its own way: MongoDB's `"s":"F"`, or OpenTelemetry's numbers.
import { ByteCache } from '../json/byte-cache.js';
import type { Field, FieldFinder } from '../json/field-finder.js';
import { isScalar, textOf } from '../json/tokens.js';
import { DIALECTS } from './fields.js';

/** Its finder must look for DIALECT_FIELDS. */
export class Dialects {
  readonly #dialects: { field: Field; beside: Field[] | undefined; values: [string, RegExp][] }[];
  /** A record in any dialect has one of these fields. */
  readonly #marks: number;
  readonly #levels = new ByteCache<string | null>();

  constructor(private readonly finder: FieldFinder) {
    this.#marks = finder.group(Object.entries(DIALECTS).flatMap(([name, { beside }]) => beside ?? name));
    this.#dialects = Object.entries(DIALECTS).map(([name, { values, beside }]) => ({
      field: finder.field(name),
      beside: beside?.map((each) => finder.field(each)),
      values: Object.entries(values),
    }));
  }

  /** The standard level of the record last scanned. */
  level(): string | undefined {
    const { finder } = this;
    if (!finder.mayHaveAny(this.#marks)) return undefined;
    for (let index = 0; index < this.#dialects.length; index++) {
      const { field, beside } = this.#dialects[index];
      if (!finder.has(field) || (beside !== undefined && !beside.some(finder.has, finder))) continue;
      const known = this.#levels.get(index, finder.scanner.view, field.start, field.end);
      const level = known === undefined ? this.#learn(index) : known;
      if (level !== null) return level;
    }
    return undefined;
  }

  #learn(index: number): string | null {
    const { field, values } = this.#dialects[index];
    const { bytes, view } = this.finder.scanner;
    if (!isScalar(bytes, field)) return null;
    const text = textOf(bytes, field);
    const level = values.find(([, value]) => value.test(text))?.[0] ?? null;
    this.#levels.add(index, view, field.start, field.end, level);
    return level;
  }
}
