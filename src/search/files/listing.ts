// Which files a search reads, and in what order.
import { existsSync, statSync } from 'node:fs';
import { basename, relative, resolve } from 'node:path';
import type { Entry } from '../../sources/file/entry.js';
import { Paths } from '../../sources/file/paths.js';
import { hasDate, originalsOf, sortedByName, withoutGzip } from '../../sources/file/rotation/names.js';
import { merged, seriesInOrder } from '../../sources/file/rotation/order.js';

export const STDIN = '-';

export const isStream = (path: string): boolean =>
  path === STDIN || path === '/dev/stdin' || (existsSync(path) && statSync(path).isFIFO());

/** From the current folder, if it lies below that. */
export const shortName = (path: string): string =>
  /^(\.\.|$)/.test(relative('.', path)) ? path : relative('.', path);

/** Each file once, and for what cannot be read, why. */
export function listFiles(paths: readonly string[]): { files: Entry[]; problems: string[] } {
  const { files, missing, unmatched, problems } = new Paths(
    { paths: [...paths], exclude: [] },
    resolve(),
    () => false,
  ).list();
  return {
    files: [...new Map([...files.values()].map((entry) => [entry.inode, entry])).values()],
    problems: [
      ...missing.map((path) => `cannot read ${shortName(path)}: there is no such file`),
      ...unmatched.map((glob) => `no file matches ${shortName(glob)}`),
      ...Array.from(problems, ([path, problem]) => `cannot read ${shortName(path)}: ${problem}`),
    ],
  };
}

/** Tells which log each of the files belongs to. api-1.log is a log of its own if there are rotated files of it. */
function logsAmong(paths: readonly string[]): (path: string) => string {
  const undated = new Set(paths.map(withoutGzip).filter((path) => !hasDate(basename(path))));
  const listedLogOf = (path: string): string | undefined =>
    [...originalsOf(path, 'suffix'), ...originalsOf(path, 'infix')].find((log) => undated.has(log));
  const withRotated = new Set(paths.map(listedLogOf));
  return (path) => {
    const own = withoutGzip(path);
    return listedLogOf(path) ?? (withRotated.has(own) ? own : (originalsOf(path).at(0) ?? own));
  };
}

/** Each log's rotated files by what their names say, and different logs by when they were last written. */
function byNames(files: readonly Entry[]): Entry[] {
  const logOf = logsAmong(files.map(({ path }) => path));
  const logs = new Map<string, Entry[]>();
  for (const file of sortedByName(files, ({ path }) => path)) {
    const log = logOf(file.path);
    logs.set(log, [...(logs.get(log) ?? []), file]);
  }
  return merged(Array.from(logs, ([log, entries]) => seriesInOrder(entries, log) ?? entries));
}

/**
 * The times of the files' first records decide, since a copy or a checkout resets all that the file system knows.
 * A file that shows no time keeps the place that its name gives it.
 */
export function oldestFirst(files: readonly Entry[], firstTimes: ReadonlyMap<Entry, number>): Entry[] {
  const named = byNames(files);
  const timeOf = (file: Entry): number => firstTimes.get(file) as number;
  const timed = named.filter((file) => firstTimes.has(file)).sort((a, b) => timeOf(a) - timeOf(b));
  return named.map((file) => (firstTimes.has(file) ? (timed.shift() as Entry) : file));
}
