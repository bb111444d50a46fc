// One replay. It copies matches into a sink's line, a chunk at a time, and keeps only a window of them there, so that
// it needs little of the spool however large it is.
// Invariant: each chunk is written in one frame with the place of its last record, so a crash repeats or skips none.
import type { Config } from '../../config/schema.js';
import type { Delivery } from '../../delivery/delivery.js';
import { deadLettersOf, waitingRoomOf } from '../../delivery/destinations.js';
import type { Gap } from '../../search/matches.js';
import type { FrameBuilder } from '../../spool/frame-builder.js';
import { retainingQueue } from '../../spool/retaining.js';
import type { Spool } from '../../spool/spool.js';
import type { Reporter } from '../../support/reporter.js';
import { MiB } from '../../support/units.js';
import { sleep } from '../../support/wait.js';
import { type Plan, planFor } from '../plans.js';
import { Chunk } from './chunk.js';
import { remainingMatches, withoutRetainLimits } from './matches.js';
import { REPLAYS, type StoredReplay, storedReplays } from './state.js';

const MAX_CHUNK_BYTES = MiB;
/** A chunk that is not full is written at the first match after this long. */
const GATHER_MS = 500;
/** The pause after a chunk during which input came, which leaves most of the thread to a burst. */
const YIELD_MS = 30;
const MAX_GAPS = 20;

export interface ReplayParts {
  spool: Spool;
  report: Reporter;
  /** False in a command that owns the spool while nothing runs. */
  delivers: boolean;
  config(): Config;
  plans(): readonly Plan[];
  deliveryOf(destination: string): Delivery | undefined;
}

export const deadBytesOf = ({ ledger }: Spool, { sinks }: Plan): number =>
  sinks.reduce((sum, { id }) => sum + ledger.backlog(deadLettersOf(id)).bytes, 0);

const isRetainedIn = ({ queues }: Config, destination: string): boolean =>
  queues[retainingQueue(destination)]?.retain !== undefined;

export class Replay {
  /** How much of its input it has read, from 0 to 1. */
  share = 0;
  /** When it last got on, by `performance.now`. */
  progressAt = -Infinity;
  /** What is synced. */
  stored: StoredReplay;
  /** With the changes that are on their way to the disk. */
  #state: StoredReplay;
  #chunk = new Chunk();
  /** Whether its chunk waits for room. */
  #waits = false;
  /** The spool's next sequence number after the last chunk. */
  #lastNext = Infinity;
  #lastConfig: Config | undefined;

  constructor(
    stored: StoredReplay,
    private readonly parts: ReplayParts,
  ) {
    this.stored = this.#state = stored;
  }

  /** Undefined once the sink has left the config. */
  get plan(): Plan | undefined {
    return planFor(this.parts.plans(), this.stored.order.to);
  }

