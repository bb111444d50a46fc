// Takes the journal's entries in order. Invariant: the cursor moves in the same `accept` as the entries that it passes.
import { Mutex } from '../../support/wait.js';
import { EventBatch } from '../events.js';
import { GAPS, type GapCount, gapsIn } from '../gaps.js';
import { Pace } from '../pace.js';
import type { SourceContext } from '../source.js';
import type { Checkpoint } from './checkpoint.js';
import type { Cursor } from './cursor.js';
import { addEntry } from './entries.js';
import type { Entry } from './export-parser.js';
import { cursorOf, type Journalctl } from './journalctl.js';
import type { JournaldSourceOptions } from './options.js';
import { type EntryTest, ofUnits, ownOutput } from './selection.js';
import { inWholeLines, joinPieces } from './split-lines.js';

/** A cursor that has passed only other units' entries is stored this seldom, since each time costs a sync. */
const IDLE_STORE_MS = 10_000;

export class Reader {
  /** Whether an entry was over `maxRecord`. */
  hasRefused = false;
  readonly #events: EventBatch;
  readonly #isWanted: EntryTest;
  readonly #isOwn = ownOutput();
  readonly #pace = new Pace();
  readonly #handOvers = new Mutex();
  /** The last entry that was read. */
  #cursor: Cursor;
  /** journalctl has yet to get past that entry. */
  #isSeeking = true;
  /** An entry that was not followed by its successor. If it is gone too, the journal was vacuumed past it. */
  #beforeJump: Cursor | undefined;
  #gaps: number;
  #storedAt = -Infinity;

  constructor(
    private readonly options: JournaldSourceOptions,
    private readonly context: SourceContext,
    private readonly journalctl: Journalctl,
    private readonly checkpoint: Checkpoint,
    start: Cursor,
  ) {
    this.#events = new EventBatch(`source ${context.name}`, options.maxRecord);
    this.#isWanted = ofUnits(options.units);
    this.#gaps = gapsIn(context.checkpoints).count;
    this.#cursor = start;
  }

  /** Reads to the journal's end, or with `follow` until journalctl exits or `signal` aborts. */
  async read(follow: boolean, signal: AbortSignal): Promise<void> {
    await this.context.ready();
    if (signal.aborted) return;
    if (!follow) await this.#recoverFromLostEnd();
    this.#isSeeking = this.#cursor.isEntry;
    const { maxRecord } = this.options;
    const reading = this.journalctl.read(this.#cursor, { follow, signal, maxBytes: maxRecord });
    let round: Promise<void> | undefined;
    try {
      for await (const entries of inWholeLines(reading, {
        maxRecord,
        follow,
        isLastRead: this.context.once,
      })) {
        await this.context.ready();
        if (signal.aborted) break;
        const taken = entries.filter((entry) => this.#take(entry));
        for (const entry of joinPieces(taken)) addEntry(this.#events, entry, maxRecord);
        if (this.#events.isFull) await this.#handOver(false);
        round ??= this.#pace.nextRound().then(() => {
          round = undefined;
          return this.#handOver(false);
        });
      }
    } finally {
      this.#pace.hurry();
      await round;
      await this.#handOver(true);
    }
  }

  /** A power cut can take the journal's last entries, and a reboot all of one in /run. A seek then goes too far. */
  async #recoverFromLostEnd(): Promise<void> {
    const cursor = this.#cursor;
    if (!cursor.isEntry) return;
    const found = await this.journalctl.seek(cursor);
    if (found && (found.isSameEntry(cursor) || found.distanceFrom(cursor) !== 0)) return;
    const last = await this.journalctl.last();
    if (!last) return;
    this.#cursor = cursor.placeAfterLoss(last);
    await this.#handOver(true, cursor);
  }

  /** Moves the cursor to the entry, and tells whether it is to become a record. */
  #take(entry: Entry): boolean {
    const [cursor, previous] = [cursorOf(entry), this.#cursor];
    if (this.#isSeeking && cursor.isSameEntry(previous)) {
      this.#isSeeking = false;
      this.#cursor = cursor;
      return false;
    }
    if (this.#isSeeking && cursor.isTiedWith(previous)) return false;
    const distance = cursor.distanceFrom(previous);
    if (distance === undefined ? this.#isSeeking : distance > 1) this.#beforeJump ??= previous;
    this.#isSeeking = false;
    this.#cursor = cursor;
    this.#pace.count(entry.bytes);
    if (!this.#isWanted(entry)) return false;
    if (!this.#isOwn(entry)) return true;
    const { name, report } = this.context;
    report.once(
      `own output ${name}`,
      `source ${name} does not read what this service prints: records could loop`,
    );
    return false;
  }

  /** `lost` is an entry that is known to be gone. */
  #handOver(isFinal: boolean, lost?: Cursor): Promise<void> {
    return this.#handOvers.run(async () => {
      const isDue = isFinal || performance.now() - this.#storedAt > IDLE_STORE_MS;
      if (this.#events.bytes === 0 && !isDue) return;
      const [input, cursor, beforeJump] = [this.#events.take(), this.#cursor, this.#beforeJump];
      this.#beforeJump = undefined;
      const gone = lost ?? (beforeJump && (await this.#isGone(beforeJump)) ? beforeJump : undefined);
      const checkpoints = {
        ...this.checkpoint.moveTo(cursor),
        ...(gone && { [GAPS]: this.#countGap(gone) }),
      };
      if (Object.keys(checkpoints).length === 0 && input.bytes.length === 0) return;
      this.hasRefused ||= input.oversized !== undefined;
      this.#storedAt = performance.now();
      // What was not synced is read again at the next start, as its cursor was not stored either.
      this.context.accept(input, { checkpoints }).catch(() => {});
    });
  }

  /** If that cannot be found out, entries may have been missed all the same. */
  async #isGone(cursor: Cursor): Promise<boolean> {
    const found = await this.journalctl.seek(cursor).catch(() => undefined);
    return !(found?.isSameEntry(cursor) || found?.isTiedWith(cursor));
  }

  #countGap({ time }: Cursor): GapCount {
    const entry = `the entry of ${new Date(time / 1000).toISOString()}, the last that was read`;
    const last = `${this.options.directory ?? 'the journal'} no longer has ${entry}; some after it may have been removed unread`;
    this.context.report.say(`source ${this.context.name}: ${last}`);
    return { count: ++this.#gaps, last, at: Date.now() };
  }
}
