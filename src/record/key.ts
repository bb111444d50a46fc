// What a key is, and which fields its words come from.
import { DIALECT_FIELDS, LEVEL_FIELDS } from './fields.js';
import type { KeyOption } from './options.js';

export const MAX_KEY_BYTES = 255;

export const SYSTEM_FIELDS = ['system', 'service', 'service.name', 'serviceContext.service', 'app', 'name'];
/** A logger's name is often a class or a module, so it gives the system only when no default is set. */
export const LOGGER_FIELDS = ['logger', 'logger_name', 'log.logger', 'SourceContext', 'label', 'logName'];

export interface WordRule {
  name: string;
  fields: readonly string[];
  /** Tried when `fields` give no word: a system's only if the config has no default, and a level's as dialects. */
  fallbackFields: readonly string[];
  /** The config's default. It may hold placeholders. */
  preset: string | undefined;
  lastResort: string;
}

type StandardRule = Pick<WordRule, 'fields' | 'lastResort'> & Partial<WordRule>;

const STANDARD_WORDS: ReadonlyMap<string, StandardRule> = new Map([
  ['system', { fields: SYSTEM_FIELDS, fallbackFields: LOGGER_FIELDS, lastResort: 'app' }],
  ['level', { fields: LEVEL_FIELDS, fallbackFields: DIALECT_FIELDS, lastResort: 'info' }],
  ['type', { fields: ['type'], lastResort: 'common' }],
]);

/** Why a key that was given outright cannot be used, if it cannot. */
export function keyProblem(key: string): string | undefined {
  const size = Buffer.byteLength(key);
  return size > MAX_KEY_BYTES
    ? `a key is at most ${MAX_KEY_BYTES} bytes, and this one has ${size}`
    : undefined;
}

export function keyWordNames(key: KeyOption): string[] {
  return [...new Set([...STANDARD_WORDS.keys(), ...Object.keys(key)])];
}

export interface AppKeying {
  /**
   * The system of an app's records, where the app knows it, or empty if it knows that there is none. By default
   * only a record's `system` field then comes before it.
   */
  system?: string;
}

/** A source's `key` and `defaults` come before the config's `key`. */
export function wordRules(
  key: KeyOption,
  source: { key: KeyOption; defaults: Record<string, string> } & AppKeying,
): WordRule[] {
  const defaults = new Map(Object.entries(source.defaults));
  return keyWordNames({ ...key, ...source.key }).map((name) => {
    const known = name === 'system' ? source.system : undefined;
    const { fields = known === undefined ? undefined : [name], default: preset } = {
      ...key[name],
      ...source.key[name],
    };
    const standard = STANDARD_WORDS.get(name) ?? { fields: [name], lastResort: 'none' };
    return {
      name,
      fields: fields ?? standard.fields,
      fallbackFields: (fields === undefined && standard.fallbackFields) || [],
      preset: known || (defaults.get(name) ?? preset),
      lastResort: standard.lastResort,
    };
  });
}

/** Makes a key of any words. When they do not fit, the longest are cut, so that a long system spares the level. */
export function joinWords(values: readonly string[]): string {
  const words = values.map((value) => (value.includes('.') ? value.replaceAll('.', '_') : value));
  const key = words.join('.');
  if (key.length * 3 <= MAX_KEY_BYTES || keyProblem(key) === undefined) return key;

  let room = MAX_KEY_BYTES - (words.length - 1);
  let uncut = words.length;
  for (const size of words.map((word) => Buffer.byteLength(word)).sort((a, b) => a - b)) {
    if (size * uncut > room) break;
    room -= size;
    uncut--;
  }
  const share = new Uint8Array(Math.floor(room / uncut));
  return words.map((word) => word.slice(0, new TextEncoder().encodeInto(word, share).read)).join('.');
}
