// Follows files as they grow. One loop does all scanning and reading, so the two never overlap.
import { dirname } from 'node:path';
import { describeError } from '../../support/text.js';
import { formatCount, MiB } from '../../support/units.js';
import { Notifier, within } from '../../support/wait.js';
import { UNFINISHED_TEXT_MS } from '../framing/line.js';
import { EARLY_MS } from '../pace.js';
import type { Source, SourceContext } from '../source.js';
import { realPath } from './entry.js';
import type { KnownFile } from './known-files.js';
import { Logs } from './logs.js';
import type { FileSourceOptions } from './options.js';
import type { Listing } from './paths.js';
import { Poller, pollingPays } from './poller.js';
import { isGzip } from './rotation/names.js';
import { FolderWatcher, type WatchListener } from './watcher.js';

const SCAN_EVERY_MS = 1000;
/** Polling finds nearly all that a scan would, on any file system. */
const POLLED_SCAN_EVERY_MS = 5000;
/** Scans are spaced so that they take at most these shares of the time: unasked, and when events ask for them. */
const IDLE_SCAN_SHARE = 0.004;
const BUSY_SCAN_SHARE = 0.2;
const MAX_SCAN_EVERY_MS = 30_000;
/** Changes to names that match no path trigger a scan at most this often. Such a name may lead to a log. */
const UNMATCHED_RESCAN_MS = 200;
/** How often a file is looked at while a record of it waits for more bytes, and for how long. */
const SETTLE_EVERY_MS = 100;
const SETTLE_FOR_MS = 11_000;
const YIELD_EVERY_MS = 10;
const MIN_POLL_MS = 10;
/** After a file has come or gone the watcher stays on for this long, since the next may not last until a poll. */
const CALM_MS = 2000;
/** A stop takes the lines that were gathering. It leaves a backlog of more bytes, or more time, to the next start. */
const LAST_ROUND = { bytes: 2 * MiB, ms: 200 };
/** At a stop, a write to the spool that takes longer than this is taken to be failing. */
const LAST_SYNC_MS = 10_000;

export async function follow(options: FileSourceOptions, context: SourceContext): Promise<Source> {
  const follower = new Follower(new Logs(options, context), context);
  await follower.start();
  return follower;
}

/** Whether an unfinished record has waited as long as any must. */
const isIdle = (file: KnownFile): boolean => performance.now() - file.activeAt >= UNFINISHED_TEXT_MS;

class Follower implements Source {
  readonly #listener: WatchListener;
  readonly #watcher: FolderWatcher;
  readonly #wakeUp = new Notifier();
  /** The files that may have news, in the order in which they get their turns. */
  readonly #due = new Set<KnownFile>();
  /** The files that were read to their end in this round. One that is written again waits for the next. */
  readonly #served = new Set<KnownFile>();
  /** The files that hold an unfinished record, or are gone and not yet forgotten. */
  readonly #unsettled = new Set<KnownFile>();
  /** The files whose unfinished record did not fit in memory, and how each stood when it was dropped. */
  readonly #rewound = new WeakMap<KnownFile, { size: number; rotated: boolean; wasIdle: boolean }>();
  #byPath = new Map<string, KnownFile>();
  /** The paths that the last scan listed, whether or not it took up their files. */
  #listed = new Set<string>();
  /** How long after the last scan the next one is wanted. */
  #scanWantedMs = Infinity;
  #scannedAt = 0;
  #scanMs = 0;
  #settleAt = Infinity;
  #yieldedAt = 0;
  #isStopping = false;
  #running: Promise<void> | undefined;
  #room: Promise<void> | undefined;
  /** The folders that hold or may get its files. */
  #folders = new Set<string>();
  /** How many writes the watcher has told of in this round. */
  #events = 0;
  #renamedAt = -Infinity;
  /** Set while the watcher is off. */
  #poller: Poller | undefined;

