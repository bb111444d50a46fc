// A logger's own `service`, `app` or `name` says which system it is. In a log call they are only data.
import { forEachField } from '../../json/top-fields.js';
import { LOGGER_FIELDS, SYSTEM_FIELDS } from '../../record/key.js';
import { valueAt } from '../../support/data.js';

const RIVALS = new Set(
  [...SYSTEM_FIELDS, ...LOGGER_FIELDS]
    .flatMap((name) => [name, name.split('.')[0]])
    .filter((name) => name !== 'system'),
);

/** Whether one of a log call's fields could be mistaken for the record's system. */
export function hasRivalField(call: object | undefined): boolean {
  for (const name in call) if (RIVALS.has(name)) return true;
  return false;
}

/** The system that a logger's own fields give, as `AppKeying.system`. `preset` is the config's default for it. */
export function systemOfLogger(fields: Record<string, unknown>, preset: string | undefined): string {
  return firstWord(fields, preset ? SYSTEM_FIELDS : [...SYSTEM_FIELDS, ...LOGGER_FIELDS]) ?? '';
}

/**
 * For a line whose logger is not known. A logger's fields stand before the call's, so the first that gives a system
 * counts. Undefined if no other could be taken for it.
 */
export function systemOfFirstRival(line: string): string | undefined {
  const bytes = Buffer.from(line);
  const rivals: Record<string, unknown>[] = [];
  forEachField(bytes, 0, (name, start, end) => {
    if (RIVALS.has(name)) rivals.push({ [name]: JSON.parse(bytes.toString('utf8', start, end)) });
  });
  if (rivals.length < 2) return undefined;
  return rivals.map((field) => firstWord(field, SYSTEM_FIELDS)).find(Boolean);
}

function firstWord(fields: Record<string, unknown>, names: readonly string[]): string | undefined {
  for (const name of names) {
    const value = fields[name] ?? valueAt(fields, name.split('.'));
    if (value !== '' && ['string', 'number', 'boolean'].includes(typeof value)) return String(value);
  }
}