  /** Why it waits, unless that is only for a sink at work. */
  get obstacle(): string | undefined {
    const { plan } = this;
    const { to } = this.stored.order;
    if (!this.#waits || this.#hasRoom) return undefined;
    if (!this.parts.delivers) return 'nothing is running';
    if (!plan) return `${to} has left the config`;
    if (this.#spoolIsFull) return 'the spool is full';
    if (this.#isRejected(plan)) return `${to} rejects its records; see "topiclog dead list"`;
    const outlets = this.parts.deliveryOf(plan.destination)?.outlets ?? [];
    if (outlets.some(({ healthy }) => healthy)) return undefined;
    if (outlets.length === 0) return `${to} has no consumer`;
    return `${to} is ${outlets.every(({ paused }) => paused) ? 'paused' : 'failing'}`;
  }

  /** `fill` adds to the same frame. */
  async store(changes: Partial<StoredReplay>, fill?: (frame: FrameBuilder) => void): Promise<void> {
    const state = { ...this.#state, ...changes };
    this.#state = state;
    await this.parts.spool.append('upkeep', (frame) => {
      fill?.(frame);
      const isOver = state.finished && state.unattended;
      frame.change({ source: REPLAYS, checkpoints: { [state.order.id]: isOver ? null : state } });
    });
    this.stored = state;
  }

  /** Goes on from what is stored, until it has finished, or `signal` aborts and the spool's `changed` notifies. */
  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted && !this.stored.finished) await this.#copy(signal);
  }

  /** Searches with one config, and ends early if a reload outdates that, or a purge what it has read ahead. */
  async #copy(signal: AbortSignal): Promise<void> {
    const { spool, report } = this.parts;
    const config = this.#config();
    const { purges } = spool;
    const isOver = (): boolean => signal.aborted || this.#config() !== config || spool.purges !== purges;
    const chunk = new Chunk();
    this.#chunk = chunk;
    const isResumed = this.stored.records > 0;
    this.#checkForLoss(config);
    const remaining = remainingMatches(withoutRetainLimits(config), this.stored, {
      signal,
      report,
      // What is retained by now says nothing of the part that was done before.
      onGap: (gap) => (isResumed && gap.isOfRange ? undefined : this.#noteGap(gap)),
      onProgress: (done, total) => {
        this.share = done / total;
        this.progressAt = performance.now();
      },
    });
    let dueAt = performance.now() + GATHER_MS;
    for await (const found of remaining) {
      for (let from = 0; from < found.count; ) {
        const chunkBytes = Math.min(MAX_CHUNK_BYTES, this.#windowBytes / 2);
        from = chunk.add(found, from, chunkBytes);
        if (chunk.bytes < chunkBytes && performance.now() < dueAt) continue;
        await this.#write(signal, isOver);
        if (isOver()) return;
        dueAt = performance.now() + GATHER_MS;
      }
    }
    await this.#write(signal, isOver, true);
  }

  /** The newest config, since it may hide more, but not one that would end the replay short by dropping its queue. */
  #config(): Config {
    const latest = this.parts.config();
    if (Object.keys(this.stored.cursors).every((each) => isRetainedIn(latest, each)))
      this.#lastConfig = latest;
    return this.#lastConfig ?? latest;
  }

  get #windowBytes(): number {
    const { ledger, space } = this.parts.spool;
    const others = storedReplays(ledger).filter(
      (each) => !each.finished && each.order.id !== this.stored.order.id,
    );
    return Math.min(space.passingBytes / (1 + others.length), (this.plan?.maxSize ?? Infinity) / 4);
  }

  #noteGap({ kind, message }: Gap): void {
    const { gaps, failed } = this.#state;
    const isNew = gaps.length < MAX_GAPS && !gaps.includes(message);
    this.#state = {
      ...this.#state,
      gaps: isNew ? [...gaps, message] : gaps,
      failed: failed || kind === 'unread',
    };
  }

  /** A search tells only of records that are let go while it runs. */
  #checkForLoss(config: Config): void {
    const { spool } = this.parts;
    const { cursors, place, before } = this.stored;
    for (const [destination, start] of Object.entries(cursors)) {
      const queue = retainingQueue(destination);
      const retains = isRetainedIn(config, destination);
      const readableFrom = retains ? spool.ledger.cursor(destination).next : Infinity;
      if (Math.max(start, place.after + 1) >= Math.min(before, readableFrom)) continue;
      const cause = retains ? 'let records go before the replay came to them' : 'no longer retains';
      this.#noteGap({ kind: 'not-retained', message: `queue ${queue} ${cause}, so matches may be missing` });
    }
  }

  async #write(signal: AbortSignal, isOver: () => boolean, finished = false): Promise<void> {
    const { spool, deliveryOf } = this.parts;
    const chunk = this.#chunk;
    const hurry = (): void => deliveryOf(this.plan?.destination ?? '')?.sendStored();
    // A sink that gathers large batches would wait for more than a window.
    if (!this.#hasRoom) hurry();
    this.#waits = true;
    while (!isOver() && !this.#hasRoom) await spool.changed.next();
    this.#waits = false;
    if (isOver()) return;
    const { plan } = this;
    const { records, bytes, place } = this.#state;
    const changes = {
      records: records + chunk.records,
      bytes: bytes + chunk.bytes,
      place: chunk.place ?? place,
    };
    await this.store({ ...changes, finished }, (frame) => plan && chunk.moveTo(frame, plan, spool.ledger.id));
    this.progressAt = performance.now();
    if (finished) return hurry();
    const { next } = spool.ledger;
    const inputCame = next - this.#lastNext > changes.records - records;
    this.#lastNext = next;
    if (inputCame) await sleep(YIELD_MS, signal);
  }

  get #hasRoom(): boolean {
    const { plan } = this;
    const { bytes } = this.#chunk;
    if (bytes === 0) return true;
    if (!plan || this.#spoolIsFull || this.#isRejected(plan)) return false;
    const { ledger, space } = this.parts.spool;
    const owed =
      ledger.backlog(plan.destination).bytes + ledger.backlog(waitingRoomOf(plan.destination)).bytes;
    if (owed === 0) return true;
    // The sink's own limit is for its live records.
    if (owed + bytes > (plan.maxSize ?? Infinity) / 2) return false;
    const inLine = Math.min(owed, this.stored.bytes) + bytes;
    // While nothing runs there is no input to make way for, so it also takes room that nothing else uses.
    const isSpare = !this.parts.delivers && inLine <= space.limits.maxSize / 4 && bytes <= space.spareBytes;
    return inLine <= this.#windowBytes || isSpare;
  }

  get #spoolIsFull(): boolean {
    const { space } = this.parts.spool;
    return space.full || space.usedBytes + this.#windowBytes >= space.limits.maxSize;
  }

  /** Dead letters stay, so a sink that rejects the replay would have it fill the spool. */
  #isRejected(plan: Plan): boolean {
    const { spool } = this.parts;
    return deadBytesOf(spool, plan) - this.stored.deadBytes > spool.space.passingBytes;
  }
}
