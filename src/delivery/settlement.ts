// Acts on one sink's outcomes: records are acknowledged, retried, halved, postponed or made dead letters.
import type { Outcome, RecordOutcome } from '../sink.js';
import type { Reporter } from '../support/reporter.js';
import { formatCount } from '../support/units.js';
import type { RecordBatch } from './batch.js';
import { COUNTED, deadLettersOf } from './destinations.js';
import type { Edit, Withheld } from './edits.js';
import { type Outlet, tidyReason } from './outlet.js';
import { type Attempt, PoisonDetector, type Probe } from './poison.js';
import type { Forward, Progress } from './progress.js';
import type { BatchQueue } from './queue.js';

/** What all the sinks of a destination share. */
export interface SettlementParts {
  report: Reporter;
  destination: string;
  queue: BatchQueue;
  progress: Progress;
  redact: Edit;
  /** A sink has accepted records. */
  onAccepted(): void;
}

/** Delivered, but by a handler that did nothing with it, so that it does not show the sink to be working. */
export const SKIPPED: RecordOutcome = { kind: 'delivered' };

const reasonsOf = (failures: readonly RecordOutcome[]): string[] =>
  failures.map((each) => (each as { reason: string }).reason);

export class Settlement {
  readonly detector: PoisonDetector;

  constructor(
    readonly outlet: Outlet,
    private readonly parts: SettlementParts,
  ) {
    this.detector = new PoisonDetector(outlet, parts.queue, (batch, reason) =>
      this.#deadLetter(batch, [reason]),
    );
  }

  settle(batch: RecordBatch, attempt: Attempt, outcome: Outcome | Withheld): void {
    const { queue, progress } = this.parts;
    switch (outcome.kind) {
      case 'each':
        this.#settleEach(batch, attempt, outcome.outcomes);
        break;
      case 'refused':
        this.detector.refused(attempt, batch, outcome.reason);
        break;
      case 'too-large':
        if (batch.count > 1) queue.putBackHalves(batch);
        else this.#deadLetter(batch, [outcome.reason]);
        break;
      case 'withheld':
        this.#settleWithheld(batch, outcome);
        break;
      case 'ended':
        this.#interrupt(outcome);
        queue.putBack(batch);
        break;
      default:
        if (outcome.kind === 'delivered' && outcome.checkpoint !== undefined)
          progress.attachCheckpoint(batch, this.outlet.id, outcome.checkpoint);
        this.#settleAlike(batch, attempt, [outcome]);
    }
  }

  /** A probe is a copy: unless it is delivered, its record is sent at its turn like any other. */
  settleProbe(probe: Probe, batch: RecordBatch, attempt: Attempt, answer: Outcome | Withheld): void {
    const outcome = answer.kind === 'each' ? answer.outcomes[0] : answer;
    if (outcome.kind === 'withheld') this.detector.probeRefused(probe, outcome.reasons[0]);
    else if (outcome.kind === 'retry' || outcome.kind === 'ended') this.#interrupt(outcome);
    else if (outcome.kind !== 'delivered') this.detector.probeRefused(probe, outcome.reason);
    else {
      if (probe.kind !== 'duplicate')
        this.parts.queue.markDelivered(batch, COUNTED.delivered(this.outlet.id));
      if (outcome === SKIPPED) this.detector.probeSkipped(probe);
      else {
        this.outlet.succeeded();
        this.#accept(batch, attempt);
      }
    }
  }

  /** Reports them, and gives what is to be stored. `given` has a reason for each record, or one for all. */
  asDeadLetters(original: RecordBatch, given: readonly string[]): Forward {
    const { report, redact } = this.parts;
    const { id } = this.outlet;
    // The queue's steps have not acted on it, since they will at a replay.
    const batch = redact(original.copy());
    const reasons = given.map(tidyReason);
    const what = formatCount(batch.count, 'record');
    report.sparingly(`dead ${id}`, `${id} rejected ${what}: ${reasons[0]}; see "topiclog dead list"`);
    return {
      batch,
      route: [deadLettersOf(id)],
      amend: (origin, index) => ({
        ...origin,
        note: { ...origin.note, reason: reasons[index] ?? reasons[0] },
      }),
    };
  }

  #settleWithheld(batch: RecordBatch, { indexes, reasons }: Withheld): void {
    const dead = new Set(indexes);
    const others = batch.indexes.filter((index) => !dead.has(index));
    if (others.length > 0) this.parts.queue.putBack(batch.copy(others));
    this.#deadLetter(batch.copy(indexes), reasons);
  }

  #settleEach(batch: RecordBatch, attempt: Attempt, outcomes: readonly RecordOutcome[]): void {
    const all = batch.indexes;
    const part = (indexes: number[]): RecordBatch =>
      indexes.length === all.length ? batch : batch.copy(indexes);
    const skipped = all.filter((index) => outcomes[index] === SKIPPED);
    if (skipped.length > 0) this.parts.progress.settle(part(skipped), COUNTED.delivered(this.outlet.id));
    // Refusals and retries come last: a success beside them proves nothing, and must not cancel their backoff.
    for (const kind of ['delivered', 'rejected', 'postponed', 'refused', 'retry'] as const) {
      const indexes = all.filter((index) => outcomes[index].kind === kind && outcomes[index] !== SKIPPED);
      if (indexes.length === 0) continue;
      const alike = indexes.map((index) => outcomes[index]);
      if (kind !== 'refused') this.#settleAlike(part(indexes), attempt, alike);
      else
        for (const [at, reason] of reasonsOf(alike).entries())
          this.detector.refusedByName(attempt, part([indexes[at]]), reason);
    }
  }

  /** `outcomes` are of one kind: one for each record, or one for all. */
  #settleAlike(batch: RecordBatch, attempt: Attempt, outcomes: readonly RecordOutcome[]): void {
    const { outlet } = this;
    const [outcome] = outcomes;
    if (outcome.kind === 'retry') {
      outlet.retrying(batch, outcome.shrink);
      this.#interrupt(outcome);
      this.parts.queue.putBack(batch);
      return;
    }
    outlet.succeeded();
    if (outcome.kind === 'rejected') this.#deadLetter(batch, reasonsOf(outcomes));
    else if (outcome.kind === 'postponed') this.#postpone(batch, outcome.reason);
    else {
      outlet.batchSize.delivered(batch.bytes.length);
      this.#accept(batch, attempt);
      this.parts.progress.settle(batch, COUNTED.delivered(outlet.id));
    }
  }

  #accept(batch: RecordBatch, attempt: Attempt): void {
    this.detector.accepted(attempt, batch);
    this.parts.onAccepted();
  }

  #interrupt(outcome: Extract<Outcome, { kind: 'retry' | 'ended' }>): void {
    this.detector.interrupted();
    if (outcome.kind === 'retry') this.outlet.failed(outcome.reason, outcome.afterMs);
    else this.outlet.end(outcome.reason);
  }

  #deadLetter(batch: RecordBatch, reasons: readonly string[]): void {
    this.parts.progress.settle(batch, COUNTED.rejected(this.outlet.id), this.asDeadLetters(batch, reasons));
  }

  #postpone(batch: RecordBatch, reason: string): void {
    this.outlet.postponed(reason);
    this.parts.progress.postpone(batch);
  }
}
