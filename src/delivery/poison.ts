// Tells poison records from a sink that refuses everything, as one with a wrong set-up does.
// A record that is refused alone is a suspect. It is poison if the sink then accepts another request and
// refuses the record again. That other request is usually the next in line. In a long run of refusals it is a
// probe: a copy of a much later record or, as a last resort, of one that the sink has accepted before.
import { KiB, MiB } from '../support/units.js';
import type { RecordBatch } from './batch.js';
import type { JobQueue } from './job-queue.js';
import type { Outlet } from './outlet.js';
import type { Job } from './progress.js';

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

/** What the delivery as a whole is doing. */
export interface Surroundings {
  /** No record is queued or awaits an answer. */
  drained: boolean;
  hurrying: boolean;
  /** Another sink can take the queued records. */
  hasAlternative: boolean;
}

export class PoisonDetector {
  #serial = 0;
  #lastAccepted = 0;
  /** Each suspect, with the serial of the latest request at the time of its refusal. */
  #refusedAt = new WeakMap<Job, number>();
  /** Suspects that are kept out of the queue, so that later records get their turn. */
  #held: Job[] = [];
  #heldBytes = 0;
  readonly #reasons = new WeakMap<Job, string>();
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
  /** While this is set, a record that is newer ends the pause. */
  #triedUpTo: number | undefined;

  /** Records accepted since the latest refusal that had a success after it. */
  #acceptedInRow = Infinity;
  #refusedLast = false;
  /** Good records since the last suspect, and the running average between two suspects. */
  #gap = 0;
  #usualGap: number | undefined;
  /** The newest record in the spool when the sink last accepted anything. */
  #newestAtSuccess = -1;
  #acceptedRecord: RecordBatch | undefined;