  constructor(
    private readonly logs: Logs,
    private readonly context: SourceContext,
  ) {
    this.#listener = {
      written: (path) => this.#onWritten(path),
      renamed: (path) => this.#onRenamed(path),
      failed: (folder, error) =>
        context.report.sparingly(
          'watch',
          `cannot watch ${folder}, so its new lines are found by the periodic scan: ${describeError(error)}`,
        ),
    };
    this.#watcher = new FolderWatcher(this.#listener);
  }

  async start(): Promise<void> {
    const { missing, unmatched } = await this.#scan();
    for (const path of [...missing, ...unmatched]) this.context.report.say(`waiting for ${path} to appear`);
    this.#openEarly([...this.logs.files].filter(({ saved }) => !saved.rotated && !isGzip(saved.path)));
    // Where `startAt: end` stood must outlast a crash that comes right after the start.
    if (!this.context.full) await this.logs.reader.synced;
    this.#running = this.#run();
  }

  async stop(): Promise<void> {
    this.#isStopping = true;
    this.#wakeUp.notify();
    await this.#running;
    this.#poller?.stop();
    this.#watcher.watchOnly(new Set());
    await this.logs.scan();
    await this.#lastRound();
    // No later start could read a deleted file, so it is finished even if that takes the spool over its limit.
    this.logs.reader.ignoresFull = true;
    let isWritable = true;
    for (const file of [...this.logs.files].filter(({ gone }) => gone)) {
      const isOwed = this.logs.files.contentOf(file) && file.hasUnread;
      const { offset } = file.saved;
      isWritable &&= await this.#finish(file);
      if (isWritable || !isOwed) continue;
      const loss = `some or all of what it held after byte ${formatCount(offset)} is lost`;
      this.context.report.say(`${file.name} was deleted and the spool cannot be written; ${loss}`);
    }
    this.logs.close();
  }

  async #lastRound(): Promise<void> {
    const endsAt = performance.now() + LAST_ROUND.ms;
    const isOver = (): boolean => this.context.full || performance.now() > endsAt;
    for (const file of [...this.logs.files]) {
      if (isOver()) return;
      const { size, path } = file.saved;
      if (file.hasUnread && !isGzip(path) && size - file.position <= LAST_ROUND.bytes)
        await this.logs.advance(file, isOver);
    }
  }

  /** False if the spool cannot be written. */
  async #finish(file: KnownFile): Promise<boolean> {
    const { reader } = this.logs;
    for (let isDone = false; !isDone; ) {
      isDone = (await this.logs.advance(file, () => true)) !== 'paused';
      if (isDone) reader.forget(file);
      if (!(await within(LAST_SYNC_MS, reader.synced).catch(() => false))) return false;
    }
    return true;
  }

  #onWritten(path: string): void {
    const file = this.#byPath.get(path);
    if (file) {
      this.#events++;
      if (this.#due.size === 0) this.#wakeUp.notify();
      this.#due.add(file);
    } else if (this.#listed.has(path)) this.#wantScan();
  }

  #onRenamed(path: string | undefined): void {
    const isLog = path !== undefined && this.#isLog(path);
    // The poller cannot tell which name has changed.
    if (isLog || this.#poller) this.#renamedAt = performance.now();
    this.#stopPolling();
    this.#wantScan(path && !isLog ? UNMATCHED_RESCAN_MS : 0);
  }

  /** Ends a round, and chooses between watching and polling for the next. */
  #endRound(): void {
    const { pace } = this.logs.reader;
    const now = performance.now();
    this.#served.clear();
    const isSteady = pace.endRound(now) && pace.intervalMs >= MIN_POLL_MS && now - this.#renamedAt > CALM_MS;
    if (!isSteady) this.#stopPolling();
    else if (this.#poller) this.#poller.awaitRound(pace.dueAt);
    else if (pollingPays(this.#events, this.#byPath.size + this.#folders.size))
      this.#startPolling(pace.dueAt);
    this.#events = 0;
  }

  /** Goes back to watching. A new watch asks for a scan, which finds what came in between. */
  #stopPolling(): void {
    if (!this.#poller) return;
    this.#poller.stop();
    this.#poller = undefined;
    this.#watcher.watchOnly(this.#folders);
  }

  #startPolling(roundAt: number): void {
    this.#poller = new Poller(this.#listener, this.#folders, roundAt);
    this.#watcher.watchOnly(new Set());
    this.#wantScan(); // Events that were on their way went with the watches.
  }

  #isLog(path: string): boolean {
    return this.#byPath.has(path) || this.logs.inScope(path);
  }

  #wantScan(afterMs = 0): void {
    if (afterMs >= this.#scanWantedMs) return;
    this.#scanWantedMs = afterMs;
    this.#wakeUp.notify();
  }

  get #scanAt(): number {
    const everyMs = this.#poller ? POLLED_SCAN_EVERY_MS : SCAN_EVERY_MS;
    const idleMs = Math.min(MAX_SCAN_EVERY_MS, Math.max(everyMs, this.#scanMs / IDLE_SCAN_SHARE));
    return this.#scannedAt + Math.max(this.#scanMs / BUSY_SCAN_SHARE, Math.min(this.#scanWantedMs, idleMs));
  }

  async #run(): Promise<void> {
    while (!this.#isStopping) {
      if (performance.now() >= this.#scanAt) await this.#scan();
      if (performance.now() >= this.#settleAt) this.#revisit();
      // No round ends while the spool is full, yet new files must be seen and opened before they are deleted.
      if (this.context.full || this.#poller?.isSpent) this.#stopPolling();
      const now = performance.now() + EARLY_MS;
      if (now >= this.#pollAt) {
        this.#poller?.beginRound(this.#byPath);
        if (this.#due.size === 0) this.#endRound();
      } else if (now >= this.#readAt) {
        const [file] = this.#due;
        await this.#turn(file);
      } else await this.#wait();
    }
  }

  get #pollAt(): number {
    return this.#poller?.roundAt ?? Infinity;
  }

  get #readAt(): number {
    return this.#due.size === 0 || this.context.full ? Infinity : this.logs.reader.pace.dueAt;
  }

  async #wait(): Promise<void> {
    if (this.context.full) {
      this.#room ??= this.context.ready().then(() => {
        this.#room = undefined;
        this.#wakeUp.notify();
      });
    }
    const wakeAt = Math.min(this.#readAt, this.#pollAt, this.#scanAt, this.#settleAt);
    await this.#wakeUp.nextWithin(Math.max(1, Math.ceil(wakeAt - performance.now())));
    this.#yieldedAt = performance.now();
  }

  async #scan(): Promise<Listing> {
    const startedAt = performance.now();
    this.#scanWantedMs = Infinity;
    const listing = await this.logs.scan();
    const folders = new Set([...listing.folders].map(realPath));
    this.#byPath = new Map();
    this.#listed = new Set(listing.files.keys());
    for (const file of this.logs.files) {
      if (this.#mayHaveNews(file)) this.#due.add(file);
      if (file.gone) this.#unsettled.add(file);
      else {
        this.#byPath.set(file.saved.path, file);
        folders.add(dirname(file.saved.path));
      }
    }
    this.#openEarly(this.#due);
    this.#revisit();
    this.#folders = folders;
    if (!this.#poller) this.#watcher.watchOnly(folders);
    this.#scannedAt = performance.now();
    this.#scanMs = this.#scannedAt - startedAt;
    return listing;
  }

  #mayHaveNews(file: KnownFile): boolean {
    const { size, rotated, holes } = file.saved;
    const dropped = this.#rewound.get(file);
    // NULs can become lines with no change to the file's size or time.
    if (!dropped) return file.hasUnread || file.nuls?.at === file.position || holes !== undefined;
    return dropped.size !== size || ((!dropped.wasIdle || dropped.rotated !== rotated) && isIdle(file));
  }

  /** Opens files before their turn, so that they can be finished if they are deleted meanwhile. */
  #openEarly(files: Iterable<KnownFile>): void {
    for (const file of files) {
      try {
        if (!this.logs.files.openIfRoom(file)) return;
      } catch (error) {
        this.logs.fail(file.name, error);
      }
    }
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
    const { furthest } = file;
    this.#rewound.delete(file);
    // A file gives way to others only when it may keep its unfinished record meanwhile.
    let result = await this.logs.advance(file, () => this.#shouldPause());
    while (result === 'paused' && !reader.mayHold(file) && !this.#isStopping && !this.context.full)
      result = await this.logs.advance(file, () => true);
    if (result === 'paused') this.#due.add(file);
    else if (result === 'changed') this.#wantScan();
    else {
      if (file.furthest === furthest) reader.settle(file);
      if (!reader.mayHold(file)) {
        const { size, rotated } = file.saved;
        this.#rewound.set(file, { size, rotated, wasIdle: isIdle(file) });
        reader.rewind(file);
      }
      if (files.has(file) && (file.framer || file.gone) && !this.#rewound.has(file))
        this.#unsettled.add(file);
      const now = performance.now();
      if (this.#unsettled.has(file) && now - file.activeAt < SETTLE_FOR_MS) {
        this.#settleAt = Math.min(this.#settleAt, now + SETTLE_EVERY_MS);
      }
    }
    // While some file has a backlog, the round goes on.
    if (result === 'paused') this.#served.clear();
    else this.#served.add(file);
    const [next] = this.#due;
    if (!next || this.#served.has(next)) this.#endRound();
    // Small reads do not go through the event loop, which must have its turn too.
    else if (performance.now() - this.#yieldedAt > YIELD_EVERY_MS) {
      await new Promise(setImmediate);
      this.#yieldedAt = performance.now();
    }
  }

  #shouldPause(): boolean {
    if (this.#isStopping || this.context.full || this.#due.size > 0 || this.#poller?.isSpent) return true;
    return performance.now() >= Math.min(this.#scanAt, this.#pollAt);
  }
}
