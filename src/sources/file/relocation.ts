// The first half of a scan: finds out where each known file is now.
import { basename, dirname } from 'node:path';
import { formatCount } from '../../support/units.js';
import { type Entry, entryAt, realPath } from './entry.js';
import { holds, TAIL_BYTES } from './fingerprint.js';
import type { KnownFile } from './known-files.js';
import { isGzip, isNamedAfter } from './names.js';
import type { Survey } from './survey.js';

const isSame = (a: Entry, b: Entry | undefined): boolean =>
  a.inode === b?.inode && a.size === b.size && a.modifiedMs === b.modifiedMs;

export class Relocation {
  #unclaimed: Entry[] | undefined;

  constructor(private readonly survey: Survey) {}

  /** At the first scan, nothing is known of what was written since the checkpoints. */
  async run(isFirstScan: boolean): Promise<void> {
    const changed = [...this.survey.files].filter((file) => !this.#isUnchanged(file));
    // In passes, so that a file which is found by its inode is never taken for the copy of another.
    const moved = await this.#failing(changed, (file) => this.#confirm(file));
    const lost = await this.#failing(moved, (file) => this.#findByInode(file));
    const gone = await this.#failing(lost, async (file) => file.gone || this.#findByContent(file));
    for (const file of gone) await this.survey.attempt(file.name, () => this.#giveUp(file, isFirstScan));
  }

  /** The files for which `step` gives false. One for which it throws is left as it is until the next scan. */
  async #failing(files: KnownFile[], step: (file: KnownFile) => Promise<boolean>): Promise<KnownFile[]> {
    const failing: KnownFile[] = [];
    for (const file of files) {
      const outcome = await this.survey.attempt(file.name, () => step(file));
      if (outcome === false) failing.push(file);
      else if (outcome === undefined) this.survey.defer(file.saved.inode);
    }
    return failing;
  }

  /** The quick test, which is all that an idle file costs. */
  #isUnchanged(file: KnownFile): boolean {
    const entry = file.checked && this.survey.listed.get(file.checked.path);
    if (!entry || !isSame(entry, file.checked)) return false;
    this.survey.claim(file, entry);
    return true;
  }

