// Group commit. While one frame is written and synced, the next gathers all that arrives meanwhile.
// Invariant: at most one frame is unsynced, so a crash can tear only the end of the spool.
import { type DiskFile, writeAll } from '../support/disk.js';
import { describeError, errorCode } from '../support/text.js';
import { backoffMs, type Deferred, deferred, sleep } from '../support/wait.js';
import { Frame } from './frame.js';
import { FrameBuilder } from './frame-builder.js';
import { type Ledger, newSegment, type Segment } from './ledger.js';
import { type SegmentFiles, segmentName } from './segment-files.js';

const RETRY = { min: 20, max: 1000 };

/** Upkeep (dead letters, moves) is written before input, since it lets cursors advance and so frees space. */
export type Priority = 'upkeep' | 'input';

interface Commit {
  builder: FrameBuilder;
  synced: Deferred;
  /** Once its write has begun, nothing more is added. */
  closed: boolean;
}

export interface WriterEvents {
  segmentBytes(): number;
  /** A frame is durable. It must be entered in the ledger before this returns. */
  synced(frame: Frame, segment: Segment, offset: number): void;
  /** A write has begun, ended or failed. */
  progressed(): void;
}

export class Writer {
  /** Why the last write failed, until one succeeds. */
  failure: string | undefined;
  /** How many writes have failed for lack of space. */
  failuresForSpace = 0;
  readonly syncs = { count: 0, seconds: 0 };
  readonly #queues: Record<Priority, Commit[]> = { upkeep: [], input: [] };
  readonly #spareBuilders: FrameBuilder[] = [];
  readonly #closing = new AbortController();
  #open: { segment: Segment; file: DiskFile } | undefined;
  #running: Promise<void> | undefined;
  /** Set while someone waits for the active segment to end after the write that is under way. */
  #ending: Deferred | undefined;
  #closed = false;

  constructor(
    private readonly files: SegmentFiles,
    private readonly ledger: Ledger,
    private readonly events: WriterEvents,
  ) {}

  /** The segment that may still grow. */
  get active(): Segment | undefined {
    return this.#open?.segment;
  }

  get idle(): boolean {
    return this.#running === undefined;
  }

  get upkeepWaits(): boolean {
    return this.#queues.upkeep.length > 0;
  }

  /** The input that is not yet synced. */
  get pendingBytes(): number {
    return this.#queues.input.reduce((sum, { builder }) => sum + builder.bodyLength, 0);
  }

  /** The input whose write has not begun. */
  get gatheredBytes(): number {
    const last = this.#queues.input.at(-1);
    return last && !last.closed ? last.builder.bodyLength : 0;
  }

  /** `fill` adds to the next frame at once. The promise resolves when that frame is synced. */
  append(priority: Priority, fill: (frame: FrameBuilder) => void): Promise<void> {
    let commit = this.#queues[priority].at(-1);
    if (!commit || commit.closed) {
      commit = {
        builder: this.#spareBuilders.pop() ?? new FrameBuilder(),
        synced: deferred(),
        closed: false,
      };
      commit.synced.promise.catch(() => {}); // Not every sender waits for an answer.
      this.#queues[priority].push(commit);
    }
    fill(commit.builder);
    this.#running ??= this.#run();
    return commit.synced.promise;
  }

  /** Ends the active segment. */
  endSegment(): Promise<void> {
    if (this.idle) return this.#closeSegment();
    this.#ending ??= deferred();
    return this.#ending.promise;
  }

  async #closeSegment(): Promise<void> {
    const open = this.#open;
    this.#open = undefined;
    await open?.file.close().catch(() => {}); // All that counts in it is synced.
  }

  /** From now on a write that fails is not tried again. */
  giveUpOnFailure(): void {
    this.#closing.abort();
  }

  async close(): Promise<void> {
    this.giveUpOnFailure();
    while (this.#running) await this.#running;
    this.#closed = true;
    await this.endSegment();
  }

  async #run(): Promise<void> {
    await undefined; // Lets the appends of this tick share the frame.
    for (let failures = 0; ; ) {
      if (this.#ending) {
        await this.#closeSegment();
        this.#ending.resolve();
        this.#ending = undefined;
      }
      const queue = this.upkeepWaits ? this.#queues.upkeep : this.#queues.input;
      const commit = queue.at(0);
      if (!commit) break;
      commit.closed = true;
      this.events.progressed();
      if (await this.#attempt(commit.builder)) {
        failures = 0;
        queue.shift();
        commit.builder.reset();
        this.#spareBuilders.push(commit.builder);
        commit.synced.resolve();
      } else if (this.#closing.signal.aborted) {
        // Later commits fail too: their checkpoints would pass this one's records.
        this.#closed = true;
        for (const { synced } of queue.splice(0))
          synced.reject(new Error(`cannot write to the spool: ${this.failure}`));
      } else {
        this.events.progressed();
        await sleep(backoffMs(failures++, RETRY), this.#closing.signal);
      }
    }
    this.#running = undefined;
    this.events.progressed();
  }

  async #attempt(builder: FrameBuilder): Promise<boolean> {
    if (this.#closed) {
      this.failure ??= 'it is closed';
      return false;
    }
    if (builder.empty) return true;
    const { report, dir } = this.files;
    const bytes = builder.seal(this.ledger.next, Date.now());
    const written = await this.#write(bytes).catch(async (error) => {
      this.failure = describeError(error);
      if (/^(ENOSPC|EDQUOT)$/.test(errorCode(error) ?? '')) this.failuresForSpace++;
      report.sparingly(
        'spool write',
        `cannot write to the spool in ${dir}: ${this.failure}; input waits until it works again`,
      );
      // A sync that failed may have dropped the bytes for good, so the frame is written again in a new file.
      await this.#open?.file.truncate(this.#open.segment.size).catch(() => {});
      await this.#closeSegment();
    });
    if (!written) return false;
    if (this.failure) report.sparingly('spool write again', 'the spool can be written again');
    this.failure = undefined;
    if (written.size === 0) this.ledger.add(written);
    this.events.synced(new Frame(bytes, builder.manifest), written, written.size);
    if (written.size >= this.events.segmentBytes()) await this.#closeSegment();
    return true;
  }

  async #write(bytes: Buffer): Promise<Segment> {
    const { disk, folder } = this.files;
    if (!this.#open) {
      const segment = newSegment(segmentName(this.ledger.next), this.ledger.next);
      this.#open = { segment, file: await this.files.open(segment.name, 'w') };
    }
    const { segment, file } = this.#open;
    const began = performance.now();
    await writeAll(file, bytes, segment.size);
    await file.sync();
    if (segment.size === 0) await disk.syncDirectory(folder);
    this.syncs.count++;
    this.syncs.seconds += (performance.now() - began) / 1000;
    return segment;
  }
}
