// The second half of a scan: takes up the files that are not known, each log's oldest first.
// Invariant: every file that has been read, and is still in its log's folder, is known. So a file
// that is not known, and is no copy of one that is, can be read from its first byte.
import { dirname, join } from 'node:path';
import type { Checkpoint } from './checkpoints.js';
import { withContent } from './content.js';
import { type Entry, entryAt, realPath } from './entry.js';
import { headsAgree, takeFingerprint } from './fingerprint.js';
import type { KnownFile } from './known-files.js';
import { Likeness, MAX_ALIKE } from './likeness.js';
import {
  hasStampAfter,
  isGzip,
  oldestFirst,
  possibleOriginals,
  schemeOf,
  unstamped,
  withoutGzip,
} from './names.js';
import { addTo, type Gap, type Survey } from './survey.js';

/** A copy that has not grown for this long is complete. */
const COPY_SETTLES_MS = 2000;

const isSettled = (entry: Entry): boolean => Math.abs(Date.now() - entry.modifiedMs) > COPY_SETTLES_MS;

export class Discovery {
  /** The keys of the dormant checkpoints, by inode and by path. */
  readonly #dormantKeys = new Map<string, string[]>();
  /** The files that a new one could be a copy of, by their log's home. */
  readonly #originals = new Map<string, KnownFile[]>();

  /** `dormant` has the checkpoints of files that were read under other `paths`. */
  constructor(
    private readonly survey: Survey,
    private readonly dormant: Map<string, Checkpoint>,
  ) {}

