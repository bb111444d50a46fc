// The logs that a source's `paths` name, and the order in which their files are read.
// A log is a name, such as app.log, with all the files that have had it; its home is where that name leads, links
// resolved. follow.ts or once.ts calls `scan`, which lists the paths and takes three steps (rotation/): find where each
// known file is now (relocation.ts), add the new ones (discovery.ts), and record what else lies there (inventory.ts).
import { isDeepStrictEqual } from 'node:util';
import { describeError } from '../../support/text.js';
import { KiB } from '../../support/units.js';
import { GAPS, gapsIn } from '../gaps.js';
import type { SourceContext } from '../source.js';
import { KEYS, loadCheckpoints, type Scope } from './checkpoints.js';
import { type Content, isDamage } from './content.js';
import { realPath, writtenMs } from './entry.js';
import { takeFingerprint } from './fingerprint.js';
import { type KnownFile, KnownFiles } from './known-files.js';
import type { FileSourceOptions } from './options.js';
import { type Listing, Paths } from './paths.js';
import { Reader, type ReadResult } from './reader.js';
import { Discovery } from './rotation/discovery.js';
import { expire } from './rotation/expiry.js';
import { Folders } from './rotation/folders.js';
import { Inventory } from './rotation/inventory.js';
import { isGzip, seriesOf } from './rotation/names.js';
import { KEEP_MISSING_MS, Neighbours } from './rotation/neighbours.js';
import { LogNotes } from './rotation/notes.js';
import { Relocation } from './rotation/relocation.js';
import { type History, Scan } from './rotation/scan.js';

const LOOK_BACK_BYTES = 64 * KiB;
/** A scan that a rotation overtakes is made again at once, so that `--once` misses no file. */
const SCAN_TRIES = 5;

/** Where the line starts that is being written. Of one that is too long, enough is left for it to be refused. */
async function lastLineStart(content: Content, size: number, maxRecord: number): Promise<number> {
  let end = size;
  for (; end > 0 && size - end <= maxRecord; end -= Math.min(end, LOOK_BACK_BYTES)) {
    const start = Math.max(0, end - LOOK_BACK_BYTES);
    const bytes = await content.read(Buffer.allocUnsafe(Math.min(end + 1, size) - start), start);
    const lineEnd = bytes.lastIndexOf('\n') + 1;
    // In UTF-16LE a zero byte completes the newline.
    if (lineEnd > 0) return start + lineEnd + (bytes[lineEnd] === 0 ? 1 : 0);
  }
  return end;
}

/** The earliest link in the chain of files that must be read before `file` starts. */
function awaitedBy(file: KnownFile): KnownFile['follows'] {
  let earliest: KnownFile['follows'];
  for (let next = file; next.follows && next.position === 0; next = next.follows.file) {
    const { file: previous, size } = next.follows;
    if (Math.max(previous.position, previous.furthest) >= size || !previous.hasUnread) {
      next.follows = undefined;
      break;
    }
    earliest = next.follows;
  }
  return earliest;
}

export class Logs {
  readonly files: KnownFiles;
  readonly reader: Reader;
  /** Whether a file at this path would be read, were it there. */
  readonly inScope: (path: string) => boolean;
  /** Whether anything could not be read. */
  hasFailed = false;
  readonly #context: SourceContext;
  readonly #paths: Paths;
  readonly #history: History;
  readonly #startsAtEnd: boolean;
  readonly #maxRecord: number;
  /** The paths that cannot be read, each with the number of the scan at or after which it last failed. */
  readonly #failing = new Map<string, number>();
  #scans = 0;
  #isFirstScan = true;
  #expiredAt = -Infinity;

