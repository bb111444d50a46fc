// Wraps one sink: opens it, calls it, checks its answers, and keeps its health and backoff.
import { ByteWriter } from '../json/byte-writer.js';
import type { BulkDelivery, Outcome, Sink } from '../sink.js';
import type { Reporter } from '../support/reporter.js';
import { describeError, maskUrls } from '../support/text.js';
import { formatDuration } from '../support/units.js';
import { backoffMs } from '../support/wait.js';
import type { RecordBatch } from './batch.js';
import { BatchSize } from './batch-size.js';
import type { Presenter, Withheld, Withhold } from './edits.js';
import { checkLimits, DEFAULT_LIMITS } from './limits.js';
import type { SinkOptions } from './options.js';

const MAX_ASKED_PAUSE_MS = 10 * 60_000;
const MAX_REASON_LENGTH = 500;
/** A sink that has not opened or answered in this long counts as failing, so that it shows and is passed over. */
const SILENCE_MS = 60_000;
/** What the errors of Node, `fetch` and most clients say when a batch may have been too much for the link. */
const SLOW_LINK = /timed? ?out|ECONNRESET|EPIPE|socket hang up|other side closed/i;

const RECORD_KINDS = ['delivered', 'retry', 'rejected', 'postponed', 'refused'];
const KINDS = [...RECORD_KINDS, 'each', 'too-large', 'ended'];

export const tidyReason = (reason: unknown): string =>
  maskUrls(String(reason ?? 'no reason given')).slice(0, MAX_REASON_LENGTH);

/** A sink that comes and goes while its delivery runs, and takes records by credit. */
export interface Consumer extends Sink {
  /** How many more records it takes now. */
  readonly room: number;
  /** The most records that it holds at once. */
  readonly prefetch: number;
  /** Its process has ended with records in hand. */
  readonly died: boolean;
  deliver(batch: RecordBatch, signal: AbortSignal): Promise<Outcome>;
}

export interface OutletParts {
  consumer?: Consumer;
  /** How many more records its consumer may be sent now. */
  room?(): number;
  retry: SinkOptions['retry'];
  report: Reporter;
  exclusive: boolean;
  isPaused(sink: string): boolean;
  /** The sink's stored checkpoint, if it has one. */
  stored(): unknown;
  open(): Promise<Sink>;
  /** Makes the changes that the user asked for, on the way out. */
  present: Presenter;
}

export class Outlet {
  limits = DEFAULT_LIMITS;
  readonly batchSize = new BatchSize();
  /** How many calls to the sink, or to its factory, have not returned. */
  busy = 0;
  /** Failures since the last success, unless they were cleared as stale. */
  failures = 0;
  /** When its backoff ends. */
  retryAt = 0;
  lastError: string | undefined;
  lastPostponed: string | undefined;
  /** How many records it has been sent again. */
  retried = 0;
  ended = false;
  /** Its consumer has left, which is no failure. It is removed once its last batches are settled. */
  detached = false;
  readonly #spareOutputs: ByteWriter[] = [];
  #sink: Sink | undefined;
  /** Failures since the last success. The backoff goes on growing after `failures` is cleared. */
  #backoffs = 0;
  #failureWasReported = false;
  #hasCheckpoint = false;
  #closed = false;
  #lastHeardAt = 0;
  /** That of the latest call. */
  #watchdog: NodeJS.Timeout | undefined;

  constructor(
    readonly id: string,
    private readonly parts: OutletParts,
  ) {}

  get consumer(): Consumer | undefined {
    return this.parts.consumer;
  }

  /** The most records that its next batch may hold. */
  get maxRecords(): number {
    return Math.min(this.limits.records, this.parts.room?.() ?? Infinity);
  }

  get paused(): boolean {
    return this.parts.isPaused(this.id);
  }

