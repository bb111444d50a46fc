// Tells poison records from a sink that refuses everything, as one with a wrong set-up does.
// A record that is refused alone is a suspect. It is poison if the sink then accepts another request and
// refuses the record again. That other request is usually the next in line. In a long run of refusals it is a
// probe: a copy of a much later record or, as a last resort, of one that the sink has accepted before.
// A sink that needs its records in order gets no probes, and its suspects are poison once it accepts a later record.
import { KiB, MiB } from '../support/units.js';
import type { RecordBatch } from './batch.js';
import type { Outlet } from './outlet.js';
import type { BatchQueue } from './queue.js';

/** How many suspects in a row it takes to blame the sink, by what is known of its records. */
const MAX_STREAK = { allGood: 32, unknown: 400, somePoison: 1000 };
const MAX_SUSPECT_BYTES = 8 * MiB;
/** A streak is first probed at a length between these, and again each time that it doubles. */
const PROBE_AT = { min: 32, max: 256 };
/** How many probes go before each pause. */
const PROBES_PER_RETRY = 5;
/** A few suspects at the end of the backlog wait this many retries for a new record, to spare a duplicate. */
const RETRIES_BEFORE_DUPLICATE = 4;
const MAX_DUPLICATE_BYTES = 64 * KiB;
/** Halving around a few poison records gives runs of refusals or successes no longer than this. */
const SHORT_RUN = 16;
/** Poison is forgotten after this many good records. */
const FORGET_AFTER = 100_000;

/** A request's place among those to its sink. Answers may come in another order. */
export interface Attempt {
  serial: number;
  /** The latest request that the sink had accepted when this one was sent. */
  lastAccepted: number;
}

export type Probe = { kind: 'newest' | 'random' } | { kind: 'duplicate'; batch: RecordBatch };

export interface DeliveryState {
  /** No record is queued or in flight. */
  drained: boolean;
  /** No new records are expected. */
  draining: boolean;
  /** Another sink can take the queued records. */
  hasAlternative: boolean;
}

export class PoisonDetector {
  #serial = 0;
  #lastAccepted = 0;
  /** Each suspect, with the reason for its first refusal and the serial of the latest request at that time. */
  #suspects = new WeakMap<RecordBatch, { refusedAt: number; reason: string }>();
  /** Suspects that are kept out of the queue, so that later records get their turn. */
  readonly #held: RecordBatch[] = [];
  #reason = '';

  /** New suspects since the sink last accepted anything. */
  #streak = 0;
  #previousStreak = 0;
  /** The longest streak that turned out to be poison. */
  #longestStreak = 0;
  #probeAt = PROBE_AT.min;
  #probesDue = 0;
  #probing = false;
  /** The sink pauses unless it accepts one of the probes that are due. */
  #pauseDue = false;
  /** Pauses in a row that refusals have caused. */
  #pauses = 0;
  /** The sink pauses only for lack of a later record to try. One that is newer than this ends the pause. */
  #triedUpTo: number | undefined;

  /** The length of the latest run of accepted records. */
  #acceptedInRow = Infinity;
  #refusedLast = false;
  /** The sink says which records it refuses, so its runs of refusals are not the work of halving. */
  #namesRecords = false;
  /** Good records since the last suspect, and the running average between two suspects. */
  #gap = 0;
  #usualGap: number | undefined;
  /** The newest record in the spool when the sink last accepted anything. */
  #newestAtSuccess = -1;
  #acceptedRecord: RecordBatch | undefined;
  /** The newest record that the sink has accepted, and how many suspects are newer still. */
  #newestAccepted = -1;
  #newerSuspects = 0;

  constructor(
    private readonly outlet: Outlet,
    private readonly queue: BatchQueue,
    private readonly deadLetter: (batch: RecordBatch, reason: string) => void,
  ) {}

  /** A batch of more records than this would probably be refused, and only cost a request. */
  get maxRecords(): number {
    return this.#usualGap === undefined ? Infinity : Math.max(1, Math.floor(this.#usualGap), this.#gap);
  }

  /** The next in line must wait for a probe or a pause. */
  get blocks(): boolean {
    return this.#probing || this.#probesDue > 0 || this.#pauseDue;
  }

