// The second step of a scan: takes up the files that are not known, each log's oldest first.
// Invariant: every file that has been read, and is still in its log's folder, is known. So a file
// that is not known, and is no copy of one that is, can be read from its first byte.
import { dirname, join, relative } from 'node:path';
import { isDamage, withContent } from '../content.js';
import { type Entry, identityOf, inodeNumber, realPath, writtenMs } from '../entry.js';
import { takeFingerprint } from '../fingerprint.js';
import { NUL_RUN } from '../holes.js';
import type { KnownFile } from '../known-files.js';
import { Copies, hasStoppedGrowing } from './copies.js';
import { isGzip, originalsOf, seriesOf, sortedByName, withoutGzip } from './names.js';
import { asRotated, merged, oldestFirst, type RotatedFile, seriesInOrder } from './order.js';
import { PredecessorSearch, type Predecessors } from './predecessors.js';
import { addTo, type Rotation, type Scan } from './scan.js';

export class Discovery {
  /** The keys of the dormant checkpoints, by inode number and by path. */
  readonly #dormantKeys = new Map<string, string[]>();
  readonly #searched = new Set<string>();
  #copies: Copies | undefined;

  constructor(private readonly scan: Scan) {}

  async run(): Promise<void> {
    const { scan } = this;
    this.#noteUnwatchedLogs();
    const fresh = [...(await this.#compressedUnseen()), ...scan.unclaimed()];
    if (fresh.length === 0 && scan.rotations.size === 0) return;
    for (const [key, { inode, path }] of scan.history.dormant) {
      for (const trace of [inodeNumber(inode), path]) addTo(this.#dormantKeys, trace, key);
    }
    for (const { path } of fresh) if (scan.files.ofLog(path).length > 0) scan.noteRotation(path);
    // A log's own rotated files come first, so that app.log gets app1.log before app1.log is taken for a log.
    for (const log of [...scan.rotations.keys()].sort((a, b) => a.length - b.length))
      await this.#admitPredecessors(log);

    const rotatedOf = new Map<string, Entry[]>();
    const logs = fresh.filter((entry) => {
      const log = originalsOf(entry.path, 'suffix').find((path) => scan.listed.has(path));
      if (log) addTo(rotatedOf, log, entry);
      return !log && scan.isFree(entry);
    });
    for (const entry of inReadingOrder(logs, scan)) {
      const { path: log } = entry;
      if (!scan.isFree(entry)) continue;
      const { newHome } = scan.noteRotation(log);
      await this.#admitPredecessors(log);
      await this.#admitAll([...sortedRotations(rotatedOf.get(log) ?? [], log), entry], log, newHome);
    }
    // The rest turned up beside a log that has not moved. They do not come after it, so each stands alone.
    for (const [log, entries] of rotatedOf) {
      for (const entry of sortedRotations(entries, log))
        await this.#admitAll([entry], entry.path, realPath(entry.path));
    }
    for (const log of new Set([...scan.rotations.keys(), ...scan.unreadable.keys()]))
      this.#noteUnreadable(log);
  }

  /** A log's present file shows when it is rotated. These logs have none that could. */
  #noteUnwatchedLogs(): void {
    const { scan } = this;
    const { files, notes, listing, history } = scan;
    const note = (log: string, isQuiet: boolean): void => {
      if (!scan.rotations.has(log)) scan.noteRotation(log).isQuiet = isQuiet;
    };
    for (const { saved, gone } of files) {
      if (!scan.hasChangedNear(dirname(saved.home))) continue;
      const live = files.liveOf(saved.log);
      // A mirror may bring the rotated files a moment after it has replaced the log.
      if (gone || !live?.saved.fingerprint.length)
        note(saved.log, !scan.listed.has(saved.log) || Boolean(live));
    }
    for (const log of notes.withUnreadable)
      if (history.inScope(log) || history.inScope(withoutGzip(log))) note(log, false);
    for (const log of listing.missing) if (scan.hasChangedNear(realPath(dirname(log)))) note(log, true);
  }

  /** A logger that numbers its files may have begun and compressed one, such as app2.log.gz, between two scans. */
  async #compressedUnseen(): Promise<Entry[]> {
    const { scan } = this;
    const { history, listed, files } = scan;
    const found: Entry[] = [];
    let series: Set<string> | undefined;
    for (const typed of scan.listing.folders) {
      const folder = realPath(typed);
      for (const entry of history.folders.hasChanged(folder) ? scan.filesIn(folder) : []) {
        if (!isGzip(entry.path) || !scan.isFree(entry) || scan.matched.has(entry.inode)) continue;
        const log = join(typed, relative(folder, withoutGzip(entry.path)));
        if (listed.has(log) || !history.inScope(log) || history.isNewlyCovered(log)) continue;
        series ??= new Set([...[...files].map(({ saved }) => saved.log), ...listed.keys()].map(seriesOf));
        if (series.has(seriesOf(log)) && !(await scan.wasThereBefore(entry)))
          found.push({ ...entry, path: `${log}.gz` });
      }
    }
    return found;
  }

  async #admitPredecessors(log: string): Promise<void> {
    const { scan } = this;
    const rotation = scan.noteRotation(log);
    if (this.#searched.has(log) || rotation.sinceMs === Infinity) return;
    this.#searched.add(log);
    const found = await new PredecessorSearch(scan, log, rotation).run();
    await this.#admitAll(found.files, log, rotation.home);
    if (found.scheme) scan.notes.set(log, { ...scan.notes.of(log), scheme: found.scheme });
    const cause = this.#causeOfGap(log, rotation, found);
    if (cause) scan.history.countGap(`lines of ${log} may be missing: ${cause}`);
  }

  /** Why a gap cannot be ruled out, other than for a file that is gone with unread bytes (relocation.ts). */
  #causeOfGap(log: string, rotation: Rotation, found: Predecessors): string | undefined {
    const { scan } = this;
    // A log with an unreadable file is searched at every scan.
    if (found.ambiguous.length > 0 && !scan.notes.of(log).unreadable) {
      const names = found.ambiguous.map(({ path }) => path).join(', ');
      return `${names} may be its rotated files or another program's, and "paths" must name them to have them read`;
    }
    if (found.lacksCounter && scan.isFirstScan)
      return 'one of its rotated files is gone, or is not gzip or text';
    const { deleted, wasEmpty, keptInode } = rotation;
    const outrun = 'it was rotated more often than its rotated files are kept';
    if (found.files.length > 0) {
      // A file that was unreadable before, and has been compressed since, is an older one too.
      const isOwed = scan.notes.of(log).unreadable && scan.unreadable.get(log)?.includes(found.files[0]);
      const isOld = ({ gone, saved }: KnownFile): boolean => gone && saved.fingerprint.length > 0;
      const mayBeOutrun = wasEmpty && !found.hasOlder && !isOwed;
      const lost = deleted ?? (mayBeOutrun ? scan.files.ofLog(log).findLast(isOld) : undefined);
      if (!lost) return undefined;
      if (!scan.unreadable.has(log)) return outrun;
      // The lost file may be in one that cannot be read yet.
      scan.files.update(lost, { pendingGap: `lines of ${log} may be missing: ${outrun}` });
      return undefined;
    }
    const isReplaced = wasEmpty && !keptInode && scan.isFirstScan && scan.listed.has(log);
    const isRotatedItself = originalsOf(log).some((original) => scan.listed.has(original));
    return isReplaced && !found.hasOlder && !isRotatedItself
      ? 'it was replaced, and what was written to the old file was not found'
      : undefined;
  }

