// Sorts records by the prefix of their objects. The same layout and records always give the same prefixes.
import { DAY_MS, dateAt, OTHER, Template } from '../../src/record/placeholders.js';
import type { Batch } from '../../src/sink.js';
import { encodeHost, encodeWord } from '../common/names.js';
import { MAX_PREFIXES } from './limits.js';

const MAX_KNOWN_KEYS = 16_384;

/** All that decides which records share an object, and where it goes. */
export interface Layout {
  prefix: string;
  keyWords: readonly string[];
  hostname: string;
  size: number;
}

export class Prefixes {
  overflowed = false;
  readonly #template: Template;
  readonly #used = new Set<string>();
  /** For the records of `#day`. */
  readonly #byKey = new Map<string, string>();
  #day = Number.NaN;

  constructor(private readonly layout: Layout) {
    this.#template = new Template(layout.prefix);
  }

  /** The indexes of the batch's records, by prefix. */
  group(batch: Batch): Map<string, number[]> {
    const groups = new Map<string, number[]>();
    for (let index = 0; index < batch.count; index++) {
      const day = Math.floor(batch.acceptedAt(index) / DAY_MS);
      if (day !== this.#day || this.#byKey.size > MAX_KNOWN_KEYS) this.#byKey.clear();
      this.#day = day;
      const key = batch.key(index);
      const prefix = this.#byKey.get(key) ?? this.#meet(key);
      const group = groups.get(prefix);
      if (group) group.push(index);
      else groups.set(prefix, [index]);
    }
    return groups;
  }

  #meet(key: string): string {
    let prefix = this.#fill(key.split('.'));
    if (this.#used.size < MAX_PREFIXES) this.#used.add(prefix);
    if (!this.#used.has(prefix)) {
      this.overflowed = true;
      prefix = this.#fill([]);
    }
    this.#byKey.set(key, prefix);
    return prefix;
  }

  #fill(words: readonly string[]): string {
    const { keyWords, hostname } = this.layout;
    return this.#template.fill((name) => {
      if (name === 'date') return dateAt(this.#day * DAY_MS);
      if (!keyWords.includes(name)) return encodeHost(hostname);
      return encodeWord(words[keyWords.indexOf(name)] || OTHER);
    });
  }
}
