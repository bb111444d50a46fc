// The disk sink: appends records to files, each exactly once and in order, through crashes and power loss.
// This file shares a batch out among the files and keeps the checkpoint; output-file.ts does the writing.
import { resolve } from 'node:path';
import { DAY_MS, dateAt, OTHER } from '../../src/record/placeholders.js';
import type { Batch, Outcome, Sink, SinkContext, SinkFactory } from '../../src/sink.js';
import { describeError } from '../../src/support/text.js';
import { Mutex } from '../../src/support/wait.js';
import { placeholderProblem } from '../common/names.js';
import { subsetOf } from '../common/subset.js';
import type { AgesState } from './ages.js';
import { Archive } from './archive.js';
import type { DiskSinkOptions } from './options.js';
import { type FileState, type OutputContext, OutputFile } from './output-file.js';
import { MAX_OPEN_FILES, PathTemplate } from './paths.js';
import { firstIndex, type Share } from './share.js';
import { type ClockState, SteadyClock } from './steady-clock.js';

const MAINTENANCE_MS = { min: 250, max: 60_000 };
const MAX_WRITES_AT_ONCE = 4;

interface Checkpoint {
  /** Every record with a lower sequence number is written, whatever its file. */
  next: number;
  /** By path, relative to the config's folder. */
  files: [string, FileState][];
  clock?: ClockState;
  ages?: AgesState;
}

const openFiles = new Set<OutputFile>();

/** A sink of another type may have stored a checkpoint under the same name. */
const isCheckpoint = (value: unknown): value is Checkpoint =>
  Array.isArray((value as Checkpoint | undefined)?.files);

class DiskSink implements Sink {
  readonly #options: DiskSinkOptions;
  readonly #context: SinkContext;
  readonly #template: PathTemplate;
  readonly #output: OutputContext;
  /** By date (empty without `{date}`), then by path. */
  readonly #files = new Map<string, Map<string, OutputFile>>();
  readonly #mutex = new Mutex();
  readonly #maintenance: NodeJS.Timeout;
  readonly #closing = new AbortController();
  readonly #startedAt = performance.now();
  #next = 0;

  constructor(options: DiskSinkOptions, context: SinkContext) {
    const { rotate } = options;
    const { baseDir, checkpoint, disk, exclusive } = context;
    this.#options = options;
    this.#context = context;
    this.#template = new PathTemplate(options.path, baseDir, context.keyWords);
    const stored = isCheckpoint(checkpoint) ? checkpoint : { next: 0, files: [] };
    const clock = new SteadyClock(stored.clock);
    const archive = rotate && new Archive(this.#template, rotate, { ...context, clock, ages: stored.ages });
    const saves = { begun: 0, done: 0 };
    this.#output = { baseDir, disk, exclusive, clock, rotate, archive, saves, save: () => this.#save() };
    this.#next = stored.next;
    for (const [name, state] of stored.files) {
      const path = resolve(baseDir, name);
      // In a shared queue the tail may hold records that do not come again, and a new one may look the same.
      const position = exclusive ? state.position : undefined;
      if (this.#template.matches(path)) this.#fileAt(path, { ...state, position });
    }
    archive?.tidy();
    const shortest = Math.min(rotate?.every ?? Infinity, rotate?.keepFor || Infinity);
    const maintenanceMs = Math.min(Math.max(shortest / 4, MAINTENANCE_MS.min), MAINTENANCE_MS.max);
    this.#maintenance = setInterval(
      () => void this.#mutex.run(() => this.#maintain()),
      maintenanceMs,
    ).unref();
  }

  deliver(batch: Batch, signal: AbortSignal): Promise<Outcome> {
    return this.#mutex.run(async () => {
      const shares = this.#splitByFile(batch);
      if (shares.length > 1) await this.#forEach(shares, (file, share) => file.claimAhead(share, signal));
      await this.#forEach(shares, (file, share) => file.write(share, signal));
      const last = batch.count - 1;
      this.#next = Math.max(this.#next, batch.sequence(last) + 1);
      // Only a record accepted since the start shows that no more are coming again after a crash.
      const startedAt = Math.floor(this.#output.clock.now() - (performance.now() - this.#startedAt));
      if (batch.acceptedAt(last) >= startedAt) await this.#retireOtherDays(this.#dateOf(batch, last), signal);
      return { kind: 'delivered', checkpoint: this.#checkpoint() };
    });
  }

  async close(): Promise<void> {
    clearInterval(this.#maintenance);
    this.#closing.abort();
    await this.#mutex.run(async () => {
      for (const file of this.#allFiles()) {
        openFiles.delete(file);
        await file.close();
        file.dropPosition();
      }
      await this.#output.archive?.close();
      await this.#output.save();
    });
  }

