// The last step of a scan: records the files that lie beside the logs and were not taken for theirs (neighbours.ts).
// Invariant: a file is noted only when it cannot be a predecessor that is still to be found.
import { basename, dirname, extname, join } from 'node:path';
import { type Entry, realPath } from '../entry.js';
import { Comparer } from './comparer.js';
import { isGzip, rotatedNames, withoutGzip } from './names.js';
import type { Scan } from './scan.js';

export class Inventory {
  /** The logs, by the paths that they lead to. */
  readonly #logs = new Map<string, string>();
  #possibleLinks: string[] = [];
  readonly #accountedFor = new Map<string, boolean>();

  constructor(private readonly scan: Scan) {}

  async run(): Promise<void> {
    const { scan } = this;
    const { folders, neighbours } = scan.history;
    const changed = scan.changedFolders();
    if (changed.size === 0) return;
    for (const { saved } of scan.files) this.#logs.set(saved.home, saved.log);
    for (const [log, { newHome }] of scan.rotations) this.#logs.set(newHome, log);
    const links = [...this.#logs].flatMap(([home, log]) => (basename(home) === basename(log) ? [] : log));
    this.#possibleLinks = [...scan.listing.missing, ...links].filter(scan.history.isNewlyCovered);
    const typedAs = new Map([...scan.listing.folders].map((folder) => [realPath(folder), folder]));

    for (const folder of changed) {
      const entries = scan.filesIn(folder);
      const recognised = await scan.neighboursIn(folder);
      // An empty folder may be a mount that is late, and a file that cannot be read may be a neighbour's new form.
      if (entries.length > 0 && scan.unreadable.size === 0) neighbours.markMissing(folder, recognised);
      for (const entry of entries) {
        if (!scan.isFree(entry) || scan.matched.has(entry.inode) || entry.size === 0) continue;
        const key = recognised.get(entry.inode);
        const verdict = key ? 'neighbour' : await this.#judge(entry, typedAs);
        if (verdict === 'neighbour') await neighbours.record(folder, entry, key);
        else if (verdict === 'later') folders.revisit(folder);
      }
    }
  }

  async #judge(entry: Entry, typedAs: Map<string, string>): Promise<'neighbour' | 'unrelated' | 'later'> {
    const { history, context } = this.scan;
    const folder = dirname(entry.path);
    const names = rotatedNames(entry.path).map(({ original }) => original);
    if (isGzip(entry.path)) names.push(basename(withoutGzip(entry.path)));
    // A log may be a link to files such as this, or turn out to be one if it is absent.
    const mayBeTarget = (log: string): boolean =>
      dirname(log) === typedAs.get(folder) && extname(log) === extname(entry.path);
    let isRelated = names.length > 0 && this.#possibleLinks.some(mayBeTarget);
    for (const name of context.isOwnOutput(entry.path) ? [] : names) {
      for (const near of [folder, dirname(folder)]) {
        const log = this.#logs.get(join(near, name));
        if (log && !history.isNewlyCovered(log)) {
          // winston compresses app.log to app.log.gz, and only then gives that its rotated name.
          if (basename(withoutGzip(entry.path)) === name) continue;
          if (!(await this.#isAccountedFor(log))) return 'later';
        }
        // What lies there before a log is first looked for is an old archive, also if the log itself is absent.
        const awaited = typedAs.has(near) && join(typedAs.get(near) ?? near, name);
        if (log || (awaited && history.isNewlyCovered(awaited) && history.inScope(awaited))) isRelated = true;
      }
    }
    return isRelated ? 'neighbour' : 'unrelated';
  }

  /** Whether every file that the log had when its folder was listed is accounted for. */
  async #isAccountedFor(log: string): Promise<boolean> {
    const { scan } = this;
    let isAccountedFor = this.#accountedFor.get(log);
    if (isAccountedFor !== undefined) return isAccountedFor;
    if (scan.rotatedMidScan.has(log) || scan.unreadable.has(log)) isAccountedFor = false;
    // A log that is absent may be in the middle of a rotation.
    else if (scan.rotations.has(log)) isAccountedFor = scan.listed.has(log);
    else {
      // The log may have been rotated between the look at it and the listing.
      const live = scan.files.liveOf(log);
      const entry = live && scan.withInode(dirname(live.saved.path), live.saved.inode);
      isAccountedFor =
        live !== undefined &&
        entry?.path === live.saved.path &&
        live.saved.fingerprint.length > 0 &&
        (await new Comparer().continues(entry, live.saved).catch(() => false));
    }
    this.#accountedFor.set(log, isAccountedFor);
    return isAccountedFor;
  }
}
