// A sink's rotated files: naming, compressing and removing them. What is left to do shows in their names, so
// whatever a crash interrupts is done at the next start. It touches no file that lacks a rotated name.
import { dirname, join, sep } from 'node:path';
import { DAY_MS } from '../../src/record/placeholders.js';
import type { SinkContext } from '../../src/sink.js';
import type { Disk } from '../../src/support/disk.js';
import { describeError, ignoring } from '../../src/support/text.js';
import { within } from '../../src/support/wait.js';
import { Ages, type AgesState } from './ages.js';
import { compress } from './gzip.js';
import { followLinks } from './links.js';
import type { RotateOptions } from './options.js';
import { type PathTemplate, parseRotated, rotatedPath } from './paths.js';
import type { SteadyClock } from './steady-clock.js';

/** A folder with more names than this costs too much to list at every rotation. */
const MANY_NAMES = 1000;
const CLOSE_WAIT_MS = 1000;

interface Rotated {
  /** Without `.gz`. */
  path: string;
  origin: string;
  /** The `{date}` in its path, or empty. */
  date: string;
  rotatedAt: number;
  /** Whether the file is there uncompressed. */
  plain: boolean;
}

/** The day in a file's path, unless that is later than its rotation. */
const dayOf = ({ date, rotatedAt }: Rotated): number =>
  Math.floor(Math.min(date ? Date.parse(date) : Infinity, rotatedAt) / DAY_MS);

type Parts = Pick<SinkContext, 'id' | 'disk' | 'report'> & { clock: SteadyClock; ages?: AgesState };

export class Archive {
  readonly #template: PathTemplate;
  readonly #options: RotateOptions;
  readonly #disk: Disk;
  readonly #warn: (message: string) => void;
  readonly #closing = new AbortController();
  /** Files that the sink's paths are links to. They are rotated where they are. */
  readonly #linkTargets = new Set<string>();
  readonly #crowdedFolders = new Set<string>();
  readonly #clock: SteadyClock;
  readonly #ages: Ages | undefined;
  readonly #startedAt: number;
  #lastRotatedAt = 0;
  #tidying: Promise<void> | undefined;
  #untidy = false;

  constructor(template: PathTemplate, options: RotateOptions, { id, disk, report, clock, ages }: Parts) {
    this.#template = template;
    this.#options = options;
    this.#disk = disk;
    this.#clock = clock;
    this.#startedAt = clock.now();
    if (options.keepFor !== undefined) this.#ages = new Ages(clock, options.keepFor, ages);
    this.#warn = (message) => report.sparingly(`archive ${id}`, `${id}: ${message}`);
  }

  get ages(): AgesState | undefined {
    return this.#ages?.state;
  }

