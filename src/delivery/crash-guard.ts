// Finds the record that kills its consumers' processes. What it knows is kept with the cursor, since the process
// that dies may own the spool.
// Two deaths with no progress between them begin a search: each consumer gets one record at a time, named on disk
// first. An owner that died may have been far past its stored cursor, so its search goes on by batches.
// A record is rejected once it has had two such deaths to itself, and another record was acknowledged between them.
// A consumer that dies of every record, as some do in an outage, therefore makes no dead letter.
import type { Outcome, Sink } from '../sink.js';
import { Mutex } from '../support/wait.js';
import type { RecordBatch } from './batch.js';
import type { Consumer } from './outlet.js';
import type { Progress } from './progress.js';

/** No sink's id is a single word. */
const CHECKPOINT = 'crashes';
const DEATHS = 2;
/** With no other record to try, a suspect is tried again after this long. */
const PASS_OVER_MS = 60_000;
const REASON = 'its consumer died while handling it';
const STOPPED: Outcome = { kind: 'retry', reason: 'delivery has stopped' };

interface Suspect {
  deaths: number;
  /** Whether another record was acknowledged since its last death. */
  othersPassed: boolean;
}

interface Crashes {
  /** Set at a start, it shows that the last owner did not stop cleanly. */
  consuming: boolean;
  /** How many deaths there were while the cursor stood at `cursor`. */
  deaths: number;
  cursor: number;
  /** How many records have been acknowledged alone since the last death. */
  passed: number;
  /** The search lasts at least until the cursor has passed this many records. */
  searchUntil: number;
  /** The records that consumers hold alone. Records go by their sequence numbers. */
  trying: number[];
  suspects: Record<number, Suspect>;
}

const none = (): Crashes => ({
  consuming: false,
  deaths: 0,
  cursor: 0,
  passed: 0,
  searchUntil: 0,
  trying: [],
  suspects: {},
});

export class CrashGuard {
  readonly #state: Crashes;
  /** Suspects are tried in turn, so that one does not share the blame for another. */
  readonly #turn = new Mutex();
  #diedAt = -Infinity;

  constructor(private readonly progress: Progress) {
    this.#state = structuredClone(progress.cursor.checkpoints[CHECKPOINT] as Crashes | undefined) ?? none();
    if (this.#state.consuming && progress.backlog.records > 0) {
      const wasSearching = this.#isSearching;
      this.#died(this.#state.trying);
      if (!wasSearching) this.#state.searchUntil = progress.cursor.records + progress.backlog.records;
    }
    Object.assign(this.#state, { consuming: false, trying: [] });
  }

  get #isSearching(): boolean {
    return this.#state.deaths >= DEATHS;
  }

  /** How many records a consumer may be sent now. */
  roomOf(consumer: Consumer, isBusy: boolean): number {
    if (!this.#isSearching) return consumer.room;
    if (isBusy || consumer.room < consumer.prefetch) return 0;
    return this.#goesSingly(consumer) ? 1 : consumer.room;
  }

  /** Gives the sink that stands for the consumer. */
  async watch(consumer: Consumer): Promise<Sink> {
    await this.#setConsuming(true);
    return {
      limits: consumer.limits,
      softLimits: consumer.softLimits,
      deliver: (batch: RecordBatch, signal) =>
        this.#isSearching ? this.#search(consumer, batch, signal) : consumer.deliver(batch, signal),
    };
  }

  /** A consumer's process has died with records in hand. */
  died(): void {
    if (this.#isSearching) return;
    this.#died([]);
    void this.#save();
  }

  stop(): Promise<void> {
    return this.#setConsuming(false);
  }

  /** The record at fault is among the first `prefetch`, since a dead consumer held no others. */
  #goesSingly({ prefetch }: Consumer): boolean {
    return this.#state.passed < prefetch || Object.keys(this.#state.suspects).length > 0;
  }

  async #search(consumer: Consumer, batch: RecordBatch, signal: AbortSignal): Promise<Outcome> {
    const suspect: Suspect | undefined = this.#state.suspects[batch.sequence(0)];
    if (!suspect) return this.#try(consumer, batch, signal);
    if (suspect.deaths >= DEATHS) return { kind: 'rejected', reason: REASON };
    if (suspect.othersPassed || performance.now() - this.#diedAt > PASS_OVER_MS)
      return this.#turn.run(() => this.#try(consumer, batch, signal));
    return { kind: 'refused', reason: REASON };
  }

  async #try(consumer: Consumer, batch: RecordBatch, signal: AbortSignal): Promise<Outcome> {
    const state = this.#state;
    const sequence = batch.sequence(0);
    const alone = batch.count === 1 ? [sequence] : [];
    state.trying.push(...alone);
    await this.#save();
    const wasAlive = !consumer.died;
    const outcome = signal.aborted ? STOPPED : await consumer.deliver(batch, signal);
    state.trying = state.trying.filter((each) => each !== sequence);
    const { kind } = outcome.kind === 'each' ? outcome.outcomes[0] : outcome;
    if (wasAlive && consumer.died) this.#died(alone);
    else if (kind === 'delivered') this.#passed(sequence);
    else if (kind === 'refused') delete state.suspects[sequence];
    if (!this.#goesSingly(consumer) && this.progress.cursor.records >= state.searchUntil) state.deaths = 0;
    // A record that stayed named on disk would be blamed for a later kill.
    if (alone.length > 0 || !this.#isSearching) await this.#save();
    return outcome;
  }

  #died(sequences: readonly number[]): void {
    const state = this.#state;
    const { next } = this.progress.cursor;
    state.deaths = this.#isSearching || next === state.cursor ? state.deaths + 1 : 1;
    state.cursor = next;
    state.passed = 0;
    this.#diedAt = performance.now();
    for (const sequence of sequences) {
      const { deaths, othersPassed } = state.suspects[sequence] ?? { deaths: 0, othersPassed: true };
      state.suspects[sequence] = { deaths: deaths + (othersPassed ? 1 : 0), othersPassed: false };
    }
  }

  #passed(sequence: number): void {
    const state = this.#state;
    delete state.suspects[sequence];
    for (const [other, suspect] of Object.entries(state.suspects)) {
      suspect.othersPassed = true;
      if (Number(other) < this.progress.cursor.next) delete state.suspects[Number(other)];
    }
    state.passed++;
  }

  async #setConsuming(consuming: boolean): Promise<void> {
    if (this.#state.consuming === consuming) return;
    this.#state.consuming = consuming;
    await this.#save();
  }

  /** Delivery must go on when the disk is full, as only that makes room. */
  #save(): Promise<void> {
    return this.progress.saveCheckpoint(CHECKPOINT, structuredClone(this.#state)).catch(() => {});
  }
}
