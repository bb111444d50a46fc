// What names say about rotation. A name suggests where to look; identity and content decide.
import { basename, dirname, extname, join } from 'node:path';

/** A counter, a date or both, with the separator before it. pm2-logrotate's is two underscores. */
const STAMP = /^(__|[._-])\d[\d._:TZ-]*$/;
/** rotating-file-stream puts its stamp first, as in 20270102-0000-01-app.log. */
const STAMP_FIRST = /^(\d{8}-\d{4}-\d+)-(.+)/;
/** timberjack puts the cause of the rotation after its stamp, as in app-2027-01-02T00-00-00.000-size.log. */
const CAUSE = /(?<=\dT[\d.-]+)-(size|time)\b/;

/** One way to read a file's name as that of a rotated log. */
export interface RotatedName {
  /** The log's own name: app.log for app.log.1, app-2027-01-02.log and app1.log. */
  original: string;
  stamp: string;
  /**
   * `suffix` is app.log.1, `infix` is app-1.log or has its stamp first, and `joined` is app1.log.
   * The last two are also how programs name logs that have nothing to do with each other.
   */
  style: 'suffix' | 'infix' | 'joined';
}

export const isGzip = (path: string): boolean => path.endsWith('.gz');

export const withoutGzip = (path: string): string => (isGzip(path) ? path.slice(0, -3) : path);

/** Without the parts that differ among the rotated files of one log, and say nothing of their order. */
const plain = (path: string): string => withoutGzip(path).replace(CAUSE, '');

/** Each way to cut `text` into a start and a stamp. */
function cuts(text: string): [start: string, stamp: string][] {
  return [...text.matchAll(/(?<=.)[._-]/g)]
    .map(({ index }): [string, string] => [text.slice(0, index), text.slice(index)])
    .filter(([, stamp]) => STAMP.test(stamp));
}

export function rotatedNames(path: string): RotatedName[] {
  const name = plain(basename(path));
  const names = cuts(name).map(([original, stamp]): RotatedName => ({ original, stamp, style: 'suffix' }));
  const [, firstStamp, rest] = STAMP_FIRST.exec(name) ?? [];
  if (rest) names.push({ original: rest, stamp: `-${firstStamp}`, style: 'infix' });
  const extension = /^\.\d/.test(extname(name)) ? '' : extname(name);
  const stem = basename(name, extension);
  for (const [start, stamp] of extension ? cuts(stem) : []) {
    // Logback's patterns often repeat the extension, as in app.log.2027-01-02.log.
    if (start.endsWith(extension)) names.push({ original: start, stamp, style: 'suffix' });
    else names.push({ original: start + extension, stamp, style: 'infix' });
  }
  for (let at = stem.length - 1; at > 0 && /\d/.test(stem[at]); at--) {
    if (stem[at] === '0' || /[._-]/.test(stem[at - 1])) continue;
    names.push({ original: stem.slice(0, at) + extension, stamp: stem.slice(at), style: 'joined' });
  }
  return names;
}

/** The paths of the logs that `path` could be a rotated file of, in the given styles or in any. */
export function originalsOf(path: string, style?: RotatedName['style']): string[] {
  return rotatedNames(path)
    .filter((name) => !style || name.style === style)
    .map(({ original }) => join(dirname(path), original));
}

/** The names that this one adds anything to, such as app.log for app.log.old and app1.log, and the name itself. */
export function possibleOriginals(path: string): string[] {
  const name = basename(path);
  const starts = [...name.matchAll(/[._~-]/g)].map(({ index }) => name.slice(0, index));
  return [...new Set([name, ...starts, ...rotatedNames(name).map(({ original }) => original)])];
}

export const isNamedAfter = (path: string, original: string): boolean =>
  possibleOriginals(path).includes(basename(original));

/** The same for all files that one scheme of rotation has named. */
export const schemeOf = (path: string): string => plain(path).replace(/\d+/g, '0');

/** The same for the files of a logger that numbers them, such as app.log, app1.log and app.2027-01-02.3.log. */
export const seriesOf = (path: string): string =>
  join(dirname(path), plain(basename(path)).replace(/\d[TZ:]?|[._-]/g, ''));

export const numbersIn = (text: string): number[] => (text.match(/\d+/g) ?? []).map(Number);

export const hasDate = (stamp: string): boolean => /\d{4}/.test(stamp) || numbersIn(stamp).length >= 3;

/** Orders names as text, except that app.2.log comes before app.10.log. */
export function sortedByName<T>(items: readonly T[], nameOf: (item: T) => string): T[] {
  return items
    .map((item) => ({ item, key: nameOf(item).replace(/\d+/g, (digits) => digits.padStart(20, '0')) }))
    .sort((a, b) => Number(a.key > b.key) - Number(a.key < b.key))
    .map(({ item }) => item);
}