  /** Keeps an unreadable file owed through renames and restarts, and counts one that is deleted first. */
  #noteUnreadable(log: string): void {
    const { scan } = this;
    const note = scan.notes.of(log);
    // A file that is a log in its own right is owed as that.
    const now = (scan.unreadable.get(log) ?? []).filter(
      ({ path }) => path === log || !scan.unreadable.has(path),
    );
    const unreadable = [...new Set(now.map(identityOf))].sort();
    const before = note.unreadable ?? [];
    if (scan.rotatedMidScan.has(log) || before.length + unreadable.length === 0) return;
    const { missingSince = Date.now() } = note;
    if (now.length === 0 && scan.mayBeMountedLate(scan.noteRotation(log).newHome, missingSince)) {
      scan.notes.set(log, { ...note, missingSince });
      return;
    }
    const taken = scan.files.ofLog(log).flatMap(({ checked }) => checked ?? []);
    const { newHome } = scan.noteRotation(log);
    const beside = [
      ...scan.filesIn(dirname(newHome)),
      ...scan.rotatedFilesOf(newHome).map(({ entry }) => entry),
    ];
    const present = [...taken, ...now, ...beside, ...scan.matched.values()].map(identityOf);
    const vanished = before.filter((identity) => !present.includes(identity));
    // Compression gives a file a new inode.
    const isNewGzip = (entry: Entry): boolean => isGzip(entry.path) && !before.includes(identityOf(entry));
    const compressed = (vanished.length > 0 ? [...scan.unreadable, ...scan.admitted] : [])
      .flatMap(([other, entries]) => (withoutGzip(other) === log || other === log ? entries : []))
      .filter(isNewGzip);
    if (vanished.length > compressed.length)
      scan.history.countGap(`lines of ${log} are missing: a file was deleted before it could be read`);
    scan.notes.set(log, { scheme: note.scheme, unreadable });
  }

  async #admitAll(entries: Entry[], log: string, home: string): Promise<void> {
    const { scan } = this;
    for (const entry of entries) {
      if (!scan.isFree(entry)) continue;
      await this.#admit(entry, log, home).catch((error) => {
        scan.history.fail(entry.path, error);
        if (isDamage(error) && entry.path === log) return;
        addTo(scan.unreadable, log, entry);
        scan.history.folders.revisit(dirname(realPath(entry.path)));
      });
    }
  }

  /** Makes `entry` the newest file of `log`. */
  async #admit(entry: Entry, log: string, home: string): Promise<void> {
    const { scan } = this;
    const { dormant } = scan.history;
    const { inode, size, bornMs } = entry;
    const modifiedMs = writtenMs(entry);
    const rotated = entry.path !== log;
    const place = { log, home, path: realPath(entry.path), inode, bornMs, size, modifiedMs, rotated };
    const real = { ...entry, path: place.path };
    const originals = originalsOf(log, 'suffix');
    scan.defer(inode);
    if (originals.some((path) => scan.rotatedMidScan.has(path))) return;
    if ([...scan.rotatedMidScan].some((other) => seriesOf(other) === seriesOf(log))) return;
    if (scan.context.isOwnOutput(place.path)) return;
    // An empty file under a rotated name may be a copy that has only just begun.
    if (size === 0 && (rotated || isGzip(log) || originals.some((path) => scan.listed.has(path)))) return;

    const traces = [inodeNumber(inode), place.path, withoutGzip(place.path)];
    for (const key of traces.flatMap((trace) => this.#dormantKeys.get(trace) ?? [])) {
      const saved = dormant.get(key);
      if (!saved?.fingerprint.length || !(await scan.comparer.continues(entry, saved))) continue;
      dormant.delete(key);
      return scan.claim(scan.files.add({ ...saved, ...place, missingSince: undefined }, key), entry);
    }

    this.#copies ??= new Copies(scan);
    if (!rotated && (await this.#copies.isAheadOfLog(real))) return;
    const original = size > 0 ? await this.#copies.originalOf(real, log) : undefined;
    if (original) {
      // The copy is left alone for as long as it may have to stand in for its original.
      const isSpare = hasStoppedGrowing(entry) && (scan.ownerOf(original)?.saved.offset ?? 0) >= size;
      if (!isSpare || isGzip(place.path)) return;
    }
    const fingerprint = await withContent(real, async (content) => {
      const head = await content.head();
      // NULs at the end of a file may be cut off again.
      const length = head.indexOf(NUL_RUN) > 0 ? head.indexOf(NUL_RUN) : head.length;
      const taken = await takeFingerprint(content, original ? size : length);
      return content.size() >= size ? taken : undefined;
    });
    if (!fingerprint) {
      scan.rotatedMidScan.add(log);
      return;
    }
    const file = scan.files.add({ ...place, fingerprint, offset: original ? size : 0 });
    scan.claim(file, entry);
    addTo(scan.admitted, log, entry);
    if (rotated) this.#copies.add(file);
    if (!isGzip(place.path)) scan.files.openIfRoom(file);
  }
}

/** Sorts files that are all named as rotated files of `log`. */
function sortedRotations(entries: Entry[], log: string): Entry[] {
  const byScheme = new Map<string, RotatedFile[]>();
  for (const file of entries.flatMap((entry) => asRotated(entry, log) ?? []))
    addTo(byScheme, file.scheme, file);
  return merged([...byScheme.values()].map((files) => oldestFirst(files, [])));
}

/** Keeps the order of `paths`, except among a logger's numbered files. */
function inReadingOrder(logs: Entry[], { listed, history }: Scan): Entry[] {
  const series = new Map<string, Entry[]>();
  for (const entry of logs) addTo(series, seriesOf(entry.path), entry);
  const isPresent = (log: string): boolean => listed.has(log) || listed.has(`${log}.gz`);
  const sort = (entries: Entry[]): Entry[] => {
    const candidates = entries.length > 1 ? entries.slice(0, 3).flatMap(({ path }) => originalsOf(path)) : [];
    // Between its last rename and its next file, winston leaves only archives, and no log.
    const mayBeRotating = (log: string): boolean =>
      history.inScope(log) && !history.isNewlyCovered(log) && entries.every(({ path }) => isGzip(path));
    const [original = withoutGzip(entries[0].path)] = candidates
      .filter((log) => isPresent(log) || mayBeRotating(log))
      .sort((a, b) => a.length - b.length);
    const isAllListed = entries.every(({ path }) => listed.has(path));
    return (
      seriesInOrder(entries, original) ?? (isAllListed ? entries : sortedByName(entries, ({ path }) => path))
    );
  };
  const sorted = new Map([...series].map(([key, entries]) => [key, sort(entries).values()]));
  return logs.map((entry) => sorted.get(seriesOf(entry.path))?.next().value ?? entry);
}
