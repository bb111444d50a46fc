// The owner's end of a consumer's connection. To delivery it is a sink with room for `prefetch` records.
// Invariant: a batch that the consumer will not finish is given back with only its acknowledged records delivered.
import type { Socket } from 'node:net';
import type { RecordBatch } from '../../delivery/batch.js';
import { MAX_CONCURRENCY } from '../../delivery/limits.js';
import type { Consumer } from '../../delivery/outlet.js';
import { SKIPPED } from '../../delivery/settlement.js';
import type { Attachment } from '../../pipeline/deliveries.js';
import type { Pipeline } from '../../pipeline/pipeline.js';
import type { BatchLimits, Outcome, RecordOutcome } from '../../sink.js';
import type { Reporter } from '../../support/reporter.js';
import { formatDuration, MiB } from '../../support/units.js';
import type { Conversation } from '../owner/control.js';
import { SILENCE_MS } from '../owner/unresponsive.js';
import {
  type Answer,
  type BatchHead,
  batchRecords,
  type ConsumeArgs,
  GOODBYE,
  HEARTBEAT_MS,
} from './protocol.js';

/** Whatever its prefetch, a consumer gets no more while it holds this much. */
const MAX_HELD_BYTES = 16 * MiB;
/** A consumer that no other could stand in for may be silent this many times as long. */
const LONE_PATIENCE = 12;
const DELIVERED = { kind: 'delivered' } as const;
const GIVEN_BACK = { kind: 'retry', reason: 'its consumer has left' } as const;

/** A batch with records that the consumer has not answered. They count against its prefetch, even once given back. */
interface HeldBatch {
  readonly outcomes: RecordOutcome[];
  readonly bytes: number;
  unanswered: number;
  /** Only the first call counts. */
  settle(outcome: Outcome): void;
}

export class ConsumerLink implements Consumer, Conversation {
  readonly limits: Partial<BatchLimits>;
  readonly softLimits = true;
  readonly prefetch: number;
  died = false;
  readonly #sink: string;
  readonly #held = new Map<number, HeldBatch>();
  #credit: number;
  #heldBytes = 0;
  #batches = 0;
  /** Undefined while the consumer is silent, and once it has left. */
  #attachment: Attachment | undefined;
  #watch: NodeJS.Timeout | undefined;
  /** Counted in steps, so that it does not grow while the owner is itself stopped. */
  #silentMs = 0;
  #maxSilenceMs = SILENCE_MS;

  constructor(
    private readonly socket: Socket,
    [sink, prefetch]: ConsumeArgs,
    private readonly pipeline: Pipeline,
    private readonly report: Reporter,
  ) {
    this.#sink = sink;
    this.prefetch = prefetch;
    this.#credit = prefetch;
    this.limits = { records: batchRecords(prefetch), concurrency: MAX_CONCURRENCY };
    this.#attachment = pipeline.attachConsumer(sink, this);
  }

  get room(): number {
    return this.#heldBytes < MAX_HELD_BYTES ? this.#credit : 0;
  }

  async deliver(batch: RecordBatch, signal: AbortSignal): Promise<Outcome> {
    if (!this.#attachment) return GIVEN_BACK;
    const { count, bytes, idPrefix } = batch;
    const head: BatchHead = { batch: ++this.#batches, idPrefix, sequences: [], keys: [] };
    for (let index = 0; index < count; index++) {
      head.sequences.push(batch.sequence(index));
      head.keys.push(batch.key(index));
    }
    if (batch.hasOwnIds) head.ids = batch.indexes.map((index) => batch.recordId(index));
    // A copy, as the socket may still hold it after the batch is given back.
    this.socket.write(Buffer.concat([Buffer.from(`${JSON.stringify(head)}\n`), bytes]));
    this.#credit -= count;
    this.#heldBytes += bytes.length;
    this.#watch ??= setInterval(() => this.#checkSilence(), HEARTBEAT_MS).unref();
    const giveBack = (): void => this.#giveBack();
    signal.addEventListener('abort', giveBack);
    const outcome = await new Promise<Outcome>((settle) => {
      const outcomes = new Array<RecordOutcome>(count).fill(GIVEN_BACK);
      this.#held.set(head.batch, { outcomes, bytes: bytes.length, unanswered: count, settle });
    });
    signal.removeEventListener('abort', giveBack);
    return outcome;
  }

  onLine(line: string): void {
    if (line === GOODBYE) {
      this.#detach();
      return;
    }
    this.#silentMs = 0;
    this.#attachment ??= this.pipeline.attachConsumer(this.#sink, this);
    for (const answer of JSON.parse(line)) this.#takeAnswer(answer);
    this.#attachment.madeRoom();
  }

  onClose(): void {
    clearInterval(this.#watch);
    const hasHungUp = this.socket.readableEnded || this.socket.errored !== null;
    this.died = hasHungUp && this.#attachment !== undefined && this.#held.size > 0;
    this.#detach();
  }

  #takeAnswer({ batch, acknowledged, skipped, refused }: Answer): void {
    const held = this.#held.get(batch) as HeldBatch;
    const { outcomes } = held;
    for (const index of acknowledged) outcomes[index] = DELIVERED;
    for (const index of skipped) outcomes[index] = SKIPPED;
    for (const [index, reason] of refused) outcomes[index] = { kind: 'refused', reason };
    const count = acknowledged.length + skipped.length + refused.length;
    held.unanswered -= count;
    this.#credit += count;
    if (held.unanswered === 0) {
      this.#held.delete(batch);
      this.#heldBytes -= held.bytes;
      held.settle(outcomes.every((each) => each === DELIVERED) ? DELIVERED : { kind: 'each', outcomes });
    }
  }

  #checkSilence(): void {
    this.#silentMs += HEARTBEAT_MS;
    if (this.#held.size === 0) {
      clearInterval(this.#watch);
      this.#watch = undefined;
      this.#silentMs = 0;
    } else if (this.#attachment) {
      const limitMs = this.#maxSilenceMs * (this.#attachment.hasAlternative() ? 1 : LONE_PATIENCE);
      if (this.#silentMs <= limitMs) return;
      this.report.say(
        `a consumer of ${this.#sink} has been silent for ${formatDuration(limitMs)}; its records are taken back`,
      );
      // A handler that blocks its event loop for longer must get to finish in the end.
      this.#maxSilenceMs *= 2;
      this.#detach();
    }
  }

  #detach(): void {
    this.#attachment?.detach();
    this.#attachment = undefined;
    this.#giveBack();
  }

  #giveBack(): void {
    for (const { outcomes, settle } of this.#held.values())
      settle({
        kind: 'each',
        outcomes: outcomes.map((each) => (each.kind === 'delivered' ? each : GIVEN_BACK)),
      });
  }
}
