// Follows files as they grow. One loop does all scanning and reading, so the two never overlap.
import { dirname } from 'node:path';
import { describeError } from '../../support/text.js';
import { Bell } from '../../support/wait.js';
import type { Source, SourceContext } from '../source.js';
import { realPath } from './entry.js';
import type { KnownFile } from './known-files.js';
import { Logs } from './logs.js';
import type { FileSourceOptions } from './options.js';
import type { Listing } from './paths.js';
import { FolderWatcher } from './watcher.js';

const SCAN_EVERY_MS = 1000;
/** Scans are spaced so that they take at most these shares of the time: unasked, and when events ask for them. */
const IDLE_SCAN_SHARE = 0.004;
const BUSY_SCAN_SHARE = 0.2;
const MAX_SCAN_EVERY_MS = 30_000;
/** The least time between scans for names that are no log's. One may still be a folder or a link that leads to one. */
const STRANGER_SCAN_EVERY_MS = 200;
/** How often a file is looked at while a record of it waits for more bytes, and for how long. */
const SETTLE_EVERY_MS = 100;
const SETTLE_FOR_MS = 11_000;

export async function follow(options: FileSourceOptions, context: SourceContext): Promise<Source> {
  const follower = new Follower(new Logs(options, context), context);
  await follower.start();
  return follower;
}

class Follower implements Source {
  readonly #watcher: FolderWatcher;
  readonly #bell = new Bell();
  /** The files that may have news, in the order in which they get their turns. */
  readonly #due = new Set<KnownFile>();
  /** The files that hold an unfinished record, or are gone and not yet forgotten. */
  readonly #unsettled = new Set<KnownFile>();
  #byPath = new Map<string, KnownFile>();
  /** The paths that the last scan listed, whether or not it took up their files. */
  #listed = new Set<string>();
  /** How long after the last scan the next one is wanted. */
  #scanWantedMs = Infinity;
  #scannedAt = 0;
  #scanMs = 0;
  #settleAt = Infinity;
  #isStopping = false;
  #running: Promise<void> | undefined;
  #room: Promise<void> | undefined;

  constructor(
    private readonly logs: Logs,
    private readonly context: SourceContext,
  ) {
    this.#watcher = new FolderWatcher({
      written: (path) => this.#onWritten(path),
      renamed: (path) => this.#wantScan(path && !this.#isLog(path) ? STRANGER_SCAN_EVERY_MS : 0),
      failed: (folder, error) =>
        context.report.sparingly(
          'watch',
          `cannot watch ${folder}, so its new lines are found by the periodic scan: ${describeError(error)}`,
        ),
    });
  }

  async start(): Promise<void> {
    const { missing, unmatched } = await this.#scan();
    for (const path of [...missing, ...unmatched]) this.context.report.say(`waiting for ${path} to appear`);
    // Where `startAt: end` stood must outlast a crash that comes right after the start.
    if (!this.context.full) await this.logs.reader.synced;
    this.#running = this.#run();
  }

  async stop(): Promise<void> {
    this.#isStopping = true;
    this.#bell.ring();
    await this.#running;
    await this.#watcher.watchOnly(new Set());
    await this.logs.scan();
    for (const file of this.logs.files) if (file.gone) await this.#rescue(file);
    this.logs.close();
  }

  /** Finishes a deleted file, which no later start could read. */
  async #rescue(file: KnownFile): Promise<void> {
    const { reader } = this.logs;
    while (!this.context.full) {
      if ((await this.logs.advance(file, () => true)) !== 'paused') return reader.forget(file);
      await reader.synced;
    }
  }

  #onWritten(path: string): void {
    const file = this.#byPath.get(path);
    if (file) {
      if (this.#due.size === 0) this.#bell.ring();
      this.#due.add(file);
    } else if (this.#listed.has(path)) this.#wantScan();
  }

  #isLog(path: string): boolean {
    return this.#byPath.has(path) || this.logs.inScope(path);
  }

  #wantScan(afterMs = 0): void {
    if (afterMs >= this.#scanWantedMs) return;
    this.#scanWantedMs = afterMs;
    this.#bell.ring();
  }

  get #scanAt(): number {
    const idleMs = Math.min(MAX_SCAN_EVERY_MS, Math.max(SCAN_EVERY_MS, this.#scanMs / IDLE_SCAN_SHARE));
    return this.#scannedAt + Math.max(this.#scanMs / BUSY_SCAN_SHARE, Math.min(this.#scanWantedMs, idleMs));
  }

  async #run(): Promise<void> {
    while (!this.#isStopping) {
      if (performance.now() >= this.#scanAt) await this.#scan();
      if (performance.now() >= this.#settleAt) this.#revisit();
      const [file] = this.#due;
      // While nothing can be accepted the scans go on, so that files are opened before they are deleted.
      const readAt = file && !this.context.full ? this.logs.reader.pace.readAt : Infinity;
      await (performance.now() >= readAt ? this.#turn(file) : this.#wait(readAt));
    }
  }

  async #wait(readAt: number): Promise<void> {
    if (this.context.full) {
      this.#room ??= this.context.ready().then(() => {
        this.#room = undefined;
        this.#bell.ring();
      });
    }
    const wakeAt = Math.min(readAt, this.#scanAt, this.#settleAt);
    await this.#bell.nextWithin(Math.max(1, Math.ceil(wakeAt - performance.now())));
  }

  async #scan(): Promise<Listing> {
    const startedAt = performance.now();
    this.#scanWantedMs = Infinity;
    const listing = await this.logs.scan();
    const folders = new Set([...listing.folders].map(realPath));
    this.#byPath = new Map();
    this.#listed = new Set(listing.files.keys());
    for (const file of this.logs.files) {
      if (file.hasUnread) this.#due.add(file);
      if (file.gone) this.#unsettled.add(file);
      else {
        this.#byPath.set(file.saved.path, file);
        folders.add(dirname(file.saved.path));
      }
    }
    this.#revisit();
    await this.#watcher.watchOnly(folders);
    this.#scannedAt = performance.now();
    this.#scanMs = this.#scannedAt - startedAt;
    return listing;
  }

  #revisit(): void {
    for (const file of this.#unsettled) this.#due.add(file);
    this.#settleAt = Infinity;
  }

  async #turn(file: KnownFile): Promise<void> {
    const { files, reader } = this.logs;
    this.#due.delete(file);
    this.#unsettled.delete(file);
    if (!files.has(file)) return;
    const { position } = file;
    const outcome = await this.logs.advance(file, () => this.#shouldPause());
    if (outcome === 'paused') this.#due.add(file);
    else if (outcome === 'changed') this.#wantScan();
    else {
      if (file.position === position) reader.settle(file);
      if (files.has(file) && (file.framer || file.gone)) this.#unsettled.add(file);
      const now = performance.now();
      if (this.#unsettled.has(file) && now - file.activeAt < SETTLE_FOR_MS) {
        this.#settleAt = Math.min(this.#settleAt, now + SETTLE_EVERY_MS);
      }
    }
    if (this.#due.size === 0) reader.pace.caughtUp(performance.now());
    // Small reads do not go through the event loop, which must have its turn too.
    await new Promise(setImmediate);
  }

  #shouldPause(): boolean {
    return this.#isStopping || this.context.full || this.#due.size > 0 || performance.now() >= this.#scanAt;
  }
}
