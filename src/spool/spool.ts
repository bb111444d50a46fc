// The spool holds one copy of each accepted record until every destination that is owed it has settled it.
// The caller must hold the folder's lock.
import type { Disk } from '../support/disk.js';
import type { Reporter } from '../support/reporter.js';
import { Mutex, Notifier } from '../support/wait.js';
import { UNFINISHED } from './compaction.js';
import { Feeder } from './feeder.js';
import type { Cursor } from './frame.js';
import type { FrameBuilder } from './frame-builder.js';
import { Janitor } from './janitor.js';
import type { Ledger } from './ledger.js';
import { Recovery } from './recovery.js';
import { limitsOf, type RetainingQueues } from './retaining.js';
import type { Retention } from './retention.js';
import { SegmentFiles } from './segment-files.js';
import { Space, type SpoolLimits } from './space.js';
import { type Priority, Writer } from './writer.js';

export interface SpoolOptions extends SpoolLimits {
  dir: string;
}

let loadingRetention: Promise<typeof import('./retention.js')> | undefined;

/** A config that does not retain never loads this. The simulation does so before its clock takes over. */
export function loadRetention(): Promise<typeof import('./retention.js')> {
  loadingRetention ??= import('./retention.js');
  return loadingRetention;
}

export class Spool {
  readonly ledger: Ledger;
  readonly feeder: Feeder;
  readonly space: Space;
  /** Notifies when a write begins or ends, a cursor moves, or space is freed. */
  readonly changed = new Notifier();
  /** How often retained records have been purged. A reader that began before may still hold some of them. */
  purges = 0;
  readonly #writer: Writer;
  readonly #janitor: Janitor;

  static async open(options: SpoolOptions, disk: Disk, report: Reporter): Promise<Spool> {
    const files = new SegmentFiles(disk, options.dir, report);
    const recovery = await Recovery.read(files);
    const spool = new Spool(options, files, recovery);
    try {
      await recovery.repair();
      await files.remove(UNFINISHED);
      await spool.space.measure();
    } catch (error) {
      await recovery.store.close();
      throw error;
    }
    spool.#janitor.schedule();
    return spool;
  }

  /** For looking only: it needs no lock, writes nothing, and is not to be closed. */
  static async inspect(
    options: SpoolOptions,
    disk: Disk,
    report: Reporter,
    queues: RetainingQueues = {},
  ): Promise<Spool> {
    const files = new SegmentFiles(disk, options.dir, report);
    const spool = new Spool(options, files, await Recovery.read(files));
    if (spool.ledger.segments.length > 0) await spool.space.measure();
    if (spool.#retains(queues)) {
      const { openRetained } = await import('./retained.js');
      spool.#janitor.retention = (await openRetained(options.dir, queues, { report, disk })).retention;
    }
    return spool;
  }

  private constructor(
    limits: SpoolLimits,
    private readonly files: SegmentFiles,
    { ledger, store }: Recovery,
  ) {
    const segmentLock = new Mutex();
    this.ledger = ledger;
    this.space = new Space(limits, files, ledger, () => this.#writer);
    this.feeder = new Feeder(files, ledger, segmentLock);
    this.#writer = new Writer(files, ledger, {
      segmentBytes: () => this.space.segmentBytes,
      synced: (frame, segment, offset) => this.feeder.publish(frame, segment, offset),
      progressed: () => this.#noteChange(),
    });
    const { space, changed } = this;
    this.#janitor = new Janitor({ files, ledger, store, writer: this.#writer, space, segmentLock, changed });
  }

  get dir(): string {
    return this.files.dir;
  }

  /** Whether a source should read on: there is room, and the disk is keeping up. */
  get wantsInput(): boolean {
    return this.#writer.gatheredBytes < this.space.frameBytes && !this.space.full;
  }

  /** How many files of damaged bytes are set aside. */
  get damaged(): number {
    return this.files.damaged;
  }

  /** Undefined unless some queue retains, or has. */
  get retention(): Retention | undefined {
    return this.#janitor.retention;
  }

  get writeFailure(): string | undefined {
    return this.#writer.failure;
  }

  get syncs(): { count: number; seconds: number } {
    return { ...this.#writer.syncs };
  }

  /**
   * `fill` adds records and changes to the next frame, and the promise resolves when that is synced.
   * It never refuses: input respects the limits by heeding `wantsInput`.
   */
  append(priority: Priority, fill: (frame: FrameBuilder) => void): Promise<void> {
    return this.#writer.append(priority, fill);
  }

  /** Resolves when all input appended so far is synced. */
  flush(): Promise<void> {
    return this.append('input', () => {});
  }

  /** From now on these queues' limits hold. */
  async retain(queues: RetainingQueues): Promise<void> {
    if (!this.retention && !this.#retains(queues)) return;
    const { Retention } = await loadRetention();
    this.#janitor.retention ??= new Retention(this.files, this.ledger);
    this.#janitor.retention.limits = limitsOf(queues);
    this.#janitor.schedule(0);
  }

  /** Resolves when the records are off the disk, apart from those that something else still needs. */
  async purgeRetained(destination: string): Promise<void> {
    await this.#janitor.purge(destination);
    this.purges++;
    this.changed.notify();
  }

  /** Moves a cursor in memory. It is stored shortly, or by `save`. */
  setCursor(destination: string, cursor: Cursor): void {
    this.ledger.apply({ destination, cursor });
    this.#noteChange();
  }

  setLastError(sink: string, error: string | undefined): void {
    const { ledger } = this;
    if (ledger.lastErrors.get(sink) === error) return;
    ledger.setLastError(sink, error);
    this.#noteChange();
  }

  setPaused(sink: string, paused: boolean): void {
    this.ledger.setPaused(sink, paused);
    this.#noteChange();
  }

  save(): Promise<void> {
    return this.#janitor.save();
  }

  /** From now on, appends that cannot be written reject and are not tried again. */
  giveUpOnFailure(): void {
    this.#writer.giveUpOnFailure();
  }

  async close(): Promise<void> {
    await this.#writer.close();
    await this.feeder.close();
    await this.#janitor.close();
  }

  #retains(queues: RetainingQueues): boolean {
    return limitsOf(queues).size > 0 || this.ledger.retaining.length > 0;
  }

  #noteChange(): void {
    this.#janitor.schedule();
    this.changed.notify();
  }
}