  /** A checkpoint says how far the sink has come, which holds only if records reach it in order, and once. */
  get needsOrder(): boolean {
    const { exclusive, stored } = this.parts;
    return exclusive && this.limits.concurrency === 1 && (this.#hasCheckpoint || stored() !== undefined);
  }

  get isOpen(): boolean {
    return this.#sink !== undefined;
  }

  /** How it takes its records, if not in batches. */
  get bulk(): BulkDelivery | undefined {
    return this.parts.exclusive ? this.#sink?.bulk : undefined;
  }

  /** Whether it needs its batches as large as its limits allow. */
  get wantsFullBatches(): boolean {
    return !this.#sink?.softLimits && Math.min(this.limits.records, this.limits.bytes) < Infinity;
  }

  get inService(): boolean {
    return !this.paused && !this.ended && !this.detached;
  }

  get healthy(): boolean {
    return this.inService && this.failures === 0;
  }

  /** A failing sink gets one batch at a time until it recovers. */
  hasRoom(now: number): boolean {
    const concurrency = this.failures > 0 || !this.isOpen ? 1 : this.limits.concurrency;
    return this.inService && now >= this.retryAt && this.busy < concurrency && this.maxRecords > 0;
  }

  /** For how long it has had work and given no answer. */
  silentFor(now: number): number {
    return this.busy > 0 ? now - this.#lastHeardAt : 0;
  }

  /** Counts it as busy until `work` is done. `timedOut` is called if that takes so long that it counts as failing. */
  async whileBusy(work: Promise<void>, timedOut: () => void): Promise<void> {
    if (this.busy++ === 0) this.#lastHeardAt = performance.now();
    const watchdog = setTimeout(() => {
      if (this.consumer) return; // Its heartbeats and its own timeout watch over it.
      this.failed(`it has given no answer for ${formatDuration(SILENCE_MS)}`);
      timedOut();
    }, SILENCE_MS).unref();
    this.#watchdog = watchdog;
    await work;
    clearTimeout(watchdog);
    this.#lastHeardAt = performance.now();
    this.busy--;
  }

  /** The call that is under way has shown that it does not hang. */
  progressed(): void {
    this.#lastHeardAt = performance.now();
    if (this.busy > 0) this.#watchdog?.refresh();
  }

  /** The records as the sink is to see them. They may lie in `output`. */
  present(records: RecordBatch, output: ByteWriter, withhold: Withhold): RecordBatch {
    return this.parts.present(records, output, withhold).addressedTo(this.id);
  }

  async open(): Promise<void> {
    try {
      this.#sink = await this.parts.open();
      this.limits = checkLimits(this.#sink.limits);
    } catch (error) {
      await this.#closeSink();
      this.#sink = undefined;
      return this.failed(describeError(error));
    }
    this.clearFailure();
    if (this.#closed) await this.close(); // The factory took so long that the stop did not wait for it.
  }

  /** Never rejects: whatever goes wrong in the sink is a reason to retry. If some records are withheld, none is sent. */
  async deliver(records: RecordBatch, signal: AbortSignal): Promise<Outcome | Withheld> {
    const output = this.#spareOutputs.pop() ?? new ByteWriter(0);
    try {
      const withheld: Withheld[] = [];
      const batch = this.present(records, output, (some) => withheld.push(some));
      if (withheld.length > 0) return withheld[0];
      const outcome = (await this.#sink?.deliver(batch, signal)) ?? { kind: 'delivered' };
      const understood =
        outcome.kind === 'each'
          ? outcome.outcomes.length === batch.count &&
            outcome.outcomes.every(({ kind }) => RECORD_KINDS.includes(kind))
          : KINDS.includes(outcome.kind);
      if (!understood) throw new Error('the sink answered with something that is not an outcome');
      return outcome.kind === 'delivered' ? this.#delivered(outcome.checkpoint) : outcome;
    } catch (error) {
      const reason = describeError(error);
      const cause = describeError((error as Error | undefined)?.cause);
      return { kind: 'retry', reason, shrink: SLOW_LINK.test(reason) || SLOW_LINK.test(cause) };
    } finally {
      this.#spareOutputs.push(output);
    }
  }

  /** Throws for one that is not JSON: all cursors share one snapshot, and it would keep them all from being stored. */
  acceptCheckpoint(checkpoint: unknown): unknown {
    try {
      JSON.stringify(checkpoint);
    } catch (error) {
      throw new Error(`its checkpoint is not JSON, and was not stored: ${describeError(error)}`);
    }
    this.#hasCheckpoint ||= checkpoint !== undefined;
    return checkpoint;
  }

  /** It gave records a verdict, so it is up. That does not end a backoff which another batch has just begun. */
  succeeded(): void {
    if (performance.now() < this.retryAt) return;
    if (this.#failureWasReported) this.parts.report.say(`${this.id} is delivering again`);
    this.#failureWasReported = false;
    this.#backoffs = 0;
    this.clearFailure();
  }

  clearFailure(): void {
    this.failures = 0;
    this.lastError = undefined;
  }

  endBackoff(): void {
    this.retryAt = 0;
  }

  retrying({ count, bytes }: RecordBatch, shrink = false): void {
    this.retried += count;
    if (shrink && count > 1) this.batchSize.timedOut(bytes.length);
  }

  postponed(reason: string): void {
    this.lastPostponed = tidyReason(reason);
    const message = `${this.id} cannot take some records yet: ${this.lastPostponed}; they wait, and others pass them`;
    this.parts.report.sparingly(`postponed ${this.id}`, message);
  }

  clearPostponed(): void {
    this.lastPostponed = undefined;
  }

  end(reason: string): void {
    this.ended = true;
    this.lastError = tidyReason(reason);
  }

  failed(reason: string, askedPauseMs = 0): void {
    if (this.detached) return;
    const now = performance.now();
    // Batches that were in flight together count as one failure.
    const pause = now < this.retryAt ? 0 : backoffMs(this.#backoffs++, this.parts.retry);
    this.failures++;
    const askedPause = Math.min(askedPauseMs || 0, MAX_ASKED_PAUSE_MS);
    this.retryAt = Math.max(this.retryAt, now + pause, now + askedPause);
    this.lastError = tidyReason(reason);
    const message = `${this.id} is failing: ${this.lastError}; its records are kept, and it will be tried again`;
    if (this.parts.report.sparingly(`failing ${this.id}`, message)) this.#failureWasReported = true;
  }

  async close(): Promise<void> {
    this.#closed = true;
    await this.#closeSink();
  }

  async #closeSink(): Promise<void> {
    try {
      await this.#sink?.close?.();
    } catch (error) {
      this.parts.report.say(`${this.id} did not close cleanly: ${describeError(error)}`);
    }
  }

  #delivered(checkpoint: unknown): Outcome {
    try {
      return { kind: 'delivered', checkpoint: this.acceptCheckpoint(checkpoint) };
    } catch (error) {
      this.parts.report.sparingly(`checkpoint ${this.id}`, `${this.id}: ${describeError(error)}`);
      return { kind: 'delivered' };
    }
  }
}
