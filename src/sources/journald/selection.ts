// Which entries a source takes. journalctl's own `--unit` is not used: it expands a glob only once, and the cursor
// of a quiet unit would stay behind until it is vacuumed.
import { fstatSync, readFileSync } from 'node:fs';
import { hostname } from 'node:os';
import picomatch from 'picomatch';
import { type Entry, fieldOf } from './export-parser.js';

export type EntryTest = (entry: Entry) => boolean;

const UNIT_TYPE = /\.(service|socket|target|device|mount|automount|swap|timer|path|slice|scope)$/;

export const isUnitGlob = (unit: string): boolean => /[*?[]/.test(unit);

export const fullUnitName = (unit: string): string => (UNIT_TYPE.test(unit) ? unit : `${unit}.service`);

/** As `journalctl --unit`: what a unit logs, and what systemd or another of root's daemons says about it. */
export function ofUnits(units: readonly string[]): EntryTest {
  if (units.length === 0) return () => true;
  const names = new Set(units.map(fullUnitName));
  // In a unit's name a backslash is itself, as in a\x2db.
  const globs = units.filter(isUnitGlob).map((glob) => glob.replaceAll('\\', '[\\\\]'));
  const fitsGlob = picomatch([...globs, ...globs.map(fullUnitName)], { posix: true });
  return (entry) => {
    const isNamedIn = (field: string): boolean =>
      entry.fields.get(field)?.some((unit) => names.has(unit) || fitsGlob(unit)) ?? false;
    return (
      isNamedIn('_SYSTEMD_UNIT') ||
      (isNamedIn('_SYSTEMD_SLICE') && units.some((unit) => unit.endsWith('.slice'))) ||
      (fieldOf(entry, '_PID') === '1' && isNamedIn('UNIT')) ||
      (fieldOf(entry, '_UID') === '0' && (isNamedIn('OBJECT_SYSTEMD_UNIT') || isNamedIn('COREDUMP_UNIT')))
    );
  };
}

/**
 * What this service prints, in this run or an earlier one, if its stdout is the journal. A console sink would
 * otherwise be fed its own output for ever.
 */
export function ownOutput(): EntryTest {
  const { dev, ino } = fstatSync(1, { bigint: true });
  if (process.env.JOURNAL_STREAM !== `${dev}:${ino}`) return () => false;
  const [, cgroup] = /^\d+:(?:name=systemd)?:(.*)$/m.exec(readFileSync('/proc/self/cgroup', 'latin1')) ?? [];
  return (entry) =>
    fieldOf(entry, '_TRANSPORT') === 'stdout' &&
    fieldOf(entry, '_SYSTEMD_CGROUP') === cgroup &&
    fieldOf(entry, '_HOSTNAME') === hostname();
}
