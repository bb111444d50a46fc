// A logger's own `service`, `app` or `name` says which system it is. In a log call they are only data.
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
  for (const name of preset ? SYSTEM_FIELDS : [...SYSTEM_FIELDS, ...LOGGER_FIELDS]) {
    const value = fields[name] ?? valueAt(fields, name.split('.'));
    if (value !== '' && ['string', 'number', 'boolean'].includes(typeof value)) return String(value);
  }
  return '';
}
