// Finds a log's predecessors: the files that had its name, and were rotated before any scan saw them.
// 1. A candidate lies beside or directly below the log, and is named after it (names.ts).
// 2. It is new: not a known file, and not an archive or other neighbour that was there before (neighbours.ts).
// 3. With a suffix, as in app.log.1, that is enough. A name such as app1.log or app-1.log may be another program's:
//    - if the log has been seen to rotate to such names, the counter must follow on from the known files;
//    - if not, the name must hold a date, or the file's times must show that it was rotated as the log began.
//    A file that may be either is `ambiguous`. It is not read, and a gap is counted.
// 4. Names and times then give the order (order.ts), and discovery.ts adds the files, oldest first.
import { basename, dirname } from 'node:path';
import { type Entry, entryAt, identityOf, realPath, writtenMs } from '../entry.js';
import { hasDate, isGzip, schemeOf, sortedByName, withoutGzip } from './names.js';
import { counterOf, HANDOVER_MS, merged, oldestFirst, type RotatedFile, startedMs } from './order.js';
import { addTo, type Rotation, type Scan } from './scan.js';

export interface Predecessors {
  /** Oldest first. */
  files: Entry[];
  /** Files that may be predecessors or another program's. They are not read. */
  ambiguous: Entry[];
  /** The scheme by which the log is now known to rotate, unless its names are evidence enough. */
  scheme?: string;
  /** Whether a counter is missing between the file that was being read and the log. */
  lacksCounter: boolean;
  /** Whether any rotated file is left from before. */
  hasOlder: boolean;
}

/** Those of `files` whose counters follow `start` without a break. */
function runAfter(start: number, files: RotatedFile[]): RotatedFile[] {
  const counters = new Set(files.map(counterOf));
  let end = start;
  while (counters.has(end + 1)) end++;
  return files.filter((file) => counterOf(file) > start && counterOf(file) <= end);
}

/** A rename sets the time of change and leaves that of the last write. A time set by hand may precede the birth. */
const wasRenamed = ({ path, changedMs, modifiedMs, bornMs }: Entry): boolean =>
  isGzip(path) || (changedMs > modifiedMs && modifiedMs >= bornMs);

export class PredecessorSearch {
  readonly #ambiguous: Entry[] = [];
  /** The file that has the log's name now. */
  readonly #live: Entry | undefined;
  /** All files that are named as its rotated ones. */
  readonly #all: RotatedFile[];
  /** The rotated files that are known to be this log's. */
  readonly #known: RotatedFile[] = [];
  /** Those that were there before, and were never read. */
  readonly #neighbours: RotatedFile[] = [];
  /** The others, by scheme. */
  readonly #candidates = new Map<string, RotatedFile[]>();

  constructor(
    private readonly scan: Scan,
    private readonly log: string,
    private readonly rotation: Rotation,
  ) {
    this.#live = scan.listed.get(log);
    this.#all = scan.rotatedFilesOf(rotation.home);
  }

