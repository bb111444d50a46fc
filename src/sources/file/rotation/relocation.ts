// The first step of a scan: finds out where each known file is now.
import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { formatCount } from '../../../support/units.js';
import type { Checkpoint } from '../checkpoints.js';
import { type Entry, entryAt, inodeNumber, realPath, writtenMs } from '../entry.js';
import { holds, TAIL_BYTES, takeFingerprint } from '../fingerprint.js';
import type { KnownFile } from '../known-files.js';
import { isGzip, isNamedAfter, originalsOf, seriesOf } from './names.js';
import { asRotated, HANDOVER_MS, startedMs } from './order.js';
import { addTo, type Scan } from './scan.js';

const looksUnchanged = (a: Entry, b: Entry | undefined): boolean =>
  a.inode === b?.inode && a.size === b.size && a.modifiedMs === b.modifiedMs;

/** Whether `entry` has the file's inode and time of birth. Undefined if the inode is the same and a time is unknown. */
function hasSameIdentity({ saved }: KnownFile, entry: Entry): boolean | undefined {
  if (inodeNumber(saved.inode) !== inodeNumber(entry.inode)) return false;
  return saved.bornMs && entry.bornMs ? saved.bornMs === entry.bornMs : undefined;
}

export class Relocation {
  #unclaimed: Entry[] | undefined;
  /** The checkpoints as the scan found them. */
  #before: Checkpoint[] = [];
  #lastOfSeries: Map<string, Checkpoint> | undefined;

  constructor(private readonly scan: Scan) {}

  async run(): Promise<void> {
    const { scan } = this;
    this.#before = [...scan.files, ...scan.files.missing].map(({ saved }) => saved);
    const changed = [...scan.files].filter((file) => !this.#isUnchanged(file));
    // In passes, so that a file which is found by its inode is never taken for the copy of another.
    const moved = await this.#failing(changed, (file) => this.#confirm(file));
    const lost = await this.#failing([...moved, ...this.#mayBeBack()], (file) => this.#findByInode(file));
    const gone = await this.#failing(lost, (file) => this.#findByContent(file));
    for (const file of gone) if (!file.gone) await scan.attempt(file.name, () => this.#giveUp(file));
    for (const file of [...scan.files, ...scan.files.missing]) this.#countPendingGap(file);
  }

  /** The missing files in whose folders something has happened. */
  #mayBeBack(): KnownFile[] {
    const { scan } = this;
    const { files, notes, listed } = scan;
    if (files.missing.size === 0) return [];
    const changed = scan.changedFolders();
    for (const { path } of scan.unclaimed()) changed.add(dirname(realPath(path)));
    return [...files.missing].filter((file) => {
      const { log, home, path, inode } = file.saved;
      const isAwaited = notes.of(log).unreadable || (listed.has(log) && !files.liveOf(log));
      if (!isAwaited && !changed.has(dirname(home)) && !changed.has(dirname(path))) return false;
      // Thousands may be missing, so the search by content is kept for those that a name or an inode points to.
      const hasTrace = (folder: string): boolean =>
        scan.withInode(folder, inode) !== undefined || scan.namedAfter(folder, home).length > 0;
      const isRotatedItself = (): boolean => originalsOf(log).some((original) => listed.has(original));
      return scan.matched.has(inode) || this.#foldersNear(file).some(hasTrace) || isRotatedItself();
    });
  }

  /** The files for which `step` gives false. One for which it throws is left as it is until the next scan. */
  async #failing(files: KnownFile[], step: (file: KnownFile) => Promise<boolean>): Promise<KnownFile[]> {
    const failing: KnownFile[] = [];
    for (const file of files) {
      const result = await this.scan.attempt(file.name, () => step(file));
      if (result === false) failing.push(file);
      else if (result === undefined) this.scan.defer(file.saved.inode);
    }
    return failing;
  }

