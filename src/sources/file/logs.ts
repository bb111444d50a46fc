// The logs that a source's `paths` name, and the order in which their files are read.
// A log is a name, such as app.log, with all the files that have had it. A scan lists the paths, finds where each
// known file is now (relocation.ts), then takes up the others (discovery.ts). follow.ts or once.ts drives it.
import { describeError } from '../../support/text.js';
import { KiB } from '../../support/units.js';
import type { SourceContext } from '../source.js';
import { type Checkpoint, loadCheckpoints, STARTED } from './checkpoints.js';
import { type Content, isDamage } from './content.js';
import { Discovery } from './discovery.js';
import { takeFingerprint } from './fingerprint.js';
import { type KnownFile, KnownFiles } from './known-files.js';
import { isGzip } from './names.js';
import type { FileSourceOptions } from './options.js';
import { type Listing, Paths } from './paths.js';
import { type Outcome, Reader } from './reader.js';
import { Relocation } from './relocation.js';
import { Survey } from './survey.js';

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

export class Logs {
  readonly files = new KnownFiles();
  readonly reader: Reader;
  /** Whether a file at this path would be read, were it there. */
  readonly inScope: (path: string) => boolean;
  /** Whether anything could not be read. */
  hasFailed = false;
  readonly #context: SourceContext;
  readonly #paths: Paths;
  readonly #dormant: Map<string, Checkpoint>;
  readonly #startsAtEnd: boolean;
  readonly #maxRecord: number;
  #isFirstScan = true;

  constructor(options: FileSourceOptions, context: SourceContext) {
    const { files } = this;
    this.#context = context;
    this.#maxRecord = options.maxRecord;
    this.#paths = new Paths(options, context.baseDir, (path) => this.#isOwnOutput(path));
    this.reader = new Reader(options, context, files);
    this.inScope = this.#paths.scope();
    const { current, dormant, obsolete } = loadCheckpoints(context, this.inScope);
    this.#dormant = dormant;
    for (const key of obsolete) files.store(key, null);
    for (const [key, saved] of current) {
      files.restore(key, saved);
      if (!context.checkpoints.has(key)) files.store(key, saved);
    }
    const isFirstStart = context.checkpoints.size === 0;
    if (isFirstStart) files.store(STARTED, true);
    this.#startsAtEnd = isFirstStart && current.size === 0 && options.startAt === 'end';
  }

  fail(path: string, error: unknown): void {
    this.hasFailed = true;
    const cause = isDamage(error) ? 'it is not gzip data, or is damaged or unfinished: ' : '';
    const message = `cannot read ${path}: ${cause}${describeError(error)}`;
    this.#context.report.once(message, message);
  }

  /** Brings the known files in line with the disk. */
  async scan(triesLeft = SCAN_TRIES): Promise<Listing> {
    const listing = this.#paths.list();
    for (const [path, problem] of listing.problems) this.fail(path, problem);
    const survey = new Survey(this.files, this.#context, listing, (path, error) => this.fail(path, error));
    await new Relocation(survey).run(this.#isFirstScan);
    await new Discovery(survey, this.#dormant).run();
    if (survey.overtaken.size > 0 && triesLeft > 1) return this.scan(triesLeft - 1);
    if (this.#isFirstScan && this.#startsAtEnd) {
      for (const file of this.files) await survey.attempt(file.name, () => this.#skip(file));
    }
    this.#isFirstScan = false;
    this.reader.commit();
    return listing;
  }

  /** Reads from `file`, but not before its predecessor is finished. One that fails is reported and is done. */
  async advance(file: KnownFile, shouldPause: () => boolean, isAwaited = false): Promise<Outcome> {
    // An empty file's predecessor may still be written to, unless a later file has bytes.
    const hasBytes = file.hasUnread || file.saved.fingerprint.length > 0;
    const isStarting = file.position === 0 && (hasBytes || isAwaited);
    const predecessor = isStarting ? this.files.predecessorOf(file) : undefined;
    if (predecessor) {
      const outcome = await this.advance(predecessor, shouldPause, true);
      if (outcome !== 'done') return outcome;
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
