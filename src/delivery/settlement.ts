// What each answer of a sink means for the records: delivered, tried again, halved, postponed or dead.
import type { Outcome, RecordOutcome } from '../sink.js';
import type { Spool } from '../spool/spool.js';
import type { Reporter } from '../support/reporter.js';
import { formatCount } from '../support/units.js';
import type { RecordBatch } from './batch.js';
import { COUNTED, deadLettersOf, waitingRoomOf } from './destinations.js';
import type { JobQueue } from './job-queue.js';
import { type Outlet, tidyReason } from './outlet.js';
import { type Attempt, PoisonDetector, type Probe } from './poison.js';
import type { Job, Progress } from './progress.js';
import { keepingTime } from './transfer.js';

export interface SettlementParts {
  spool: Spool;
  report: Reporter;
  destination: string;
  queue: JobQueue;
  progress: Progress;
  redact(batch: RecordBatch): RecordBatch;
}

export interface Request {
  outlet: Outlet;
  attempt: Attempt;
}

const everyIndex = (batch: RecordBatch): number[] => Array.from({ length: batch.count }, (_, index) => index);

export class Settlement {
  /** Records sent again after a failure, by sink id. */
  readonly retried = new Map<string, number>();
  readonly #detectors = new Map<Outlet, PoisonDetector>();

  constructor(private readonly parts: SettlementParts) {}

  detectorOf(outlet: Outlet): PoisonDetector {
    let detector = this.#detectors.get(outlet);
    if (!detector) {
      const deadLetter = (job: Job, reason: string): void => this.#deadLetter(job, outlet, () => reason);
      detector = new PoisonDetector(outlet, this.parts.queue, deadLetter);
      this.#detectors.set(outlet, detector);
    }
    return detector;
  }

  settle(job: Job, request: Request, outcome: Outcome): void {
    const { queue } = this.parts;
    const { outlet, attempt } = request;
    switch (outcome.kind) {
      case 'each':
        this.#settleEach(job, request, outcome.outcomes);
        break;
      case 'refused':
        this.detectorOf(outlet).refused(attempt, job, outcome.reason);
        break;
      case 'too-large':
        if (job.batch.count > 1) queue.putBackHalves(job);
        else this.#deadLetter(job, outlet, () => outcome.reason);
        break;
      case 'ended':
        this.#interrupt(outlet, outcome);
        queue.putBack(job);
        break;
      default:
        if (outcome.kind === 'delivered' && outcome.checkpoint !== undefined)
          job.parcel.checkpoints[outlet.id] = outcome.checkpoint;
        this.#settleAlike(job, request, outcome);
    }
  }

  /** A probe is a copy: unless it is delivered, its record is sent at its turn like any other. */
  settleProbe(probe: Probe, batch: RecordBatch, request: Request, answer: Outcome): void {
    const { outlet } = request;
    const outcome = answer.kind === 'each' ? answer.outcomes[0] : answer;
    if (outcome.kind === 'retry' || outcome.kind === 'ended') this.#interrupt(outlet, outcome);
    else if (outcome.kind !== 'delivered') this.detectorOf(outlet).probeRefused(probe, outcome.reason);
    else {
      if (probe.kind !== 'duplicate') this.parts.queue.markDelivered(batch, COUNTED.delivered(outlet.id));
      outlet.responded();
      this.#accept(request, batch);
    }
  }

  #settleEach(job: Job, request: Request, outcomes: readonly RecordOutcome[]): void {
    const all = everyIndex(job.batch);
    // Retries come last: a success beside them must not cancel their pause.
    for (const kind of ['delivered', 'rejected', 'postponed', 'retry'] as const) {
      const indexes = all.filter((index) => outcomes[index].kind === kind);
      if (indexes.length === 0) continue;
      const part =
        indexes.length === all.length ? job : { batch: job.batch.pick(indexes), parcel: job.parcel };
      this.#settleAlike(
        part,
        request,
        outcomes[indexes[0]],
        (index) => (outcomes[indexes[index]] as { reason: string }).reason,
      );
    }
  }

  #settleAlike(
    job: Job,
    request: Request,
    outcome: RecordOutcome,
    reasonOf?: (index: number) => string,
  ): void {
    const { outlet } = request;
    const { count, bytes } = job.batch;
    if (outcome.kind === 'retry') {
      this.retried.set(outlet.id, (this.retried.get(outlet.id) ?? 0) + count);
      if (outcome.shrink && count > 1) outlet.batchSize.timedOut(bytes.length);
      this.#interrupt(outlet, outcome);
      this.parts.queue.putBack(job);
      return;
    }
    outlet.responded();
    if (outcome.kind === 'rejected') this.#deadLetter(job, outlet, reasonOf ?? (() => outcome.reason));
    else if (outcome.kind === 'postponed') this.#postpone(job, outlet, tidyReason(outcome.reason));
    else {
      outlet.batchSize.delivered(bytes.length);
      this.#accept(request, job.batch, job);
      this.parts.progress.settle(job, COUNTED.delivered(outlet.id));
    }
  }

  #accept({ outlet, attempt }: Request, batch: RecordBatch, job?: Job): void {
    this.detectorOf(outlet).accepted(attempt, batch, job);
    // This sink may take what another has refused.
    for (const detector of this.#detectors.values()) detector.release();
  }

  #interrupt(outlet: Outlet, outcome: Extract<Outcome, { kind: 'retry' | 'ended' }>): void {
    this.detectorOf(outlet).interrupted();
    if (outcome.kind === 'retry') outlet.failed(outcome.reason, outcome.afterMs);
    else {
      outlet.ended = true;
      outlet.lastError = tidyReason(outcome.reason);
    }
  }

  #deadLetter(job: Job, outlet: Outlet, reasonOf: (index: number) => string): void {
    const { report, progress, redact } = this.parts;
    const batch = redact(job.batch.pick(everyIndex(job.batch)));
    const reasons = everyIndex(batch).map((index) => tidyReason(reasonOf(index)));
    const what = formatCount(batch.count, 'record');
    report.sparingly(
      `dead ${outlet.id}`,
      `${outlet.id} rejected ${what}: ${reasons[0]}; see "topiclog dead list"`,
    );
    progress.settle(job, COUNTED.rejected(outlet.id), {
      batch,
      route: [deadLettersOf(outlet.id)],
      note: (index) => ({ ...keepingTime(batch, index), reason: reasons[index] }),
    });
  }

  #postpone(job: Job, outlet: Outlet, reason: string): void {
    const { report, progress, destination } = this.parts;
    const batch = job.batch.pick(everyIndex(job.batch));
    outlet.lastPostponed = reason;
    report.sparingly(
      `postponed ${outlet.id}`,
      `${outlet.id} cannot take some records yet: ${reason}; they wait, and others pass them`,
    );
    progress.settle(job, COUNTED.moved, {
      batch,
      route: [waitingRoomOf(destination)],
      note: (index) => keepingTime(batch, index),
    });
  }
}