  async run(): Promise<Predecessors> {
    const { scan, log, rotation } = this;
    // As the folder's listing has it, since the log may have been rotated after `paths` were listed.
    const liveInode = scan.withName(rotation.newHome)?.inode;
    for (const file of this.#all) {
      const { entry } = file;
      if (scan.ownerOf(entry)?.saved.log === log) this.#known.push(file);
      else if (!scan.isFree(entry) || entry.inode === liveInode) continue;
      else if (entry.modifiedMs < rotation.sinceMs || (await scan.wasThereBefore(entry)))
        this.#neighbours.push(file);
      else addTo(this.#candidates, file.scheme, file);
    }
    const identified = [...this.#candidates.values()].flat().filter((file) => this.#isIdentified(file));
    const shown = [...this.#known, ...identified].filter(({ style }) => style !== 'suffix');
    const schemes = new Set([...shown.map(({ scheme }) => scheme), scan.notes.of(log).scheme]);

    const groups: RotatedFile[][] = [];
    const others: RotatedFile[][] = [];
    for (const [scheme, files] of this.#candidates) {
      if (files[0].style === 'suffix' || this.#areBeingShifted(files)) groups.push(files);
      else if (schemes.has(scheme)) groups.push(hasDate(files[0].stamp) ? files : this.#inSequence(files));
      else others.push(files);
    }
    if (groups.flat().length === 0 && !rotation.movedTo) groups.push(this.#withoutKnownScheme(others));

    // An empty file is never taken up, so it may be left from any earlier rotation.
    const found = groups
      .map((files) => files.filter(({ entry }) => entry.size > 0))
      .filter(({ length }) => length > 0);
    const lists = found.map((files) => oldestFirst(files, this.#olderThan(files)));
    return {
      files: merged([...lists, await this.#formerTargets(), this.#namedLikeLast()]),
      ambiguous: this.#ambiguous.filter(
        ({ path, size }) => size > 0 && !scan.history.inScope(withoutGzip(path)),
      ),
      scheme: [...shown, ...found.flat()].findLast(({ style }) => style !== 'suffix')?.scheme,
      lacksCounter: this.#lacksCounter(),
      hasOlder: this.#known.length + this.#neighbours.length + identified.length > 0,
    };
  }

  /** Whether the file was seen under the log's name, or was found to be a predecessor, but could not be read then. */
  #isIdentified({ entry }: RotatedFile): boolean {
    const { unreadable = [] } = this.scan.notes.of(this.log);
    return entry.path === this.rotation.movedTo || unreadable.includes(identityOf(entry));
  }

  /** winston compresses app.log, and then renames its older files one by one. Meanwhile a counter is missing. */
  #areBeingShifted(files: RotatedFile[]): boolean {
    const newest = this.#live ? undefined : this.scan.withName(`${this.rotation.home}.gz`);
    if (!newest || files[0].style !== 'joined') return false;
    return files.every(({ entry }) => isGzip(entry.path) && startedMs(entry) < startedMs(newest));
  }

  #olderThan([{ scheme, style }]: RotatedFile[]): RotatedFile[] {
    const known = this.#known.filter((file) => file.scheme === scheme);
    const last = known.filter(({ entry }) => entry.path === this.rotation.movedTo);
    if (last.length > 0) return last;
    if (this.scan.notes.of(this.log).unreadable) return [];
    if (known.length > 0 || style !== 'suffix') return known;
    return this.#neighbours.filter((file) => file.scheme === scheme);
  }

  /** Of files with a counter inside their names, those that continue the log's own numbering. */
  #inSequence(files: RotatedFile[]): RotatedFile[] {
    const [{ scheme, style }] = files;
    const own = [...this.#known, ...files.filter((file) => this.#isIdentified(file))]
      .filter((file) => file.scheme === scheme)
      .sort((a, b) => counterOf(a) - counterOf(b));
    const top = own.at(-1);
    if (!top) {
      const lowest = Math.min(...files.map(counterOf));
      return this.rotation.isQuiet || (style === 'joined' && lowest > 1) ? [] : runAfter(lowest - 1, files);
    }
    const below = files.filter((file) => counterOf(file) <= counterOf(top));
    // winston only ever shifts its files upwards. Above the known ones, log4j and Logback may have added newer files.
    if (style === 'joined' || below.some((file) => file.entry.size > 0 && !this.#isIdentified(file)))
      return below;
    // A log that is compressed while empty leaves a file that is never read, and still has its number.
    const unread = this.#neighbours.filter((file) => file.scheme === scheme && isGzip(file.entry.path));
    const above = runAfter(counterOf(top), [...files, ...unread]).filter((file) => files.includes(file));
    const leftMs = writtenMs(top.entry);
    const fits = ({ entry }: RotatedFile): boolean =>
      isGzip(entry.path) || (startedMs(entry) >= leftMs && !this.#isNewerThanLog(entry));
    if (above.every(fits)) return [...below, ...above];
    if (!this.rotation.isQuiet) this.#ambiguous.push(...above.map(({ entry }) => entry));
    return below;
  }

  #isNewerThanLog(entry: Entry): boolean {
    const bornMs = this.#live?.bornMs;
    if (!bornMs || isGzip(entry.path) || this.rotation.keptInode) return false;
    return entry.bornMs > bornMs || (entry.changedMs === entry.modifiedMs && entry.modifiedMs > bornMs);
  }

  /** With no rotated file to show the scheme, the times must show that these files handed over to the log. */
  #withoutKnownScheme(groups: RotatedFile[][]): RotatedFile[] {
    if (this.rotation.isQuiet) return [];
    const dated = groups.find(
      (files) => hasDate(files[0].stamp) && !files.some(({ entry }) => this.#isNewerThanLog(entry)),
    );
    if (dated) return dated;
    for (const files of groups) {
      const lowest = Math.min(...files.map(counterOf));
      const run = runAfter(lowest - 1, files);
      const { scheme, style, entry: first } = run[0];
      const continuesOlder = this.#neighbours.some(
        (file) => file.scheme === scheme && counterOf(file) === lowest - 1,
      );
      // A log's rotated files are numbered from 1, unless the numbers rise with time and the first files are gone.
      const mayStartThere = lowest <= 1 || (style === 'infix' && (continuesOlder || isGzip(first.path)));
      const isChain = style === 'infix' && run.length > 1;
      if (!mayStartThere && !isChain) continue;
      const entries = run.map(({ entry }) => entry);
      // No program writes to a compressed file, so a run that holds one was left by rotation.
      if (style === 'infix' && entries.some(({ path }) => isGzip(path))) return run;
      // Only logrotate copies and truncates, which leaves files that are newer than the log. It writes app.1.log.
      const mayBeCopies = run[0].stamp.startsWith('.') && lowest <= 1;
      if (this.rotation.keptInode || entries.some((entry) => this.#isNewerThanLog(entry))) {
        if (mayBeCopies && this.#areCopies(run)) return run;
        if (mayBeCopies) this.#ambiguous.push(...entries);
        continue;
      }
      const bornMs = this.#live?.bornMs;
      const handsOver = entries.some(({ changedMs }) => bornMs && Math.abs(changedMs - bornMs) < HANDOVER_MS);
      if (handsOver && entries.some(wasRenamed)) return run;
      if (handsOver || !bornMs) this.#ambiguous.push(...entries);
    }
    return [];
  }

  /** Whether the log was emptied as the first of `run` was finished, or older files were renamed to make room for it. */
  #areCopies(run: RotatedFile[]): boolean {
    const first = run.reduce((a, b) => (counterOf(b) < counterOf(a) ? b : a));
    const truncatedAfterMs = this.#live?.size === 0 ? this.#live.changedMs - first.entry.changedMs : -1;
    if (truncatedAfterMs >= 0 && truncatedAfterMs < HANDOVER_MS) return true;
    const alike = this.#all.filter(({ scheme }) => scheme === first.scheme);
    const second = alike.find((file) => counterOf(file) === counterOf(first) + 1);
    if (!second || !wasRenamed(second.entry)) return false;
    return Math.abs(startedMs(first.entry) - second.entry.changedMs) < HANDOVER_MS;
  }

  /** The files beside `path` that have no owner and are named as it is but for their numbers, in the order of those. */
  #namedLike(path: string): { before: Entry[]; after: Entry[] } {
    const { scan } = this;
    const others = scan.filesIn(dirname(path)).filter((entry) => scan.isFree(entry) && entry.path !== path);
    const alike = others.filter((entry) => schemeOf(entry.path) === schemeOf(path));
    const sorted = sortedByName([...alike, undefined], (entry) => entry?.path ?? path);
    const at = sorted.indexOf(undefined);
    return { before: sorted.slice(0, at) as Entry[], after: sorted.slice(at + 1) as Entry[] };
  }

  /** For a log that is a link: the files that it has led to since the last one that was read. */
  async #formerTargets(): Promise<Entry[]> {
    const { scan, log } = this;
    const { home, newHome } = this.rotation;
    if (basename(newHome) === basename(log)) return [];
    const { unreadable = [] } = scan.notes.of(log);
    const { before } = this.#namedLike(newHome);
    const firstOwed = before.findIndex((entry) => unreadable.includes(identityOf(entry)));
    const isRelinked = home !== newHome && schemeOf(home) === schemeOf(newHome);
    const later = new Set(isRelinked ? this.#namedLike(home).after : []);
    // A link among its own numbered files, as pino-roll makes it, has led to all of them that are new.
    const isFirstSight = scan.files.ofLog(log).length === 0 && !this.rotation.wasEmpty && firstOwed === -1;
    if (isFirstSight && realPath(dirname(log)) === dirname(newHome)) {
      for (const entry of before) if (!(await scan.wasThereBefore(entry))) later.add(entry);
    }
    return before.filter((entry, i) => later.has(entry) || (firstOwed !== -1 && i >= firstOwed));
  }

  /** Where the last file was given a name that is not the log's, such as 2027-01-02.txt: those with later dates. */
  #namedLikeLast(): Entry[] {
    const { home, movedTo } = this.rotation;
    if (!movedTo || withoutGzip(movedTo) === home) return [];
    if (this.#all.some(({ entry }) => entry.path === movedTo)) return [];
    const { before, after } = this.#namedLike(movedTo);
    const sinceMs = entryAt(movedTo)?.modifiedMs ?? Infinity;
    const isLater = ({ modifiedMs }: Entry): boolean => modifiedMs >= sinceMs;
    if (hasDate(basename(movedTo))) return after.filter(isLater);
    this.#ambiguous.push(...[...before, ...after].filter(isLater));
    return [];
  }

  #lacksCounter(): boolean {
    const last = this.#all.find(({ entry }) => entry.path === this.rotation.movedTo);
    if (!last || hasDate(last.stamp) || last.style === 'infix') return false;
    const alike = this.#all.filter(({ scheme }) => scheme === last.scheme);
    // An older file with a lower counter shows that counters rise with time, and may start anywhere.
    const isOlder = (file: RotatedFile): boolean => !this.#candidates.get(last.scheme)?.includes(file);
    if (alike.some((file) => counterOf(file) < counterOf(last) && isOlder(file))) return false;
    const hasNewerAbove = alike.some((file) => counterOf(file) > counterOf(last) && !isOlder(file));
    return !hasNewerAbove && !runAfter(0, alike).includes(last) && counterOf(last) > 1;
  }
}