  async #holdsOwnContent(file: KnownFile, entry: Entry): Promise<boolean> {
    return isSame(entry, file.checked) || this.survey.likeness.continues(entry, file.saved);
  }

  /** Whether the file is still where it was. */
  async #confirm(file: KnownFile): Promise<boolean> {
    const { survey } = this;
    const { log, path, inode, rotated, fingerprint } = file.saved;
    const entry = rotated ? entryAt(path) : (survey.listed.get(log) ?? entryAt(log));
    if (file.gone || entry?.inode !== inode || !survey.isFree(entry)) return false;
    if (fingerprint.length === 0 && entry.size > 0 && !rotated && !isGzip(path)) {
      // Nothing tells what has gone through a file since it was empty, so it is taken as new.
      survey.noteGap(log);
      survey.files.remove(file);
      return true;
    }
    if (!(await this.#holdsOwnContent(file, entry))) return false;
    if (!rotated) file.saved = { ...file.saved, modifiedMs: entry.modifiedMs };
    survey.claim(file, entry);
    return true;
  }

  /** Where rotation may have put a file: beside it, or in a folder below, as logrotate's `olddir` does. */
  *#foldersNear({ saved }: KnownFile): Generator<string> {
    yield dirname(saved.path);
    if (!saved.rotated) yield* this.survey.subfoldersOf(dirname(saved.path));
  }

  /** Looks for a file that was renamed. */
  async #findByInode(file: KnownFile): Promise<boolean> {
    const { survey } = this;
    const { log, home, path, inode, rotated, fingerprint } = file.saved;
    if (!rotated) survey.noteGap(log);
    let entry: Entry | undefined;
    for (const folder of this.#foldersNear(file)) {
      entry = survey.withInode(folder, inode) ?? survey.matched.get(inode);
      if (entry) break;
    }
    if (!entry || !survey.isFree(entry) || isGzip(entry.path) !== isGzip(path)) return false;
    // An open descriptor keeps the inode from being reused. Without one, a short file proves little.
    const isDistinct = fingerprint.length > 0 || isNamedAfter(entry.path, home);
    if (!survey.files.contentOf(file) && (file.gone || !isDistinct)) return false;
    const gap = survey.gaps.get(log);
    if (gap && !rotated && fingerprint.length === 0 && entry.size > 0 && !survey.files.contentOf(file)) {
      // The inode may be a later file's by now, so this one takes its turn among those that were missed.
      gap.hint = entry.path;
      survey.files.remove(file);
      return true;
    }
    if (!(await this.#holdsOwnContent(file, entry))) return false;
    this.#move(file, entry);
    return true;
  }

  /** Looks for a copy: one made before a truncation, a compressed one, or one that has replaced the file. */
  async #findByContent(file: KnownFile): Promise<boolean> {
    const { survey } = this;
    const { home, path, inode, fingerprint } = file.saved;
    if (fingerprint.length === 0) return false;
    const wasTruncated = entryAt(path)?.inode === inode;
    const rotations: Entry[] = [];
    for (const folder of this.#foldersNear(file)) {
      const isBeside = folder === dirname(path);
      const named = survey
        .namedAfter(folder, home)
        .filter((each) => isBeside || basename(each.path) !== basename(home));
      if (await this.#findAmong(named, file, (entry) => this.#moveToCopy(file, entry))) return true;
      rotations.push(...named);
    }
    // Short files may well be equal by chance, so a short one is sought only where a copy is expected.
    if (wasTruncated || fingerprint.length >= TAIL_BYTES) {
      this.#unclaimed ??= survey.unclaimed();
      const alike = await survey.likeness.startingLike(this.#unclaimed, fingerprint);
      if (await this.#findAmong(alike, file, (entry) => this.#moveToCopy(file, entry))) return true;
    }
    const moveToShorter = (entry: Entry): Promise<boolean> => this.#moveToShorterCopy(file, entry);
    if (wasTruncated && (await this.#findAmong(rotations, file, moveToShorter))) return true;
    // A copy that was compressed or renamed during the search may be the one, so nothing is given up yet.
    if (rotations.every((entry) => entryAt(entry.path)?.inode === entry.inode)) return false;
    survey.overtaken.add(file.saved.log);
    survey.defer(inode);
    return true;
  }

  /** Tries the likeliest first: a plain file before one that may be half compressed, then the nearest in time. */
  async #findAmong(
    entries: Entry[],
    file: KnownFile,
    move: (entry: Entry) => Promise<boolean>,
  ): Promise<boolean> {
    const distance = (entry: Entry): number => Math.abs(entry.modifiedMs - file.saved.modifiedMs);
    const candidates = entries
      .filter((entry) => entry.inode !== file.saved.inode && this.survey.isFree(entry))
      .sort((a, b) => Number(isGzip(a.path)) - Number(isGzip(b.path)) || distance(a) - distance(b));
    for (const entry of candidates) {
      if (await this.survey.attempt(entry.path, () => move(entry))) return true;
    }
    return false;
  }

  async #moveToCopy(file: KnownFile, entry: Entry): Promise<boolean> {
    const { files, likeness } = this.survey;
    if (!(await likeness.continues(entry, file.saved))) return false;
    const isAllKnown = await likeness.unpacksTo(entry, file.saved.fingerprint.length);
    files.close(file);
    files.update(file, { unpacked: isAllKnown ? entry.size : undefined });
    this.#move(file, entry);
    return true;
  }

  /** What is written between the copy and the truncation is in no copy, but it may have been read. */
  async #moveToShorterCopy(file: KnownFile, entry: Entry): Promise<boolean> {
    const { files, likeness } = this.survey;
    const fingerprint = await likeness.shorterCopy(entry, file.saved.fingerprint);
    if (!fingerprint) return false;
    files.close(file);
    file.position = Math.min(file.position, fingerprint.length);
    files.update(file, { fingerprint, offset: Math.min(file.saved.offset, fingerprint.length) });
    this.#move(file, entry);
    return true;
  }

  #move(file: KnownFile, entry: Entry): void {
    const { files, listed, matched } = this.survey;
    const path = realPath(entry.path);
    const name = matched.get(entry.inode)?.path;
    // With no successor and a name that says nothing of rotation, the log itself was renamed.
    if (
      name &&
      !listed.has(file.saved.log) &&
      (path === file.saved.home || !isNamedAfter(path, file.saved.home))
    ) {
      files.rename(file, name, path);
    }
    const rotated = listed.get(file.saved.log)?.inode !== entry.inode;
    if (rotated && !file.saved.rotated) file.activeAt = performance.now();
    file.gone = false;
    files.update(file, { path, inode: entry.inode, size: entry.size, rotated });
    this.survey.claim(file, entry);
  }

  /** Leaves the file to the reader, which finishes it if it is open, and then forgets it. */
  async #giveUp(file: KnownFile, isFirstScan: boolean): Promise<void> {
    const { files, context } = this.survey;
    const { path, inode, rotated, fingerprint } = file.saved;
    const content = files.contentOf(file);
    if (!content || !(isGzip(path) || (await holds(content, fingerprint)))) {
      files.close(file);
      const wasTruncated = !rotated && entryAt(path)?.inode === inode;
      if (file.hasUnread || wasTruncated || (isFirstScan && !rotated)) {
        const fate = wasTruncated ? 'was truncated or replaced, and no copy of it was found' : 'is gone';
        const loss = `anything that it held after byte ${formatCount(file.position)} was not read`;
        context.report.say(`${rotated ? path : file.name} ${fate}; ${loss}`);
      }
    }
    file.gone = true;
    file.checked = undefined;
    file.activeAt = performance.now();
    files.update(file, { rotated: true });
  }
}