  #splitByFile(batch: Batch): [OutputFile, Share][] {
    if (this.#template.placeholders.length === 0) return [[this.#fileFor('', ''), batch]];
    const indexesByFile = new Map<OutputFile, number[]>();
    const indexesByKey = new Map<string, number[]>();
    const next = this.#context.exclusive ? this.#next : 0;
    let day = Number.NaN;
    let date = '';
    const first = firstIndex(batch, 0, (index) => batch.sequence(index) >= next);
    for (let index = first; index < batch.count; index++) {
      if (Math.floor(batch.acceptedAt(index) / DAY_MS) !== day) {
        day = Math.floor(batch.acceptedAt(index) / DAY_MS);
        date = this.#dateOf(batch, index);
        indexesByKey.clear();
      }
      const key = batch.key(index);
      let indexes = indexesByKey.get(key);
      if (!indexes) {
        const file = this.#fileFor(key, date);
        indexes = indexesByFile.get(file) ?? [];
        indexesByFile.set(file, indexes);
        indexesByKey.set(key, indexes);
      }
      indexes.push(index);
    }
    return [...indexesByFile].map(([file, indexes]) => [file, subsetOf(batch, indexes)]);
  }

  #dateOf(batch: Batch, index: number): string {
    if (!this.#template.placeholders.includes('date')) return '';
    return dateAt(batch.acceptedAt(index));
  }

  /** The known files are in the checkpoint, so a record that comes again goes where it went before. */
  #fileFor(key: string, date: string): OutputFile {
    const { id, keyWords, report } = this.#context;
    const { maxFiles } = this.#options;
    const pathFor = (words: string[]): string =>
      this.#template.fill((name) => (name === 'date' ? date : words[keyWords.indexOf(name)]));
    const path = pathFor(key.split('.'));
    const files = this.#files.get(date);
    if (!files || files.has(path) || files.size < maxFiles) return this.#fileAt(path);
    report.once(
      `maxFiles ${id}`,
      `${id}: reached maxFiles (${maxFiles}), so new keys such as ${key} go to ${OTHER}`,
    );
    return this.#fileAt(pathFor([]));
  }

  #fileAt(path: string, state: FileState = { next: this.#next }): OutputFile {
    const date = this.#template.dateOf(path);
    const files = this.#files.get(date) ?? new Map<string, OutputFile>();
    const file = files.get(path) ?? new OutputFile(path, state, this.#output);
    this.#files.set(date, files.set(path, file));
    return file;
  }

  /** Settles only when no task is under way, even if one has failed. */
  async #forEach(
    shares: [OutputFile, Share][],
    task: (file: OutputFile, share: Share) => Promise<void>,
  ): Promise<void> {
    const failures: unknown[] = [];
    const waiting = shares.values();
    const work = async (): Promise<void> => {
      for (const [file, share] of waiting) {
        await task(file, share).catch((error) => failures.push(error));
        if (this.#template.placeholders.length === 0) continue;
        if (openFiles.size < MAX_OPEN_FILES) openFiles.add(file);
        if (!openFiles.has(file)) await file.closeFile();
      }
    };
    await Promise.all(shares.slice(0, MAX_WRITES_AT_ONCE).map(work));
    if (failures.length > 0) throw failures[0];
  }

  async #maintain(): Promise<void> {
    // An open descriptor would keep the space of a file that someone has removed.
    for (const file of this.#allFiles()) {
      openFiles.delete(file);
      await file.closeFile();
    }
    if (!this.#options.rotate) return;
    const { clock } = this.#output;
    for (const [date, files] of this.#files) {
      const dayIsOver = date !== '' && date !== dateAt(clock.now()) && !clock.hasJumped;
      for (const file of files.values())
        await this.#orWarn(file, file.rotateIfOver(dayIsOver, this.#closing.signal));
    }
    this.#output.archive?.tidy();
  }

  #orWarn(file: OutputFile, rotation: Promise<void>): Promise<unknown> {
    const { id, report } = this.#context;
    return rotation.catch((error) =>
      report.sparingly(`rotate ${id}`, `${id}: cannot rotate ${file.path}: ${describeError(error)}`),
    );
  }

  /** Forgets the files of days that are over, or that a jump of the clock named, and rotates them if the sink rotates. */
  async #retireOtherDays(latest: string, signal: AbortSignal): Promise<void> {
    if (latest === '') return;
    const [first, last] = [latest, dateAt(this.#output.clock.now())].sort();
    for (const [date, files] of this.#files) {
      if (date >= first && date <= last) continue;
      for (const file of files.values()) {
        openFiles.delete(file);
        if (this.#options.rotate) await this.#orWarn(file, file.rotate(signal));
        await file.close();
      }
      this.#files.delete(date);
    }
  }

  #allFiles(): OutputFile[] {
    return [...this.#files.values()].flatMap((files) => [...files.values()]);
  }

  async #save(): Promise<void> {
    const { saves } = this.#output;
    const number = ++saves.begun;
    await this.#context.saveCheckpoint(this.#checkpoint());
    saves.done = Math.max(saves.done, number);
  }

  #checkpoint(): Checkpoint {
    return {
      next: this.#next,
      files: this.#allFiles().map(({ name, state }) => [name, state]),
      clock: this.#options.rotate && this.#output.clock.state,
      ages: this.#output.archive?.ages,
    };
  }
}

const createDiskSink: SinkFactory<DiskSinkOptions> = (options, context) => {
  const problem = placeholderProblem('path', options.path, context.keyWords);
  if (problem) throw new Error(problem);
  return new DiskSink(options, context);
};

export default createDiskSink;
