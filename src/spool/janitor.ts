// Stores the ledger and gives space back.
// Invariant: a record leaves the disk only after a snapshot whose cursors have passed it is synced.
import { join } from 'node:path';
import { withFile, writeAll } from '../support/disk.js';
import { describeError } from '../support/text.js';
import { MiB } from '../support/units.js';
import { Alarm, Mutex, type Notifier } from '../support/wait.js';
import { Compactor, UNFINISHED } from './compaction.js';
import { CompactionPlan, type Occasion, QUIET_MS } from './compaction-plan.js';
import type { Ledger, Segment } from './ledger.js';
import type { Retention } from './retention.js';
import { PRIVATE_FILE, type SegmentFiles } from './segment-files.js';
import type { Space } from './space.js';
import type { StateStore } from './state-store.js';
import type { Writer } from './writer.js';

/** How stale a stored cursor can be, which bounds what an at-least-once sink repeats after a crash. */
const ROUND_MS = 400;
const URGENT_MS = 2;
/** How long a stop goes on compacting retained records. */
const LAST_COMPACTION_MS = 1000;

export interface JanitorParts {
  files: SegmentFiles;
  ledger: Ledger;
  store: StateStore;
  writer: Writer;
  space: Space;
  segmentLock: Mutex;
  /** Notified in each round, when there may be more room. */
  changed: Notifier;
}

