// What names say about rotation. They suggest where to look and in what order to read; only content identifies.
import { basename, extname } from 'node:path';
import type { Entry } from './entry.js';

/** A counter or a date, with the separator before it. */
const STAMP = /^[._-]\d[\d._:TZ-]*$/;

export const isGzip = (path: string): boolean => path.endsWith('.gz');

export const withoutGzip = (path: string): string => (isGzip(path) ? path.slice(0, -3) : path);

/** Whether `path` is named as app.log.1 or app.log-20270102.gz are after `original`, app.log. */
export function hasStampAfter(path: string, original: string): boolean {
  return path.startsWith(original) && STAMP.test(withoutGzip(path).slice(original.length));
}

/** The paths after which `path` has a stamp: app.log for app.log.1. */
export function unstamped(path: string): string[] {
  return [...path.matchAll(/[._-](?=\d)/g)]
    .map(({ index }) => path.slice(0, index))
    .filter((original) => hasStampAfter(path, original));
}

/** The names that this one adds something to: app.log for app.log.old and app-2027-01-02.log, and itself. */
export function possibleOriginals(path: string): string[] {
  const name = basename(path);
  const plain = withoutGzip(name);
  const extension = extname(plain);
  return [
    ...new Set([
      name,
      ...[...name.matchAll(/[._~-]/g)].map(({ index }) => name.slice(0, index)),
      ...unstamped(basename(plain, extension)).map((stem) => stem + extension),
    ]),
  ];
}

export const isNamedAfter = (path: string, original: string): boolean =>
  possibleOriginals(path).includes(basename(original));

/** The same for all files that one scheme of rotation has named. */
export const schemeOf = (path: string): string => withoutGzip(path).replace(/\d+/g, '0');

/** A higher counter is older, as logrotate has it, and a higher date is newer. */
function byStamp(a: Entry, b: Entry): number {
  const [first, second] = [a, b].map(({ path }) => basename(path).match(/\d+/g) ?? []);
  const at = first.findIndex((digits, i) => digits !== second[i]);
  const isCounter = at === first.length - 1 && first[at]?.length < 4 && !/\d{4}/.test(basename(a.path));
  return (Number(first[at]) - Number(second[at]) || 0) * (isCounter ? -1 : 1);
}

/** Sorts the rotated files of one log. Compression may have reset a file's time, which then says nothing. */
export function oldestFirst(files: Entry[]): Entry[] {
  const timesHold = !files.some(({ path }) => isGzip(path));
  return files.toSorted((a, b) => (timesHold && a.modifiedMs - b.modifiedMs) || byStamp(a, b));
}
