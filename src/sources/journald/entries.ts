// Makes events of the journal's entries. MESSAGE is the line, and the other fields keep their names.
import { isUtf8 } from 'node:buffer';
import { DIALECTS } from '../../record/fields.js';
import { formatSize } from '../../support/units.js';
import { type EventBatch, eventTimeOfNanos } from '../events.js';
import { type Entry, fieldOf } from './export-parser.js';

const LEVELS = Object.entries(DIALECTS.PRIORITY.values);
const NOT_ASCII = /[\x80-\xff]/;
/** When the program logged it, where that is known. Otherwise there is only the time at which journald read it. */
const SOURCE_TIME = '_SOURCE_REALTIME_TIMESTAMP';
/** `SYSLOG_RAW` is a second copy of the line, in which `redact` would find no field. */
const LEFT_OUT = new Set([SOURCE_TIME, 'SYSLOG_RAW']);

export function addEntry(events: EventBatch, entry: Entry, maxRecord: number): void {
  const [line = '', ...moreLines] = entry.fields.get('MESSAGE') ?? [];
  const system = systemOf(entry);
  if (entry.bytes > maxRecord) {
    const reason = `an entry${system ? ` of ${system}` : ''} is over maxRecord (${formatSize(maxRecord)})`;
    events.refuse(Buffer.from(line, 'latin1'), reason);
    return;
  }
  let fields = '';
  for (const [name, all] of entry.fields) {
    const values = name === 'MESSAGE' ? moreLines : all;
    // Names with two underscores give the entry's place in the journal.
    if (values.length === 0 || name.startsWith('__') || LEFT_OUT.has(name)) continue;
    const value = values.length === 1 ? textOf(values[0]) : values.map(textOf);
    fields += `${fields && ','}${JSON.stringify(name)}:${JSON.stringify(value)}`;
  }
  const micros = fieldOf(entry, SOURCE_TIME) ?? fieldOf(entry, '__REALTIME_TIMESTAMP') ?? '';
  events.line.text(line, 'latin1');
  events.add({ time: eventTimeOfNanos(`${micros}000`), level: levelOf(entry), system, fields });
}

/** Bytes that are not UTF-8 are given in base64. */
function textOf(value: string): string {
  if (!NOT_ASCII.test(value)) return value;
  const bytes = Buffer.from(value, 'latin1');
  return bytes.toString(isUtf8(bytes) ? 'utf8' : 'base64');
}

/**
 * Undefined where the priority only names a stream, so that the line's own level counts: systemd gives 6 to all
 * that a service prints, and Docker gives 6 to stdout and 3 to stderr.
 */
function levelOf(entry: Entry): string | undefined {
  const priority = fieldOf(entry, 'PRIORITY') ?? '';
  if (entry.fields.has('CONTAINER_ID') || (priority === '6' && fieldOf(entry, '_TRANSPORT') === 'stdout'))
    return undefined;
  return LEVELS.find(([, values]) => values.test(priority))?.[0];
}

/** A scope, such as session-4.scope, and an instance, as in sshd@4-10.0.0.1, would each make a new key. */
function systemOf(entry: Entry): string | undefined {
  const unit = fieldOf(entry, '_SYSTEMD_USER_UNIT') ?? fieldOf(entry, '_SYSTEMD_UNIT') ?? '';
  const system =
    fieldOf(entry, 'CONTAINER_NAME') ||
    /^([^@]+)(?:@.*)?\.service$/.exec(unit)?.[1] ||
    fieldOf(entry, 'SYSLOG_IDENTIFIER') ||
    fieldOf(entry, '_COMM');
  return system && textOf(system);
}