export class Janitor {
  /** Set once the config or the spool has a queue that retains. */
  retention: Retention | undefined;
  readonly #saves = new Mutex();
  readonly #compactor: Compactor;
  readonly #reservePath: string;
  readonly #plan: CompactionPlan;
  /** Files that a compacted segment has replaced. They go after the next snapshot. */
  readonly #replaced = new Set<string>();
  readonly #alarm = new Alarm(() => {
    this.#round = this.#runRound();
  });
  #nextSave: Promise<void> | undefined;
  #reserved = false;
  /** Why the last round failed, if it did. */
  #failure: unknown;
  #trimmedAt = -Infinity;
  /** How many of the writer's failures for space have been answered. */
  #failuresForSpace = 0;
  /** Retained records have nothing more to give, so a lack of room is no cause for hurry. */
  #hasGivenAll = false;
  #round: Promise<void> | undefined;
  #closed = false;

  constructor(private readonly parts: JanitorParts) {
    this.#compactor = new Compactor(parts.files);
    this.#plan = new CompactionPlan(parts.ledger, () => parts.writer.active);
    this.#reservePath = join(parts.files.dir, 'reserve');
  }

  /** Asks for a round. */
  schedule(delayMs = this.#urgent() ? URGENT_MS : ROUND_MS): void {
    // Input that waits for room must not let the process end.
    if (!this.#closed && !this.#round) this.#alarm.set(delayMs, { keepAlive: this.parts.space.full });
  }

  /** Syncs a snapshot taken after this call. Callers that wait together share one. */
  save(): Promise<void> {
    const { files, ledger, store } = this.parts;
    this.#nextSave ??= this.#saves.run(() => {
      this.#nextSave = undefined;
      return store.save(ledger, async () => {
        // A snapshot must not name a compacted segment that power loss could still take away.
        if (this.#replaced.size > 0) await files.disk.syncDirectory(files.folder);
      });
    });
    return this.#nextSave;
  }

  /** Lets all that a queue retains go, and resolves when none of it is left on the disk for that queue's sake. */
  async purge(destination: string): Promise<void> {
    const { ledger, writer, changed } = this.parts;
    const segments = [...ledger.segmentsOwedTo(destination)];
    for (const segment of segments) {
      segment.purged = true;
      ledger.touch(segment);
    }
    this.retention?.letAllGo(destination, 'purged');
    await writer.endSegment();
    const isLeft = (): boolean => this.#plan.hasPurged || this.#settled().some(({ purged }) => purged);
    do {
      if (this.#closed) throw new Error('the pipeline is stopping; its next start finishes the purge');
      this.#failure = undefined;
      this.schedule(0);
      await changed.nextWithin(ROUND_MS);
      await this.#round;
      if (this.#failure) throw this.#failure;
    } while (isLeft());
    // Earlier snapshots hold the samples of alerts.
    await this.#saves.run(async () => this.parts.store.wipe());
    await this.save();
    await this.save();
  }

  /** The writer must be closed first. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#alarm.cancel();
    await this.#round;
    try {
      if (this.retention) await this.#tidyRetained().catch((error) => this.#reportFailure(error));
      await this.#saveAndDelete();
      // With the same snapshot in both files, losing either costs nothing.
      await this.save();
    } finally {
      await this.#saves.run(() => this.parts.store.close());
    }
  }

  async #runRound(): Promise<void> {
    const { files, ledger, space, writer, changed } = this.parts;
    let delayMs: number | undefined;
    try {
      if (this.retention) await this.#limitRetained(this.retention);
      if (writer.active && writer.idle && this.#shouldEnd(writer.active)) await writer.endSegment();
      if (writer.failure && writer.upkeepWaits) await this.#releaseReserve();
      await this.#saveAndDelete();
      await space.measure();
      changed.notify();
      if (await this.#compact()) delayMs = space.tight || this.retention ? 0 : ROUND_MS;
      else if (!space.diskIsLow && !writer.failure) await this.#takeReserve();
      if (files.damaged > 0) await files.countDamaged();
      this.#failure = undefined;
    } catch (error) {
      this.#reportFailure(error);
      delayMs = QUIET_MS;
    }
    this.#round = undefined;
    if (delayMs !== undefined || ledger.changed || space.full) this.schedule(delayMs);
    else if (ledger.segments.length > 0 || files.damaged > 0) this.schedule(QUIET_MS);
    changed.notify();
  }

  #reportFailure(error: unknown): void {
    const { report, dir } = this.parts.files;
    this.#failure = error;
    report.sparingly('spool upkeep', `cannot tidy the spool in ${dir}: ${describeError(error)}`);
  }

  async #limitRetained(retention: Retention): Promise<void> {
    const { ledger, space, writer } = this.parts;
    // In a burst rounds follow each other closely, and the segment that a cursor is in is soon passed whole.
    const exactly = performance.now() - this.#trimmedAt >= ROUND_MS / 2;
    if (exactly) this.#trimmedAt = performance.now();
    await retention.trim(exactly);
    await space.measure();
    // What compaction frees comes first, unless it fails.
    let wanted = space.excessBytes - (this.#failure ? 0 : this.#plan.freeableBytes);
    for (const { size } of ledger.settled) wanted -= size;
    // A quota does not show in the disk's free space.
    if (writer.failure && writer.failuresForSpace > this.#failuresForSpace)
      wanted = Math.max(wanted, writer.pendingBytes + space.frameBytes);
    this.#failuresForSpace = writer.failuresForSpace;
    this.#hasGivenAll = wanted > 0 && !(space.retainedBytes > 0 && retention.giveWay(wanted));
  }

  /** A short run has few rounds, or none. */
  async #tidyRetained(): Promise<void> {
    const deadline = performance.now() + LAST_COMPACTION_MS;
    this.#trimmedAt = -Infinity;
    await this.#limitRetained(this.retention as Retention);
    await this.#saveAndDelete();
    while ((await this.#compact()) && performance.now() < deadline);
  }

  #shouldEnd(active: Segment): boolean {
    if (this.parts.space.full || active.purged) return true;
    if (active.owed.size === 0) return this.#crowded || this.#plan.unchangedFor(active) >= QUIET_MS;
    return this.retention !== undefined && this.#plan.isWasteful(active);
  }

  /** Whether retained records hold room that they must give up. */
  get #crowded(): boolean {
    return this.retention !== undefined && this.parts.space.excessBytes > 0;
  }

  get #occasion(): Occasion {
    const { space } = this.parts;
    return { tight: space.tight || this.#crowded, closing: this.#closed, targetBytes: space.compactionBytes };
  }

  /** Whether input waits for space, or a segment can be deleted. Deleting it soon lets the page cache be reused. */
  #urgent(): boolean {
    const { space, ledger, writer } = this.parts;
    if (space.full)
      return (
        ledger.changed || (this.retention !== undefined && writer.failuresForSpace > this.#failuresForSpace)
      );
    if ((this.#crowded && !this.#hasGivenAll) || this.retention?.exceedsSize(space.segmentBytes)) return true;
    const [oldest] = ledger.segments;
    if (space.tight || this.retention) return this.#settled().length > 0;
    return oldest !== writer.active && oldest?.owed.size === 0;
  }

  #settled(): Segment[] {
    return [...this.parts.ledger.settled].filter((segment) => segment !== this.parts.writer.active);
  }

  async #saveAndDelete(): Promise<void> {
    const { files, ledger, segmentLock } = this.parts;
    const settled = this.#settled();
    if (ledger.changed || settled.length > 0 || this.#replaced.size > 0) await this.save();
    await this.#deleteReplaced();
    if (settled.length === 0) return;
    await segmentLock.run(async () => {
      for (const segment of settled) ledger.replace([segment]);
    });
    for (const { name } of settled) await files.remove(name);
  }

  async #compact(): Promise<boolean> {
    const { files, ledger, space, segmentLock } = this.parts;
    const run = this.#plan.choose(this.#occasion);
    if (run.length === 0) return false;
    if (await this.#forgetMissing(run)) return true;

    const cursors = new Map(ledger.destinations.map((each) => [each, ledger.cursor(each).next]));
    const { retaining } = ledger;
    await this.save();
    if (space.diskIsLow) await this.#releaseReserve();
    const compacted = await this.#compactor.rewrite(run, cursors).catch(async (error) => {
      await files.remove(UNFINISHED);
      await this.#releaseReserve();
      throw error;
    });
    await segmentLock.run(async () => {
      await files.disk.rename(files.path(UNFINISHED), files.path(compacted.name));
      // A purge may have come meanwhile.
      if (retaining.some((each) => ledger.cursor(each).next !== cursors.get(each))) compacted.purged = true;
      ledger.replace(run, compacted);
      for (const { name } of run) this.#replaced.add(name);
    });
    this.#plan.noteCompacted(compacted);
    await this.#saveAndDelete();
    return true;
  }

  /** A segment that someone has deleted would be chosen again in every round, and none behind it ever. */
  async #forgetMissing(run: readonly Segment[]): Promise<boolean> {
    const { files, ledger, segmentLock } = this.parts;
    for (const segment of run) {
      if (await files.disk.stat(files.path(segment.name))) continue;
      files.reportMissing(segment.name);
      await segmentLock.run(async () => ledger.replace([segment]));
      this.retention?.countMissing();
      return true;
    }
    return false;
  }

  async #deleteReplaced(): Promise<void> {
    const { files, ledger } = this.parts;
    for (const name of this.#replaced) {
      // A segment that was compacted again over the same range has kept its name.
      if (!ledger.segments.some((segment) => segment.name === name)) await files.remove(name);
      this.#replaced.delete(name);
    }
  }

  /** Holds some space while there is a backlog, to be given up when a full disk leaves no other way to free more. */
  async #takeReserve(): Promise<void> {
    const { files, ledger, space } = this.parts;
    if (this.#reserved || ledger.bytes < Math.min(MiB, space.reserveBytes)) return;
    await withFile(files.disk.open(this.#reservePath, 'w', PRIVATE_FILE), (file) =>
      writeAll(file, Buffer.alloc(space.reserveBytes), 0),
    );
    this.#reserved = true;
  }

  async #releaseReserve(): Promise<void> {
    await this.parts.files.disk.remove(this.#reservePath);
    this.#reserved = false;
  }
}
