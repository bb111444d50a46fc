// Puts a log's rotated files in the order in which they were written.
// A date in a name rises. A counter rises with age in some loggers and falls in others, so evidence must say which.
import { basename, dirname, relative } from 'node:path';
import type { Entry } from '../entry.js';
import {
  hasDate,
  isGzip,
  numbersIn,
  type RotatedName,
  rotatedNames,
  schemeOf,
  sortedByName,
  withoutGzip,
} from './names.js';

/** A logger leaves one file and creates the next within this time. */
export const HANDOVER_MS = 2000;

export interface RotatedFile extends RotatedName {
  entry: Entry;
  /** See `schemeOf`. It includes the folder, seen from that of the log. */
  scheme: string;
}

/** How `entry` reads as a rotated file of `home`, if it does. */
export function asRotated(entry: Entry, home: string): RotatedFile | undefined {
  const name = rotatedNames(entry.path).find(({ original }) => original === basename(home));
  return name && { ...name, entry, scheme: schemeOf(relative(dirname(home), entry.path)) };
}

/** A clock that is set forwards or back moves the times of writes, so that of birth is used where it is known. */
export const startedMs = ({ bornMs, modifiedMs }: Entry): number => bornMs || modifiedMs;

export const counterOf = ({ stamp }: RotatedFile): number => numbersIn(stamp).at(-1) ?? 0;

const highestFirst = (files: RotatedFile[]): Entry[] =>
  files.toSorted((a, b) => counterOf(b) - counterOf(a)).map(({ entry }) => entry);

/** Positive if most of the times rise along `entries`, negative if most fall. */
function trend(entries: Entry[], timeOf: (entry: Entry) => number): number {
  return entries.slice(1).reduce((sum, entry, i) => sum + Math.sign(timeOf(entry) - timeOf(entries[i])), 0);
}

/** `rising` is in the order of the counters. `older` were rotated before all of them. */
function isHigherNewer(rising: RotatedFile[], older: RotatedFile[]): boolean {
  const [lowest, highest] = [rising[0], rising[rising.length - 1]];
  const hasOlderBelow = older.some((file) => counterOf(file) < counterOf(lowest));
  const hasOlderAbove = older.some((file) => counterOf(file) > counterOf(highest));
  if (hasOlderBelow !== hasOlderAbove) return hasOlderBelow;
  // Where only some files are compressed, those are the older ones.
  if (isGzip(lowest.entry.path) !== isGzip(highest.entry.path)) return isGzip(lowest.entry.path);
  const entries = rising.map(({ entry }) => entry);
  if (lowest.style !== 'suffix') return trend(entries, startedMs) > 0;
  // After the name, a higher counter is nearly always older. Compression may have reset the times.
  const byWrites = trend(entries, ({ modifiedMs }) => modifiedMs);
  return !isGzip(lowest.entry.path) && byWrites > 0 && trend(entries, startedMs) > 0;
}

/** Sorts files that share one scheme. A plain file comes before its own compressed form. */
export function oldestFirst(files: RotatedFile[], older: RotatedFile[]): Entry[] {
  const rising = sortedByName(files, ({ entry }) => basename(entry.path));
  const entries = rising.map(({ entry }) => entry);
  if (rising.length < 2) return entries;
  const { stamp } = rising[0];
  if (hasDate(stamp)) {
    const startsWithYear = /^\D*\d{4}/.test(stamp) || !/\d{4}/.test(stamp);
    return startsWithYear ? entries : entries.sort((a, b) => startedMs(a) - startedMs(b));
  }
  if (isHigherNewer(rising, older)) return entries;
  return highestFirst(rising);
}

/** Merges lists that are each in order already, by the time of each file's last write. */
export function merged(lists: Entry[][]): Entry[] {
  const all: Entry[] = [];
  for (let rest = lists.filter(({ length }) => length > 0); rest.length > 0; ) {
    const next = rest.reduce((a, b) => (b[0].modifiedMs < a[0].modifiedMs ? b : a));
    all.push(next[0]);
    rest = rest.map((list) => (list === next ? list.slice(1) : list)).filter(({ length }) => length > 0);
  }
  return all;
}

/**
 * Sorts the numbered namesakes of the log `original`, and the log itself if it is among `entries`. They may be older
 * than the log (winston's `tailable`) or newer (winston's default). Undefined if any of them is neither.
 */
export function seriesInOrder(entries: Entry[], original: string): Entry[] | undefined {
  const bare = entries.filter(({ path }) => withoutGzip(path) === original);
  const others = entries.flatMap((entry) => asRotated(entry, original) ?? []);
  if (others.length === 0 || bare.length + others.length < entries.length) return undefined;
  const sorted = oldestFirst(others, []);
  if (others[0].style !== 'joined') return [...sorted, ...bare];
  const rising = [...bare, ...sortedByName(sorted, ({ path }) => path)];
  const [first, last] = [rising[0], rising[rising.length - 1]];
  // A compressed file is older than a plain one, though it may have been born later.
  const lead =
    Number(isGzip(first.path)) - Number(isGzip(last.path)) ||
    startedMs(last) - startedMs(first) ||
    last.modifiedMs - first.modifiedMs;
  if (lead > 0 || (lead === 0 && bare.length === 0)) return rising;
  return [...highestFirst(others), ...bare];
}