  constructor(
    private readonly outlet: Outlet,
    private readonly queue: JobQueue,
    private readonly deadLetter: (job: Job, reason: string) => void,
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
    if (this.#pauses > 0) return;
    const undecided = (job: Job): boolean => (this.#refusedAt.get(job) ?? -1) >= this.#lastAccepted;
    for (const job of this.queue.takeWhile(undecided)) this.#hold(job);
  }

  accepted({ serial }: Attempt, batch: RecordBatch, job?: Job): void {
    // A suspect that gets through shows that the sink was at fault, which clears the others too.
    if (job && this.#refusedAt.has(job)) this.#refusedAt = new WeakMap();
    this.#lastAccepted = Math.max(this.#lastAccepted, serial);
    this.#acceptedInRow = batch.count + (this.#refusedLast ? 0 : this.#acceptedInRow);
    this.#refusedLast = false;
    this.#gap += batch.count;
    if (this.#gap > FORGET_AFTER) this.#longestStreak = 0;
    if (this.#streak > 0) this.#previousStreak = this.#streak;
    this.#streak = 0;
    this.#newestAtSuccess = this.queue.newest;
    const last = batch.count - 1;
    if (batch.bytes.length - batch.offset(last) <= MAX_DUPLICATE_BYTES)
      this.#acceptedRecord = batch.pick([last]);
    this.#resume();
    this.release();
  }

  /** Halves a batch. A lone record becomes a suspect or, if it was one, may be shown to be poison. */
  refused(attempt: Attempt, job: Job, reason: string): void {
    this.#refusedLast = true;
    this.#reason = reason;
    const refusedAt = this.#refusedAt.get(job);
    if (job.batch.count > 1) this.queue.putBackHalves(job);
    else if (refusedAt !== undefined && attempt.lastAccepted > refusedAt) {
      this.#longestStreak = Math.max(this.#longestStreak, this.#previousStreak, 1);
      this.deadLetter(job, reason);
    } else {
      if (refusedAt === undefined) this.#addSuspect(job);
      this.#hold(job);
      this.#planProbes();
    }
  }

  probeRefused({ kind }: Probe, reason: string): void {
    this.#reason = reason;
    if (kind !== 'duplicate') return;
    this.#acceptedRecord = undefined;
    this.#pause(true);
  }

  /** The sink failed for a reason other than a refusal, so no new record may end its pause. */
  interrupted(): void {
    this.#resume();
    this.release();
  }

  /** Puts the suspects back in the queue, where they can expire or go to another sink. */
  release(): void {
    for (const job of this.#held) this.queue.putBack(job);
    this.#held = [];
    this.#heldBytes = 0;
  }

  /** Called when the sink has no request under way. Returns the probe to send, if one is needed. */
  review(surroundings: Surroundings): Probe | undefined {
    const probe = this.#nextProbe(surroundings);
    this.#probing = probe !== undefined;
    return probe;
  }

  #nextProbe({ drained, hurrying, hasAlternative }: Surroundings): Probe | undefined {
    if (this.#triedUpTo !== undefined && this.queue.newest > this.#triedUpTo) {
      this.#resume();
      this.outlet.restsUntil = 0;
    }
    if (this.queue.exhausted || hasAlternative || this.#held.length === 0) this.#probesDue = 0;
    if (this.#probesDue > 0) return { kind: this.#probesDue-- % 2 === 0 ? 'random' : 'newest' };
    if (this.#held.length === 0) this.#pauseDue = false;
    else if (this.#pauseDue || drained) return this.#decide(drained, hurrying);
    return undefined;
  }

  /** No later record can show whether the suspects or the sink are at fault. */
  #decide(drained: boolean, hurrying: boolean): Probe | undefined {
    // They were waiting already while the sink accepted others.
    const passedOver = this.#held[0].batch.sequence(0) <= this.#newestAtSuccess;
    const beyondUsual = this.#streak - 2 * this.#longestStreak;
    const endsHalving = this.#acceptedInRow <= SHORT_RUN && beyondUsual <= 4 + this.outlet.limits.concurrency;
    if (drained && passedOver && endsHalving && this.#pauses === 0) {
      this.#deadLetterLast();
      return undefined;
    }
    const long = beyondUsual > SHORT_RUN;
    const waited = hurrying || this.#pauses >= RETRIES_BEFORE_DUPLICATE;
    const worthDuplicate = this.#overLimit || (passedOver && long) || ((passedOver || long) && waited);
    if (this.#acceptedRecord && worthDuplicate) return { kind: 'duplicate', batch: this.#acceptedRecord };
    if (drained && !this.#overLimit) this.#triedUpTo = this.queue.newest;
    this.#pause(long || this.#overLimit);
    return undefined;
  }

  /** Halving that has run through to the last record found these: refusals and successes alternated up to them. */
  #deadLetterLast(): void {
    for (const job of this.#held.splice(0)) this.deadLetter(job, this.#reasons.get(job) ?? this.#reason);
    this.#longestStreak = Math.max(this.#longestStreak, this.#streak);
    this.#heldBytes = 0;
    this.#streak = 0;
    this.#resume();
  }

  get #overLimit(): boolean {
    const known = this.#longestStreak > 0 ? 'somePoison' : this.#acceptedRecord ? 'allGood' : 'unknown';
    return this.#streak >= MAX_STREAK[known] || this.#heldBytes >= MAX_SUSPECT_BYTES;
  }

  #addSuspect(job: Job): void {
    this.#refusedAt.set(job, this.#serial);
    this.#reasons.set(job, this.#reason);
    this.#usualGap = ((this.#usualGap ?? 0) + this.#gap) / 2;
    this.#gap = 0;
    if (this.#streak++ === 0)
      this.#probeAt = Math.min(PROBE_AT.max, Math.max(PROBE_AT.min, 4 * this.#longestStreak));
  }

  #hold(job: Job): void {
    this.#held.push(job);
    this.#heldBytes += job.batch.bytes.length;
  }

  #planProbes(): void {
    if (this.#pauses > 0 || this.#overLimit) {
      this.#pauseDue = true;
      this.#probesDue = PROBES_PER_RETRY;
    } else if (this.#streak >= this.#probeAt) {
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
