// Builds the key of the record that a finder has just scanned. Keys are remembered word by word under their
// fields' raw bytes, so a key that was seen before costs no string.
import { QUOTE } from '../json/ascii.js';
import { ByteCache } from '../json/byte-cache.js';
import type { Field, FieldFinder } from '../json/field-finder.js';
import { isScalar, textOf } from '../json/tokens.js';
import { Dialects } from './dialects.js';
import { joinWords, keyProblem, type WordRule } from './key.js';
import type { Levels } from './levels.js';

export const KEY_FIELD = 'logKey';

/** The first words of a key: those before, and one more. The root has none. */
interface KeyPrefix {
  readonly before: KeyPrefix | undefined;
  readonly word: string;
  /** The cache scope of the words that follow it. */
  readonly scope: number;
  /** What follows it when no field gives the next word. */
  byDefault: KeyPrefix | undefined;
  /** What follows it for each level that a dialect gives. */
  byLevel: Map<string, KeyPrefix> | undefined;
  key: BuiltKey | undefined;
}

/** The same object for as long as the key is remembered, so that the reader can note its index in a batch. */
export interface BuiltKey {
  readonly text: string;
  batch: number;
  index: number;
}

interface Word {
  readonly rule: WordRule;
  readonly isLevel: boolean;
  fields: readonly Field[];
  /** The finder's group of all that may be among `fields`. */
  readonly group: number;
  fallback: string;
}

const GIVEN_KEYS = -1;
/** Far more than the cache holds: else words that never repeat would keep replacing what is in it. */
const FORGET_AFTER_PREFIXES = 100_000;

export class KeyBuilder {
  /** The field that gave the last key its level, if one did. */
  levelField: Field | undefined = undefined;
  /** Otherwise the level that a dialect gave it, if one did. */
  dialectLevel: string | undefined = undefined;

  readonly #words: Word[];
  readonly #dialects: Dialects | undefined;
  /** null stands for a value that gives no word. */
  readonly #prefixes = new ByteCache<KeyPrefix | null>();
  #scopes = 0;
  #root = this.#prefix(undefined, '');

  constructor(
    rules: readonly WordRule[],
    private readonly finder: FieldFinder,
    private readonly levels: Levels,
  ) {
    this.#words = rules.map((rule) => {
      const isLevel = rule.name === 'level';
      const group = finder.group(isLevel ? rule.fields : [...rule.fields, ...rule.fallbackFields]);
      return { rule, isLevel, fields: [], group, fallback: '' };
    });
    this.#dialects = rules[1].fallbackFields.length > 0 ? new Dialects(finder) : undefined;
  }

  /** The level of a record that shows none. */
  get defaultLevel(): string {
    return this.#words[1].fallback;
  }

  /** Sets the default words, whose placeholders `fill` replaces. */
  setDefaults(fill: (template: string) => string): void {
    for (const word of this.#words) {
      const { fields, fallbackFields, preset, lastResort } = word.rule;
      const fallback = this.#wordOf(word, fill(preset ?? ''));
      const names = fallback === undefined && !word.isLevel ? [...fields, ...fallbackFields] : fields;
      word.fields = names.map((name) => this.finder.field(name));
      if (word.fallback !== (fallback ?? lastResort)) this.#forget();
      word.fallback = fallback ?? lastResort;
    }
  }

  build(): BuiltKey {
    if (this.#scopes > FORGET_AFTER_PREFIXES) this.#forget();
    let prefix = this.#root;
    const words = this.#words;
    for (let index = 0; index < words.length; index++) prefix = this.#extend(prefix, words[index]);
    prefix.key ??= { text: joinWords(wordsOf(prefix)), batch: -1, index: 0 };
    return prefix.key;
  }

  /** The key that `field` gives outright, if it holds one. */
  given(field: Field): BuiltKey | undefined {
    const { bytes, view } = this.finder.scanner;
    let prefix = this.#prefixes.get(GIVEN_KEYS, view, field.start, field.end);
    if (prefix === undefined) {
      const text = textOf(bytes, field);
      const valid = bytes[field.start] === QUOTE && text !== '' && keyProblem(text) === undefined;
      prefix = this.#prefix(undefined, '');
      if (valid) prefix.key = { text, batch: -1, index: 0 };
      this.#prefixes.add(GIVEN_KEYS, view, field.start, field.end, prefix);
    }
    return prefix?.key;
  }

  #extend(prefix: KeyPrefix, word: Word): KeyPrefix {
    const finder = this.finder;
    const { fields } = word;
    const count = finder.mayHaveAny(word.group) ? fields.length : 0;
    for (let index = 0; index < count; index++) {
      const field = fields[index];
      if (!finder.has(field)) continue;
      const known = this.#prefixes.get(prefix.scope, finder.scanner.view, field.start, field.end);
      const longer = known === undefined ? this.#learn(prefix, word, field) : known;
      if (longer === null) continue;
      if (word.isLevel) this.levelField = field;
      return longer;
    }
    if (word.isLevel) {
      this.levelField = undefined;
      this.dialectLevel = this.#dialects?.level();
      if (this.dialectLevel !== undefined) return this.#withLevel(prefix, this.dialectLevel);
    }
    prefix.byDefault ??= this.#prefix(prefix, word.fallback);
    return prefix.byDefault;
  }

  #withLevel(prefix: KeyPrefix, level: string): KeyPrefix {
    prefix.byLevel ??= new Map();
    if (!prefix.byLevel.has(level)) prefix.byLevel.set(level, this.#prefix(prefix, level));
    return prefix.byLevel.get(level) as KeyPrefix;
  }

  #learn(prefix: KeyPrefix, word: Word, field: Field): KeyPrefix | null {
    const { bytes, view } = this.finder.scanner;
    if (!isScalar(bytes, field)) return null;
    const text = this.#wordOf(word, textOf(bytes, field));
    const longer = text === undefined ? null : this.#prefix(prefix, text);
    this.#prefixes.add(prefix.scope, view, field.start, field.end, longer);
    return longer;
  }

  #wordOf(word: Word, value: string): string | undefined {
    // A JSON escape can spell half of a surrogate pair, which no stored key could hold.
    const text = value.toWellFormed();
    return word.isLevel ? this.levels.name(text) : text || undefined;
  }

  #prefix(before: KeyPrefix | undefined, word: string): KeyPrefix {
    return { before, word, scope: this.#scopes++, byDefault: undefined, byLevel: undefined, key: undefined };
  }

  #forget(): void {
    this.#prefixes.clear();
    this.#scopes = 0;
    this.#root = this.#prefix(undefined, '');
  }
}

function wordsOf({ before, word }: KeyPrefix): string[] {
  if (before === undefined) return [];
  const words = wordsOf(before);
  words.push(word);
  return words;
}