  /**
   * Renames a finished file, whose lock the caller holds. Its name sorts after those before it, even if
   * the clock was set back or another process gave them.
   */
  async take(path: string): Promise<void> {
    const disk = this.#disk;
    const target = await followLinks(disk, path);
    if (target !== path) this.#linkTargets.add(target);
    if (this.#lastRotatedAt === 0) await this.#newestFirst();
    else if (!this.#crowdedFolders.has(dirname(target))) await this.#rotatedIn(dirname(target));
    let rotated: string;
    do {
      this.#lastRotatedAt = Math.max(this.#clock.now(), this.#lastRotatedAt + 1);
      rotated = rotatedPath(target, this.#lastRotatedAt);
    } while ((await disk.stat(rotated)) || (await disk.stat(`${rotated}.gz`)));
    await disk.rename(target, rotated);
  }

  /** Removes and compresses in the background. A failure is reported, and tried again at the next call. */
  tidy(): void {
    const { keepFiles, keepFor, gzip } = this.#options;
    if (keepFiles === undefined && keepFor === undefined && !gzip) return;
    this.#untidy = true;
    this.#tidying ??= this.#tidyUntilDone();
  }

  async close(): Promise<void> {
    if (this.#tidying) await within(CLOSE_WAIT_MS, this.#tidying);
    this.#closing.abort();
    await this.#tidying;
  }

  async #tidyUntilDone(): Promise<void> {
    do {
      this.#untidy = false;
      await this.#attempt('list the rotated files', () => this.#tidyOnce());
    } while (this.#untidy);
    this.#tidying = undefined;
  }

  async #tidyOnce(): Promise<void> {
    const files = await this.#newestFirst();
    const expired = await this.#expired(files);
    // Days may be rotated out of order, and a jump of the clock may name a wrong day. So both orders must agree.
    const surplus = this.#surplus(files);
    const surplusByDay = this.#surplus(files.toSorted((a, b) => dayOf(b) - dayOf(a)));
    const toCompress: string[] = [];
    for (const file of files) {
      const { path, rotatedAt, plain } = file;
      if (expired.has(rotatedAt) || (surplus.has(file) && surplusByDay.has(file))) {
        await this.#attempt(`remove ${path}`, async () => {
          for (const suffix of ['.gz.tmp', '', '.gz']) await this.#disk.remove(path + suffix);
        });
      } else if (this.#options.gzip && plain) toCompress.unshift(path);
    }
    for (const path of toCompress) {
      // Another process may have compressed or removed it since the listing.
      await this.#attempt(`compress ${path}`, () =>
        compress(this.#disk, path, this.#closing.signal).catch(ignoring('ENOENT')),
      );
    }
  }

  /** The stamps of the files that are older than `keepFor`. */
  async #expired(files: Rotated[]): Promise<Set<number>> {
    const ages = this.#ages;
    if (!ages) return new Set();
    // A file that this run has rotated shows only what the clock says now.
    const newest = !ages.state && files.find(({ rotatedAt }) => rotatedAt < this.#startedAt);
    if (newest) {
      const info = (await this.#disk.stat(newest.path)) ?? (await this.#disk.stat(`${newest.path}.gz`));
      ages.beginAt(info?.changedMs ?? newest.rotatedAt);
    }
    return ages.expired(files.map(({ rotatedAt }) => rotatedAt).reverse());
  }

  /** The files that come after the first `keepFiles` of their path, all its dates together. */
  #surplus(files: Rotated[]): Set<Rotated> {
    const { keepFiles = Infinity } = this.#options;
    const counts = new Map<string, number>();
    return new Set(
      files.filter(({ origin, date }) => {
        const series = origin.replaceAll(date, '');
        const newer = counts.get(series) ?? 0;
        counts.set(series, newer + 1);
        return newer >= keepFiles;
      }),
    );
  }

  async #attempt(what: string, work: () => Promise<void>): Promise<void> {
    if (this.#closing.signal.aborted) return;
    await work().catch((error) => {
      if (!this.#closing.signal.aborted) this.#warn(`cannot ${what}: ${describeError(error)}`);
    });
  }

  async #newestFirst(): Promise<Rotated[]> {
    const folders = new Set([...(await this.#folders()), ...[...this.#linkTargets].map(dirname)]);
    const found: Rotated[][] = [];
    for (const folder of folders) found.push(await this.#rotatedIn(folder));
    return found.flat().sort((a, b) => b.rotatedAt - a.rotatedAt);
  }

  /** Every folder that the template can have named. */
  async #folders(): Promise<string[]> {
    const [root, ...steps] = this.#template.folders();
    let folders = [`${root}${sep}`];
    for (const step of steps) {
      const inner: string[] = [];
      for (const folder of folders) {
        const names =
          typeof step === 'string' ? [step] : (await this.#list(folder)).filter((name) => step.test(name));
        inner.push(...names.map((name) => join(folder, name)));
      }
      folders = inner;
    }
    return folders;
  }

  /** The sink's rotated files in one folder. Later names will sort after theirs. */
  async #rotatedIn(folder: string): Promise<Rotated[]> {
    const found = new Map<string, Rotated>();
    const names = new Set((await this.#list(folder)).map((name) => join(folder, name)));
    if (names.size > MANY_NAMES) this.#crowdedFolders.add(folder);
    for (const name of names) {
      const parsed = parseRotated(name);
      if (!parsed || !(this.#template.matches(parsed.origin) || this.#linkTargets.has(parsed.origin)))
        continue;
      this.#lastRotatedAt = Math.max(this.#lastRotatedAt, parsed.rotatedAt);
      const path = rotatedPath(parsed.origin, parsed.rotatedAt);
      const date = this.#template.dateOf(parsed.origin);
      found.set(path, { ...parsed, path, date, plain: names.has(path) });
    }
    return [...found.values()];
  }

  async #list(folder: string): Promise<string[]> {
    return (await this.#disk.stat(folder))?.regular === false ? this.#disk.list(folder) : [];
  }
}