  begin(): Attempt {
    return { serial: ++this.#serial, lastAccepted: this.#lastAccepted };
  }

  /** Takes suspects off the head of the queue if sending them would show nothing new. A retry sends one anyway. */
  skipSuspects(): void {
    if (this.#pauses > 0 || this.outlet.needsOrder) return;
    const undecided = (batch: RecordBatch): boolean =>
      (this.#suspects.get(batch)?.refusedAt ?? -1) >= this.#lastAccepted;
    this.#held.push(...this.queue.takeWhile(undecided));
  }

  accepted({ serial }: Attempt, batch: RecordBatch): void {
    if (this.outlet.needsOrder) this.#deadLetterHeld();
    // A suspect that gets through shows that the sink was at fault, which clears the others too.
    if (this.#suspects.has(batch)) this.#suspects = new WeakMap();
    this.#lastAccepted = Math.max(this.#lastAccepted, serial);
    this.#acceptedInRow = batch.count + (this.#refusedLast ? 0 : this.#acceptedInRow);
    this.#refusedLast = false;
    this.#gap += batch.count;
    if (this.#gap > FORGET_AFTER) this.#longestStreak = 0;
    if (this.#streak > 0) this.#previousStreak = this.#streak;
    this.#streak = 0;
    this.#newestAtSuccess = this.queue.newest;
    const last = batch.count - 1;
    if (batch.sequence(last) > this.#newestAccepted) {
      this.#newestAccepted = batch.sequence(last);
      this.#newerSuspects = 0;
    }
    if (batch.bytes.length - batch.offset(last) <= MAX_DUPLICATE_BYTES)
      this.#acceptedRecord = batch.copy([last]);
    this.#resume();
    this.release();
  }

  /** Halves a batch. A lone record becomes a suspect or, if it was one, may be shown to be poison. */
  refused(attempt: Attempt, batch: RecordBatch, reason: string): void {
    this.#refusedLast = true;
    this.#reason = reason;
    const refusedAt = this.#suspects.get(batch)?.refusedAt;
    if (batch.count > 1) this.queue.putBackHalves(batch);
    else if (refusedAt !== undefined && attempt.lastAccepted > refusedAt) {
      this.#longestStreak = Math.max(this.#longestStreak, this.#previousStreak, 1);
      // Either refusal may have been an outage's, and so say nothing of the record.
      const first = this.#suspects.get(batch)?.reason;
      const differs = this.#namesRecords && first !== reason;
      this.deadLetter(batch, differs ? `${reason} (at first: ${first})` : reason);
    } else {
      if (refusedAt === undefined) this.#addSuspect(batch);
      this.#held.push(batch);
      this.#planProbes();
    }
  }

  /** The sink has refused this one record of a batch. */
  refusedByName(attempt: Attempt, record: RecordBatch, reason: string): void {
    this.#namesRecords = true;
    this.refused(attempt, record, reason);
  }

  probeRefused({ kind }: Probe, reason: string): void {
    this.#reason = reason;
    if (kind !== 'duplicate') return;
    this.#acceptedRecord = undefined;
    this.#pause(true);
  }

  /** The sink took the probe without trying it, and would do so again. */
  probeSkipped({ kind }: Probe): void {
    if (kind === 'duplicate') this.#acceptedRecord = undefined;
  }

  /** The sink failed for a reason other than a refusal, so no new record may end its pause. */
  interrupted(): void {
    this.#resume();
    this.release();
  }

  /** Puts the suspects back in the queue, where they can expire or go to another sink. */
  release(): void {
    for (const batch of this.#held.splice(0)) this.queue.putBack(batch);
  }

  /** Called when the sink has no request in flight. Returns the probe to send, if one is needed. */
  review(state: DeliveryState): Probe | undefined {
    const probe = this.#nextProbe(state);
    this.#probing = probe !== undefined;
    return probe;
  }

  #nextProbe({ drained, draining, hasAlternative }: DeliveryState): Probe | undefined {
    if (this.#triedUpTo !== undefined && this.queue.newest > this.#triedUpTo) {
      this.#resume();
      this.outlet.endBackoff();
    }
    const canProbe = !this.queue.exhausted && !hasAlternative && !this.outlet.needsOrder;
    if (!canProbe || this.#held.length === 0) this.#probesDue = 0;
    if (this.#probesDue > 0) return { kind: this.#probesDue-- % 2 === 0 ? 'random' : 'newest' };
    if (this.#held.length === 0) this.#pauseDue = false;
    else if (this.#pauseDue || drained) return this.#decide(drained, draining);
    return undefined;
  }

  /** No later record can show whether the suspects or the sink are at fault. */
  #decide(drained: boolean, draining: boolean): Probe | undefined {
    // The suspects were in the spool already when the sink last accepted other records.
    const passedOver = this.#held[0].sequence(0) <= this.#newestAtSuccess;
    const beyondUsual = this.#streak - 2 * this.#longestStreak;
    const endsHalving = this.#acceptedInRow <= SHORT_RUN && beyondUsual <= 4 + this.outlet.limits.concurrency;
    if (drained && passedOver && endsHalving && !this.#namesRecords && this.#pauses === 0) {
      // Refusals and successes alternated right up to the last record, so halving found these too.
      this.#deadLetterHeld();
      return undefined;
    }
    const long = beyondUsual > SHORT_RUN;
    const waited = draining || this.#pauses >= RETRIES_BEFORE_DUPLICATE;
    const worthDuplicate = this.#overLimit || (passedOver && long) || ((passedOver || long) && waited);
    // A handler that remembers what it has done accepts a duplicate even in an outage. That must not convict a backlog.
    const mayMislead = this.#namesRecords && this.#newerSuspects > SHORT_RUN;
    if (this.#acceptedRecord && worthDuplicate && !mayMislead && !this.outlet.needsOrder)
      return { kind: 'duplicate', batch: this.#acceptedRecord };
    if (drained && !this.#overLimit) this.#triedUpTo = this.queue.newest;
    this.#pause(long || this.#overLimit);
    return undefined;
  }

  #deadLetterHeld(): void {
    for (const batch of this.#held.splice(0))
      this.deadLetter(batch, this.#suspects.get(batch)?.reason ?? this.#reason);
    this.#longestStreak = Math.max(this.#longestStreak, this.#streak);
    this.#streak = 0;
    this.#resume();
  }

  get #overLimit(): boolean {
    let known: keyof typeof MAX_STREAK = this.#acceptedRecord ? 'allGood' : 'unknown';
    // Without probes, only going on can find the end of a run of poison.
    if (this.#longestStreak > 0 || this.outlet.needsOrder) known = 'somePoison';
    if (this.#streak >= MAX_STREAK[known]) return true;
    return this.#held.reduce((sum, { bytes }) => sum + bytes.length, 0) >= MAX_SUSPECT_BYTES;
  }

  #addSuspect(batch: RecordBatch): void {
    this.#suspects.set(batch, { refusedAt: this.#serial, reason: this.#reason });
    this.#usualGap = ((this.#usualGap ?? 0) + this.#gap) / 2;
    this.#gap = 0;
    if (batch.sequence(0) > this.#newestAccepted) this.#newerSuspects++;
    if (this.#streak++ === 0)
      this.#probeAt = Math.min(PROBE_AT.max, Math.max(PROBE_AT.min, 4 * this.#longestStreak));
  }

  #planProbes(): void {
    if (this.#pauses > 0 || this.#overLimit) {
      this.#pauseDue = true;
      this.#probesDue = PROBES_PER_RETRY;
    } else if (this.#streak >= this.#probeAt && this.#lastAccepted > 0) {
      // Until its first success, nothing shows whether the sink needs order, so probes wait for the limit.
      this.#probeAt *= 2;
      this.#probesDue = 2;
    }
  }

  #pause(sinkIsAtFault: boolean): void {
    this.#pauses++;
    this.#pauseDue = false;
    this.release();
    this.outlet.failed(
      sinkIsAtFault
        ? `it refuses every record: ${this.#reason}`
        : `${this.#reason} (kept until a later record shows whether this one is at fault)`,
    );
  }

  #resume(): void {
    this.#pauses = 0;
    this.#probesDue = 0;
    this.#pauseDue = false;
    this.#triedUpTo = undefined;
  }
}