  /** The quick test, which is all that an idle file costs. */
  #isUnchanged(file: KnownFile): boolean {
    const entry = file.checked && this.scan.listed.get(file.checked.path);
    if (!entry || !looksUnchanged(entry, file.checked)) return false;
    this.scan.claim(file, entry);
    return true;
  }

  async #holdsOwnContent(file: KnownFile, entry: Entry): Promise<boolean> {
    return looksUnchanged(entry, file.checked) || this.scan.comparer.continues(entry, file.saved);
  }

  /** A file that may no longer be opened can still be checked through a descriptor from before. */
  async #differsWhenOpen(file: KnownFile): Promise<boolean> {
    const content = isGzip(file.saved.path) ? undefined : this.scan.files.contentOf(file);
    return content !== undefined && !(await holds(content, file.saved.fingerprint));
  }

  /** Whether the file is still where it was. */
  async #confirm(file: KnownFile): Promise<boolean> {
    const { scan } = this;
    const { log, path, inode, rotated, fingerprint } = file.saved;
    const entry = rotated ? entryAt(path) : (scan.listed.get(log) ?? entryAt(log));
    if (file.gone || entry?.inode !== inode || !scan.isFree(entry)) return false;
    const wasWritten = entry.size > 0 || writtenMs(entry) !== file.saved.modifiedMs;
    if (fingerprint.length === 0 && wasWritten && !rotated && !isGzip(path)) {
      // Nothing tells what has gone through a file since it was empty, so it is taken as new.
      Object.assign(scan.noteRotation(log), {
        wasEmpty: true,
        keptInode: hasSameIdentity(file, entry) !== false,
      });
      scan.files.remove(file);
      return true;
    }
    if (fingerprint.length === 0 && hasSameIdentity(file, entry) === false) return false;
    try {
      if (!(await this.#holdsOwnContent(file, entry))) return false;
    } catch (error) {
      if (hasSameIdentity(file, entry) === false || (await this.#differsWhenOpen(file))) return false;
      // It cannot be read, so only a rotated copy can show that it was truncated.
      if (!rotated) scan.noteRotation(log).isQuiet = true;
      if (rotated || !(await this.#findRotatedCopy(file))) throw error;
      return true;
    }
    if (!rotated) file.saved = { ...file.saved, modifiedMs: writtenMs(entry) };
    scan.claim(file, entry);
    return true;
  }

  /** Where rotation may have put a file. */
  #foldersNear({ saved }: KnownFile): string[] {
    const { folders } = this.scan.history;
    return [...new Set([dirname(saved.path), ...folders.near(dirname(saved.home))])];
  }

  /** Looks for a file that was renamed, or whose device has another number. */
  async #findByInode(file: KnownFile): Promise<boolean> {
    const { scan } = this;
    const { log, home, path, inode, rotated, fingerprint } = file.saved;
    if (!rotated) scan.noteRotation(log);
    let entry: Entry | undefined;
    for (const folder of this.#foldersNear(file))
      entry ??= scan.withInode(folder, inode) ?? scan.matched.get(inode);
    if (!entry || !scan.isFree(entry) || isGzip(entry.path) !== isGzip(path)) return false;
    // An open descriptor keeps the inode from being reused. Without one, a short file proves little.
    const isOpen = entry.inode === inode && scan.files.contentOf(file) !== undefined;
    const isItself = isOpen || hasSameIdentity(file, entry);
    const isLive = scan.listed.get(log)?.inode === entry.inode;
    if (fingerprint.length === 0) {
      if (!(isItself ?? (!file.gone && isNamedAfter(entry.path, home)))) return false;
      if (entry.size > 0 && (isLive || ((!rotated || file.gone) && !isOpen && asRotated(entry, home)))) {
        // It may have been truncated in between, so it takes its turn among the files that were missed.
        scan.noteRotation(log).movedTo = isLive ? undefined : entry.path;
        scan.files.remove(file);
        return true;
      }
    } else if (file.gone && isItself === false) return false;
    try {
      if (!(await this.#holdsOwnContent(file, entry))) return false;
    } catch (error) {
      // A missing file that has been counted as a gap may well have left its inode to the log.
      const wasGivenUp = file.gone && !file.saved.pendingGap && isLive;
      if (isItself === false || wasGivenUp || (await this.#differsWhenOpen(file))) return false;
      if (entry.path === home && (await this.#findRotatedCopy(file))) return true;
      // A file that cannot be read is followed by its identity, and checked when it can be.
      if (isItself) this.#move(file, entry);
      file.checked = undefined;
      scan.history.fail(entry.path, error);
      if (!isItself) scan.defer(entry.inode);
      return true;
    }
    this.#move(file, entry);
    return true;
  }

  /** Looks for a copy: one made before a truncation, a compressed one, or one that has replaced the file. */
  async #findByContent(file: KnownFile): Promise<boolean> {
    const { scan } = this;
    const wasTruncated = this.#wasTruncated(file);
    const content = scan.files.contentOf(file);
    if (content && !wasTruncated && file.saved.fingerprint.length === 0) {
      // It was empty when last seen, but the open descriptor shows what a copy must hold.
      const size = content.size();
      scan.files.update(file, { size, fingerprint: await takeFingerprint(content, size) });
    }
    const { home, path, inode, fingerprint } = file.saved;
    if (fingerprint.length === 0) return false;
    // A short log that is deleted, and later written again with the same bytes, is a new one.
    const mayReplace = !file.gone || fingerprint.length >= TAIL_BYTES;
    const rotations = this.#foldersNear(file)
      .flatMap((folder) => scan.namedAfter(folder, home))
      .filter(
        (each) =>
          basename(each.path) !== basename(home) || (mayReplace && dirname(each.path) === dirname(path)),
      );
    // A file that was taken for a log, such as app.1.log, may itself be a rotated file of another.
    for (const original of originalsOf(file.saved.log).filter((log) => scan.listed.has(log))) {
      for (const each of scan.namedAfter(dirname(home), original))
        if (seriesOf(each.path) === seriesOf(home) && basename(each.path) !== basename(original))
          rotations.push(each);
    }
    if (await this.#findAmong(rotations, file)) return true;
    // Short files may well be equal by chance, so a short one is sought only where a copy is expected.
    if (wasTruncated || fingerprint.length >= TAIL_BYTES) {
      this.#unclaimed ??= scan.unclaimed();
      const alike = await scan.comparer.startingLike(this.#unclaimed, fingerprint);
      if (await this.#findAmong(alike, file)) return true;
    }
    const moveToShorter = async (entry: Entry): Promise<boolean> =>
      entry.inode !== inode && !(await scan.wasThereBefore(entry)) && this.#moveToShorterCopy(file, entry);
    // The whole copy may be among the files that cannot be read.
    const mayBeShorter = wasTruncated && !scan.unreadable.has(file.saved.log);
    if (mayBeShorter && (await this.#findAmong(rotations, file, moveToShorter))) return true;
    // A copy that was compressed or renamed during the search may be the one, so nothing is given up yet.
    if (file.gone || rotations.every((entry) => entryAt(entry.path)?.inode === entry.inode)) return false;
    scan.rotatedMidScan.add(file.saved.log);
    scan.defer(inode);
    return true;
  }

  /** For a file that no longer holds its content: whether it still has the log's name. */
  #wasTruncated(file: KnownFile): boolean {
    const { path, inode, rotated } = file.saved;
    const entry = rotated ? undefined : entryAt(path);
    return entry?.inode === inode && hasSameIdentity(file, entry) !== false;
  }

  async #findRotatedCopy(file: KnownFile): Promise<boolean> {
    const copies = this.scan.rotatedFilesOf(file.saved.home).map(({ entry }) => entry);
    return file.saved.fingerprint.length > 0 && this.#findAmong(copies, file);
  }

  /** Tries the likeliest first: a plain file before one that may be half compressed, then the nearest in time. */
  async #findAmong(
    entries: Entry[],
    file: KnownFile,
    move = (entry: Entry): Promise<boolean> => this.#moveToCopy(file, entry),
  ): Promise<boolean> {
    const distance = (entry: Entry): number => Math.abs(entry.modifiedMs - file.saved.modifiedMs);
    const candidates = entries
      .filter((entry) => this.scan.isFree(entry))
      .sort((a, b) => Number(isGzip(a.path)) - Number(isGzip(b.path)) || distance(a) - distance(b));
    for (const entry of candidates) {
      const isFound = await this.scan.attempt(entry.path, () => move(entry));
      if (isFound) return true;
      const mayBeCopy = isFound === undefined && entry.size > 0 && isNamedAfter(entry.path, file.saved.home);
      if (mayBeCopy && !(await this.scan.wasThereBefore(entry)))
        addTo(this.scan.unreadable, file.saved.log, entry);
    }
    return false;
  }

  async #moveToCopy(file: KnownFile, entry: Entry): Promise<boolean> {
    const { files, comparer } = this.scan;
    if (!(await comparer.continues(entry, file.saved))) return false;
    const isAllKnown = await comparer.unpacksTo(entry, file.saved.fingerprint.length);
    // It has waited for a copy that could not be read, which this one may be in compressed form.
    if (file.saved.pendingGap) addTo(this.scan.admitted, file.saved.log, entry);
    files.close(file);
    files.update(file, { unpacked: isAllKnown ? entry.size : undefined });
    this.#move(file, entry);
    return true;
  }

  /** What is written between the copy and the truncation is in no copy, but it may have been read. */
  async #moveToShorterCopy(file: KnownFile, entry: Entry): Promise<boolean> {
    const { files, comparer } = this.scan;
    // Only its start can be compared, and a banner may fill that. But such a copy was begun before the last read.
    if (Math.min(startedMs(entry), entry.modifiedMs) > (file.saved.readMs ?? Infinity)) return false;
    const fingerprint = await comparer.shorterCopy(entry, file.saved.fingerprint);
    if (!fingerprint) return false;
    files.close(file);
    file.position = Math.min(file.position, fingerprint.length);
    files.update(file, { fingerprint, offset: Math.min(file.saved.offset, fingerprint.length) });
    this.#move(file, entry);
    return true;
  }

  #move(file: KnownFile, entry: Entry): void {
    const { files, listed, matched } = this.scan;
    const path = realPath(entry.path);
    const name = matched.get(entry.inode)?.path;
    if (entry.inode !== file.saved.inode) files.close(file);
    if (file.gone) {
      files.bringBack(file);
      this.scan.noteRotation(file.saved.log);
    }
    // With no successor and a name that says nothing of rotation, the log itself was renamed.
    const hasRotatedName = path !== file.saved.home && isNamedAfter(path, file.saved.home);
    if (name && !listed.has(file.saved.log) && !hasRotatedName) files.rename(file, name, path);
    const rotated = listed.get(file.saved.log)?.inode !== entry.inode;
    if (rotated && !file.saved.rotated) {
      file.activeAt = performance.now();
      Object.assign(this.scan.noteRotation(file.saved.log), { movedTo: path, isQuiet: false });
    }
    file.gone = false;
    const { inode, size, bornMs } = entry;
    const place = { path, inode, size, bornMs, rotated };
    files.update(file, { ...place, missingSince: undefined, pendingGap: undefined });
    this.scan.claim(file, entry);
  }

  /** Leaves the file to the reader, which finishes it if it is open, and then sets it aside. */
  async #giveUp(file: KnownFile): Promise<void> {
    const { scan } = this;
    const { files, context } = scan;
    const { log, path, rotated, fingerprint } = file.saved;
    const content = files.contentOf(file) && files.open(file);
    const isOpen = content && (isGzip(path) || (await holds(content, fingerprint)));
    const isUntraceable = !isOpen && this.#isUntraceable(file);
    let pendingGap: string | undefined;
    if (!rotated && fingerprint.length === 0 && (isOpen || isUntraceable))
      scan.noteRotation(log).wasEmpty = true;
    else if (!rotated && isOpen) scan.noteRotation(log).deleted = file;
    if (isOpen && !rotated && this.#mayHaveMissedFiles(file))
      pendingGap = `lines after those of ${file.name} may be missing: its logger has deleted it, and maybe later files`;
    if (!isOpen) {
      files.close(file);
      const wasTruncated = this.#wasTruncated(file);
      const mayHaveGrown = !rotated && !isGzip(path) && !this.#isSuperseded(file);
      if (file.hasUnread || wasTruncated || (mayHaveGrown && !isUntraceable)) {
        const fate = wasTruncated ? 'was truncated or replaced, and no copy of it was found' : 'is gone';
        const loss = `anything that it held after byte ${formatCount(file.position)} was not read`;
        pendingGap = `${rotated ? path : file.name} ${fate}; ${loss}`;
        if (scan.isFolderEmpty(file.saved.home))
          context.report.say(
            `${file.name} is gone, and its folder is missing or empty; it is resumed if it returns`,
          );
      }
    }
    file.gone = true;
    file.checked = undefined;
    file.activeAt = performance.now();
    files.update(file, { rotated: true, pendingGap, size: isOpen ? content.size() : file.saved.size });
  }

  /** Whether its logger had gone on to a later file, as from app.1.log to app.2.log, and has now removed this one. */
  #isSuperseded({ saved }: KnownFile): boolean {
    this.#lastOfSeries ??= new Map(
      this.#before.sort((a, b) => a.order - b.order).map((each) => [seriesOf(each.log), each]),
    );
    const { notes, listed } = this.scan;
    const series = seriesOf(saved.log);
    const last = this.#lastOfSeries.get(series);
    const starts = notes.withUnreadable
      .flatMap((log) => (log !== saved.log && seriesOf(log) === series && listed.get(log)?.bornMs) || [])
      .filter((bornMs) => bornMs > (saved.bornMs ?? Infinity));
    if (last && last.log !== saved.log) starts.push(last.bornMs || last.order / 1000);
    // One that was still written after that is another writer's, as worker1.log is beside worker2.log.
    return starts.some((startMs) => saved.modifiedMs <= startMs + HANDOVER_MS);
  }

  /** Whether its logger has gone on by several numbered files since the last scan, and has kept none that is known. */
  #mayHaveMissedFiles(file: KnownFile): boolean {
    const { scan } = this;
    const series = seriesOf(file.saved.path);
    if (scan.listed.has(file.saved.log) || this.#isSuperseded(file)) return false;
    const others = scan.filesIn(dirname(file.saved.path)).filter(({ path }) => seriesOf(path) === series);
    return others.length > 1 && others.every((entry) => scan.isFree(entry));
  }

  /** An empty file cannot be known by its content. Whatever it has become is taken up as a new file. */
  #isUntraceable({ saved: { fingerprint, log, path } }: KnownFile): boolean {
    return fingerprint.length === 0 && (this.scan.listed.has(log) || existsSync(`${path}.gz`));
  }

  /** Counts a file as a gap, unless it may be in a copy that cannot be read yet, or on a mount that is late. */
  #countPendingGap(file: KnownFile): void {
    const { files, history, unreadable } = this.scan;
    const { log, home, pendingGap, missingSince } = file.saved;
    if (!pendingGap || unreadable.has(log)) return;
    if (this.scan.mayBeMountedLate(home, missingSince)) return;
    if (file.hasUnread || !this.#isUntraceable(file)) history.countGap(pendingGap);
    files.update(file, { pendingGap: undefined });
  }
}
