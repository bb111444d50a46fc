// Stores the ledger and gives space back.
// Invariant: a record leaves the disk only after a snapshot whose cursors have passed it is synced.
import { join } from 'node:path';
import { withFile, writeAll } from '../support/disk.js';
import { describeError } from '../support/text.js';
import { MiB } from '../support/units.js';
import { Alarm, Mutex, type Notifier } from '../support/wait.js';
import { Compactor, UNFINISHED } from './compaction.js';
import type { Ledger, Segment } from './ledger.js';
import { PRIVATE_FILE, type SegmentFiles } from './segment-files.js';
import type { Space } from './space.js';
import type { StateStore } from './state-store.js';
import type { Writer } from './writer.js';

/** How stale a stored cursor can be, which bounds what an at-least-once sink repeats after a crash. */
const ROUND_MS = 400;
const URGENT_MS = 2;
/** With space to spare, only segments that have been stuck for this long are compacted. */
const STUCK_MS = 10_000;
/** The active segment is deleted when all in it is settled and nothing has come for this long. */
const QUIET_MS = 1000;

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
  readonly #saves = new Mutex();
  readonly #compactor: Compactor;
  readonly #reservePath: string;
  /** When each segment was first seen at its present size. */
  readonly #unchangedSince = new WeakMap<Segment, { size: number; time: number }>();
  /** Files that a compacted segment has replaced. They go after the next snapshot. */
  readonly #replaced = new Set<string>();
  readonly #alarm = new Alarm(() => {
    this.#round = this.#runRound();
  });
  #nextSave: Promise<void> | undefined;
  #reserved = false;
  #round: Promise<void> | undefined;
  #closed = false;

  constructor(private readonly parts: JanitorParts) {
    this.#compactor = new Compactor(parts.files);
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

  /** The writer must be closed first. */
  async close(): Promise<void> {
    this.#closed = true;
    this.#alarm.cancel();
    await this.#round;
    try {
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
      const { active } = writer;
      if (
        active &&
        writer.idle &&
        (space.full || (active.owed.size === 0 && this.#unchangedFor(active) >= QUIET_MS))
      ) {
        await writer.endSegment();
      }
      if (writer.failure && writer.upkeepWaits) await this.#releaseReserve();
      await this.#saveAndDelete();
      await space.measure();
      changed.notify();
      if (await this.#compact()) delayMs = space.tight ? 0 : ROUND_MS;
      else if (!space.diskIsLow && !writer.failure) await this.#takeReserve();
      if (files.damaged > 0) await files.countDamaged();
    } catch (error) {
      files.report.sparingly(
        'spool upkeep',
        `cannot tidy the spool in ${files.dir}: ${describeError(error)}`,
      );
      delayMs = QUIET_MS;
    }
    this.#round = undefined;
    if (delayMs !== undefined || ledger.changed || space.full) this.schedule(delayMs);
    else if (ledger.segments.length > 0 || files.damaged > 0) this.schedule(QUIET_MS);
    changed.notify();
  }

  /** Whether input waits for space, or a segment can be deleted. Deleting it soon lets the page cache be reused. */
  #urgent(): boolean {
    const { space, ledger, writer } = this.parts;
    const [oldest] = ledger.segments;
    if (space.full) return ledger.changed;
    return space.tight ? this.#settled().length > 0 : oldest !== writer.active && oldest?.owed.size === 0;
  }

  #sealed(): Segment[] {
    return this.parts.ledger.segments.filter((segment) => segment !== this.parts.writer.active);
  }

  #settled(): Segment[] {
    return this.#sealed().filter((segment) => segment.owed.size === 0);
  }

  #unchangedFor(segment: Segment): number {
    const seen = this.#unchangedSince.get(segment);
    if (seen?.size === segment.size) return performance.now() - seen.time;
    this.#unchangedSince.set(segment, { size: segment.size, time: performance.now() });
    return 0;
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
    const sealed = this.#sealed();
    const fresh = sealed.map((segment) => this.#unchangedFor(segment) < STUCK_MS).indexOf(true);
    const run = space.tight
      ? this.#compactor.choose(sealed, 0.6, space.diskIsLow ? space.reserveBytes / 2 : space.segmentBytes)
      : this.#compactor.choose(fresh < 0 ? sealed : sealed.slice(0, fresh), 0.125, space.segmentBytes);
    if (run.length === 0) return false;
    if (await this.#forgetMissing(run)) return true;

    const cursors = new Map(ledger.destinations.map((each) => [each, ledger.cursor(each).next]));
    await this.save();
    if (space.diskIsLow) await this.#releaseReserve();
    const compacted = await this.#compactor.rewrite(run, cursors).catch(async (error) => {
      await files.remove(UNFINISHED);
      await this.#releaseReserve();
      throw error;
    });
    await segmentLock.run(async () => {
      await files.disk.rename(files.path(UNFINISHED), files.path(compacted.name));
      ledger.replace(run, compacted);
      for (const { name } of run) this.#replaced.add(name);
    });
    this.#unchangedSince.set(compacted, { size: compacted.size, time: -Infinity });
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
