// A sample is an entry as `journalctl -o json` shows it, or else a line that a service prints.
import type { Input } from '../../ingest/input.js';
import { isJsonObject } from '../../json/compact.js';
import { EventBatch } from '../events.js';
import { addEntry } from './entries.js';
import { addField, type Entry, newEntry } from './export-parser.js';
import type { JournaldSourceOptions } from './options.js';
import { fullUnitName, isUnitGlob, ofUnits } from './selection.js';

export function frameSample({ units, maxRecord }: JournaldSourceOptions, bytes: Buffer): Input {
  const events = new EventBatch('the input', maxRecord);
  const onlyUnit = units.length === 1 && !isUnitGlob(units[0]) ? fullUnitName(units[0]) : undefined;
  for (const text of isJsonObject(bytes) ? [String(bytes)] : String(bytes).split('\n')) {
    if (text.trim() === '') continue;
    const given = isJsonObject(Buffer.from(text)) ? JSON.parse(text) : {};
    const isEntry = 'MESSAGE' in given || '__CURSOR' in given;
    const printed = { MESSAGE: text, PRIORITY: '6', _TRANSPORT: 'stdout', _SYSTEMD_UNIT: onlyUnit };
    const entry = entryOf(isEntry ? given : printed);
    if (isEntry && !ofUnits(units)(entry))
      throw new Error(
        `the source does not read this entry: its _SYSTEMD_UNIT is not among ${units.join(', ')}`,
      );
    addEntry(events, entry, maxRecord);
  }
  return events.take();
}

/** In journalctl's JSON a list of numbers is a binary value, and any other list is a repeated field. */
function entryOf(fields: Record<string, unknown>): Entry {
  const entry = newEntry();
  for (const [name, given] of Object.entries(fields)) {
    for (const value of Array.isArray(given) && typeof given[0] !== 'number' ? given : [given]) {
      if (value === null || value === undefined) continue;
      const bytes = Array.isArray(value) ? Buffer.from(value) : Buffer.from(String(value));
      addField(entry, name, bytes.toString('latin1'));
    }
  }
  return entry;
}
