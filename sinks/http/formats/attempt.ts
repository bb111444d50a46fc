// One attempt to deliver a batch, over one or more requests. It keeps each record's outcome, so that
// what the collector has taken is not sent again when a later request fails.
import type { Batch, Outcome, RecordOutcome } from '../../../src/sink.js';
import { formatCount } from '../../../src/support/units.js';
import { isTooWide, MAX_FIELDS } from '../../common/fields.js';
import { subsetOf } from '../../common/subset.js';
import type { Codec, Post } from './format.js';

const MIN_FIELD_BYTES = '"":0,'.length;

export const DELIVERED: RecordOutcome = { kind: 'delivered' };
/** A codec gives this for a record that needs another request in the same attempt, with no pause. */
export const UNDECIDED: RecordOutcome = { kind: 'retry', reason: 'the collector has not judged it yet' };

export const rejected = (reason: string): RecordOutcome => ({ kind: 'rejected', reason });

export class Attempt {
  readonly #outcomes: RecordOutcome[];
  /** The answer that ended the attempt early. */
  #failure: Exclude<Outcome, { kind: 'delivered' | 'each' }> | undefined;

  constructor(
    readonly batch: Batch,
    private readonly post: Post,
  ) {
    this.#outcomes = new Array<RecordOutcome>(batch.count).fill(UNDECIDED);
  }

  get failed(): boolean {
    return this.#failure !== undefined;
  }

  get outcome(): Outcome {
    const failure = this.#failure;
    if (this.#outcomes.every(({ kind }) => kind === 'delivered')) return DELIVERED;
    if (!failure) return { kind: 'each', outcomes: this.#outcomes };
    if (this.#noneDecided) return failure;
    const retry: RecordOutcome = { ...failure, kind: 'retry' };
    return { kind: 'each', outcomes: this.#outcomes.map((each) => (each === UNDECIDED ? retry : each)) };
  }

  get #noneDecided(): boolean {
    return this.#outcomes.every((outcome) => outcome === UNDECIDED);
  }

  /** The indexes of the records that have no outcome yet. */
  undecided(): number[] {
    const indexes: number[] = [];
    for (let index = 0; index < this.batch.count; index++)
      if (this.#outcomes[index] === UNDECIDED) indexes.push(index);
    return indexes;
  }

  isDelivered(index: number): boolean {
    return this.#outcomes[index].kind === 'delivered';
  }

  decide(index: number, outcome: RecordOutcome): void {
    if (outcome !== UNDECIDED) this.#outcomes[index] = outcome;
  }

  /** For formats that take records apart. */
  rejectTooWide(): this {
    const { batch } = this;
    for (let index = 0; index < batch.count; index++) {
      const start = batch.offset(index);
      const isLong = batch.offset(index + 1) - start > MAX_FIELDS * MIN_FIELD_BYTES;
      if (isLong && isTooWide(batch.bytes, start))
        this.decide(index, rejected(`it has more than ${formatCount(MAX_FIELDS, 'top-level field')}`));
    }
    return this;
  }

  /** Sends these records, and gives those that the answer leaves undecided. After a failure it sends nothing. */
  async send(indexes: number[], codecFor: (indexes: number[]) => Codec): Promise<number[]> {
    if (indexes.length === 0 || this.#failure) return [];
    const outcome = await this.post(subsetOf(this.batch, indexes), codecFor(indexes));
    if (outcome.kind === 'each') {
      for (let at = 0; at < indexes.length; at++) this.decide(indexes[at], outcome.outcomes[at]);
      return indexes.filter((_, at) => outcome.outcomes[at] === UNDECIDED);
    }
    if (outcome.kind === 'delivered' || outcome.kind === 'rejected') {
      for (const index of indexes) this.decide(index, outcome);
    } else if (outcome.kind !== 'too-large' || this.#noneDecided) this.#failure = outcome;
    // Delivery halves only a batch of which nothing is decided.
    else if (indexes.length === 1) this.decide(indexes[0], rejected(outcome.reason));
    else {
      const half = indexes.length >> 1;
      const first = await this.send(indexes.slice(0, half), codecFor);
      return first.concat(await this.send(indexes.slice(half), codecFor));
    }
    return [];
  }

  /** Sends the undecided records until none is left. */
  async finish(codec: Codec): Promise<Outcome> {
    for (let rest = this.undecided(); rest.length > 0; ) rest = await this.send(rest, () => codec);
    return this.outcome;
  }
}