  async run(): Promise<void> {
    const { survey } = this;
    const fresh = survey.unclaimed();
    if (fresh.length === 0 && survey.gaps.size === 0) return;
    for (const file of survey.files) addTo(this.#originals, file.saved.home, file);
    for (const [key, { inode, path }] of this.dormant) {
      for (const trace of [inode, path]) addTo(this.#dormantKeys, trace, key);
    }
    for (const { path } of fresh) survey.noteGap(path);
    for (const [log, gap] of survey.gaps) await this.#admitAll(this.#missedIn(log, gap), log, gap.home);

    const rotatedOf = new Map<string, Entry[]>();
    const logs = fresh.filter((entry) => {
      const log = unstamped(entry.path).find((path) => survey.listed.has(path));
      if (log) addTo(rotatedOf, log, entry);
      return !log;
    });
    for (const entry of logs) {
      const home = realPath(entry.path);
      await this.#admitAll(rotatedOf.get(entry.path) ?? [], entry.path, home);
      await this.#admitAll([entry], entry.path, home);
    }
    // The rest turned up beside a log that has not moved. They do not come after it, so each stands alone.
    for (const entries of rotatedOf.values()) {
      for (const entry of oldestFirst(entries))
        await this.#admitAll([entry], entry.path, realPath(entry.path));
    }
  }

  /** The files that were the log and were rotated before any scan saw them. */
  #missedIn(log: string, { home, sinceMs, hint }: Gap): Entry[] {
    const paths = this.survey.files.ofLog(log).map(({ saved }) => saved.path);
    const seen = [...paths, hint ?? home].filter((path) => path !== home);
    // app-1.log may be another log altogether, unless app.log has been seen to rotate to such a name.
    const schemes = new Set(seen.map(schemeOf));
    return [...new Set([home, ...seen].map((path) => dirname(path)))]
      .flatMap((folder) => this.survey.namedAfter(folder, home))
      .filter(({ path }) => hasStampAfter(path, home) || schemes.has(schemeOf(path)))
      .filter(({ path, modifiedMs }) => path !== home && modifiedMs >= sinceMs);
  }

  async #admitAll(entries: Entry[], log: string, home: string): Promise<void> {
    for (const entry of oldestFirst(entries)) {
      if (this.survey.isFree(entry))
        await this.survey.attempt(entry.path, () => this.#admit(entry, log, home));
    }
  }

  /** Makes `entry` the newest file of `log`. */
  async #admit(entry: Entry, log: string, home: string): Promise<void> {
    const { survey } = this;
    const { inode, size, modifiedMs } = entry;
    const place = {
      log,
      home,
      path: realPath(entry.path),
      inode,
      size,
      modifiedMs,
      rotated: entry.path !== log,
    };
    survey.defer(inode);
    if ([log, ...unstamped(log)].some((path) => survey.overtaken.has(path))) return;
    if (survey.context.isOwnOutput(place.path)) return;
    // An empty file under a rotated name may be a copy that has only just begun.
    if (size === 0 && (place.rotated || unstamped(log).some((path) => survey.listed.has(path)))) return;

    const traces = [inode, place.path, withoutGzip(place.path)];
    for (const key of traces.flatMap((trace) => this.#dormantKeys.get(trace) ?? [])) {
      const saved = this.dormant.get(key);
      if (!saved?.fingerprint.length || !(await survey.likeness.continues(entry, saved))) continue;
      this.dormant.delete(key);
      return survey.claim(survey.files.add({ ...saved, ...place }, key), entry);
    }

    const original = size > 0 ? await this.#originalOf({ ...entry, path: place.path }, log) : undefined;
    if (original) {
      // The copy is left alone for as long as it may have to stand in for its original.
      const isSpare = isSettled(entry) && (survey.ownerOf(original)?.saved.offset ?? 0) >= size;
      if (!isSpare || isGzip(place.path)) return;
    }
    const fingerprint = await withContent({ ...entry, path: place.path }, async (content) => {
      const taken = await takeFingerprint(content, original ? size : (await content.head()).length);
      return content.size() >= size ? taken : undefined;
    });
    if (!fingerprint) {
      survey.overtaken.add(log);
      return;
    }
    const file = survey.files.add({ ...place, fingerprint, offset: original ? size : 0 });
    survey.claim(file, entry);
    if (place.rotated) addTo(this.#originals, home, file);
    if (!isGzip(place.path)) survey.files.openIfRoom(file);
  }

  /** The file that `entry` is a copy of, complete or not. */
  async #originalOf(entry: Entry, log: string): Promise<Entry | undefined> {
    const { likeness, listed } = this.survey;
    const suspects = [listed.get(log), isGzip(entry.path) ? entryAt(withoutGzip(entry.path)) : undefined];
    const known = await this.#suspectsFor(entry);
    for (const suspect of [...suspects, ...known.map(({ checked }) => checked)]) {
      if (suspect && suspect.inode !== entry.inode && (await likeness.isCopy(entry, suspect))) return suspect;
    }
    // A suspect that has been truncated or deleted since this scan found it proves nothing. The next scan judges.
    for (const { saved, checked } of known) {
      if (checked && !(await new Likeness().continues(checked, saved))) return checked;
    }
    return undefined;
  }

  /** The known files that start as `entry` does, and whose copy it could be. */
  async #suspectsFor(entry: Entry): Promise<KnownFile[]> {
    const { context, likeness } = this.survey;
    const namesakes = possibleOriginals(entry.path).flatMap(
      (name) => this.#originals.get(join(dirname(entry.path), name)) ?? [],
    );
    // Under an unrelated name, equal bytes mean a copy only if the original is truncated right afterwards.
    const others = isSettled(entry) || context.once ? [] : this.#originals.values();
    const head = await likeness.headOf(entry);
    const suspects = new Set<KnownFile>();
    for (const files of [namesakes, ...others]) {
      for (const file of files) {
        const { fingerprint, rotated, path } = file.saved;
        if (head === undefined || fingerprint.length === 0 || !headsAgree(head, fingerprint.head)) continue;
        // A log's current file is copied, and its rotated ones are compressed.
        const isCopied = !rotated || (isGzip(entry.path) && !isGzip(path));
        if (isCopied && file.checked && suspects.add(file).size === MAX_ALIKE) return [...suspects];
      }
    }
    return [...suspects];
  }
}