  constructor(options: FileSourceOptions, context: SourceContext) {
    const files = new KnownFiles(context.descriptors);
    this.files = files;
    this.#context = context;
    this.#maxRecord = options.maxRecord;
    this.#paths = new Paths(options, context.baseDir, (path) => this.#isOwnOutput(path));
    this.reader = new Reader(options, context, files);
    this.inScope = this.#paths.scope();
    const { current, dormant, neighbours, notes, scope, changes } = loadCheckpoints(context, this.inScope);
    for (const [key, value] of changes) files.store(key, value);
    for (const [key, saved] of current) files.restore(key, saved);

    const { baseDir, checkpoints, report } = context;
    let gaps = gapsIn(checkpoints).count;
    const { paths, exclude } = options;
    const newScope: Scope = { baseDir, realBaseDir: realPath(baseDir), paths, exclude };
    if (!isDeepStrictEqual(newScope, checkpoints.get(KEYS.scope))) files.store(KEYS.scope, newScope);
    const wasCovered = scope && new Paths(scope, scope.baseDir, () => false).scope();
    this.#history = {
      files,
      dormant,
      neighbours: new Neighbours(neighbours, files),
      notes: new LogNotes(notes, files),
      folders: new Folders(),
      countGap(message) {
        report.say(message);
        files.store(GAPS, { count: ++gaps, last: message, at: Date.now() });
      },
      inScope: this.inScope,
      isNewlyCovered: (log) => this.#isFirstScan && !wasCovered?.(log),
      fail: (path, error) => this.fail(path, error),
    };
    this.#startsAtEnd = checkpoints.size === 0 && current.size === 0 && options.startAt === 'end';
  }

  fail(path: string, error: unknown): void {
    this.hasFailed = true;
    const cause = isDamage(error) ? 'it is not gzip data, or is damaged or unfinished: ' : '';
    const message = `cannot read ${path}: ${cause}${describeError(error)}`;
    this.#context.report.once(message, message);
    this.#context.health.failed(message, path);
    this.#failing.set(path, this.#scans);
  }

  /** Brings the known files in line with the disk. */
  async scan(triesLeft = SCAN_TRIES): Promise<Listing> {
    if (triesLeft === SCAN_TRIES) this.#forgetMended();
    const listing = this.#paths.list();
    for (const [path, problem] of listing.problems) this.fail(path, problem);
    for (const [link, target] of listing.brokenLinks) this.#explainLink(link, target);
    const scan = new Scan(this.#history, this.#context, listing, this.#isFirstScan);
    await new Relocation(scan).run();
    await new Discovery(scan).run();
    await new Inventory(scan).run();
    if (scan.rotatedMidScan.size > 0 && triesLeft > 1) return this.scan(triesLeft - 1);
    if (this.#isFirstScan || scan.admitted.size > 0) this.#linkSeries();
    if (performance.now() - this.#expiredAt > KEEP_MISSING_MS) {
      this.#expiredAt = performance.now();
      expire(scan);
    }
    if (this.#isFirstScan && this.#startsAtEnd) {
      for (const file of this.files) await scan.attempt(file.name, () => this.#skip(file));
    }
    this.#isFirstScan = false;
    this.reader.commit();
    return listing;
  }

  /** Reads from `file`, but not before its predecessor is finished. One that fails is reported and is done. */
  async advance(file: KnownFile, shouldPause: () => boolean, isAwaited = false): Promise<ReadResult> {
    for (let earlier = awaitedBy(file); earlier; earlier = awaitedBy(file)) {
      const { position } = earlier.file;
      const result = await this.advance(earlier.file, shouldPause);
      if (result === 'changed') return result;
      if (result === 'done') {
        earlier.size = 0;
        if (!this.reader.mayHold(earlier.file)) this.reader.rewind(earlier.file);
      } else if (earlier.file.position === position || shouldPause()) return result;
    }
    // An empty file's predecessor may still be written to, unless a later file has bytes.
    const hasBytes = file.hasUnread || file.saved.fingerprint.length > 0;
    const isStarting = file.position === 0 && (hasBytes || isAwaited);
    const predecessor = isStarting ? this.files.predecessorOf(file) : undefined;
    if (predecessor) {
      const result = await this.advance(predecessor, shouldPause, true);
      if (result !== 'done') return result;
      if (predecessor.gone || !predecessor.hasUnread) this.reader.handOver(predecessor, file);
    }
    try {
      return await this.reader.read(file, shouldPause);
    } catch (error) {
      this.fail(file.name, error);
      return 'done';
    }
  }

  close(): void {
    this.reader.commit();
    for (const file of this.files) this.files.close(file);
  }

  /** What cannot be read is tried again at or after each scan, except a damaged file that has not changed. */
  #forgetMended(): void {
    const stale = new Set([...this.#failing].flatMap(([path, scan]) => (scan < this.#scans ? path : [])));
    this.#scans++;
    if (stale.size === 0) return;
    for (const { name, gone, damagedAt, saved } of this.files)
      if (!gone && damagedAt === saved.size) stale.delete(name);
    for (const path of stale) {
      this.#failing.delete(path);
      this.#context.health.recovered(path);
    }
  }

  /** Has each file that is yet to start wait for the one that its logger wrote before it under another name. */
  #linkSeries(): void {
    const latest = new Map<string, KnownFile>();
    for (const file of this.files) {
      if (!file.hasUnread && file.position > 0) continue;
      const series = seriesOf(file.saved.log);
      const previous = latest.get(series);
      if (file.hasUnread) latest.set(series, file);
      if (!previous || !file.checked || file.position > 0 || previous.saved.log === file.saved.log) continue;
      // One that was written later is another writer's, as worker1.log is beside worker2.log.
      if (previous.checked && writtenMs(previous.checked) > file.checked.changedMs) continue;
      file.follows ??= { file: previous, size: isGzip(previous.saved.path) ? Infinity : previous.saved.size };
    }
  }

  /** The link of a log that was read and then removed needs no word. */
  #explainLink(link: string, target: string): void {
    if (this.files.ofLog(link).length > 0) return;
    const cause = `it is a link to ${target}, whose folder is not there; in a container, mount it at that same path`;
    this.#context.report.advise('broken link', link, `cannot read ${link}: ${cause}`);
  }

  /** A sink's path template can also cover a file that someone else writes, so this is never done in silence. */
  #isOwnOutput(path: string): boolean {
    const { name, report } = this.#context;
    if (!this.#context.isOwnOutput(path)) return false;
    const cause = "a sink's path or the spool covers it, so records could loop";
    report.once(`own output ${name}`, `source ${name} does not read ${path}: ${cause}`);
    return true;
  }

  /** Moves past what the file holds now, but for a line that is not finished. */
  async #skip(file: KnownFile): Promise<void> {
    const { path, size, fingerprint, offset } = file.saved;
    if (offset > 0) return;
    if (isGzip(path)) {
      file.position = fingerprint.length;
      return this.files.update(file, { offset: file.position, unpacked: size });
    }
    const content = this.files.open(file);
    if (!content) return;
    file.position = await lastLineStart(content, size, this.#maxRecord);
    this.files.update(file, { offset: file.position, fingerprint: await takeFingerprint(content, size) });
  }
}
