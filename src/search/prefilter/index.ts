// A prefilter finds where matches may be in raw bytes, so that only those records are parsed. A sample of the input
// shows which needles are the rarest, and whether looking for them saves anything.
import { ByteWriter } from '../../json/byte-writer.js';
import { countNewlines } from '../../json/tokens.js';
import { KiB, MiB } from '../../support/units.js';
import { literally } from '../grep.js';
import {
  checkNumber,
  type Find,
  findByPiece,
  findByStrides,
  findEscapes,
  findExpression,
  strideOf,
} from './find.js';
import type { Needle, Needles } from './needles.js';

const SAMPLE_BYTES = 32 * KiB;
const SAMPLE_EVERY_BYTES = 64 * MiB;
/** Up to this length, Node looks for the first byte with memchr. With more, it goes on to skip ahead by a table. */
const PIECE_BYTES = 6;
const MAX_PIECES = 32;
/**
 * In nanoseconds, roughly: a stop of memchr, a step by the table, a word in a stride, a call of `indexOf`,
 * and parsing a record in vain.
 */
const COSTS = { stop: 10, step: 4, word: 0.7, call: 80, record: 350 };

interface Plan {
  finds: Find[];
  /** What it would have cost on the sample. */
  cost: number;
}

const cheapest = (plans: Plan[]): Plan => plans.reduce((best, plan) => (plan.cost < best.cost ? plan : best));

function planFor(needle: Needle, sample: Buffer, counts: Uint32Array): Plan {
  const { text, ignoreCase, passes } = needle;
  function hitsOf(find: Find): number {
    const hits: number[] = [];
    find(sample, hits);
    return hits.length;
  }
  const planOf = (find: Find, cost: number): Plan => ({
    finds: [find],
    cost: cost + hitsOf(find) * COSTS.record,
  });
  const whole = Buffer.from(text);
  const skipping = (sample.length / Math.min(whole.length, 12)) * COSTS.step;
  if (ignoreCase) return planOf(findExpression(literally(text, 'gi')), skipping);

  const check = passes && checkNumber(passes);
  const stopsAt = (start: number): number => counts[whole[start]] * COSTS.stop;
  function planOfPiece(start: number, length: number): Plan {
    const piece = whole.subarray(start, start + length);
    const looking = piece.length > PIECE_BYTES + 1 ? skipping : stopsAt(start);
    return planOf(
      findByPiece(whole, start, start + length, check),
      looking + hitsOf(findByPiece(piece, 0, piece.length)) * COSTS.call,
    );
  }
  let best = planOfPiece(0, whole.length);
  const stride = strideOf(needle);
  if (stride > 1)
    best = cheapest([best, planOf(findByStrides(needle, check), (sample.length / stride) * COSTS.word)]);
  for (let start = 0; start < Math.min(whole.length - 2, MAX_PIECES); start++)
    if (stopsAt(start) < best.cost) best = cheapest([best, planOfPiece(start, PIECE_BYTES)]);
  return best;
}

export class Prefilter {
  readonly #sample = new ByteWriter(0);
  #finds: Find[] | undefined;
  #untilSample = 0;

  constructor(private readonly choices: readonly Needles[]) {}

  /** Rising offsets, one or more in each record that may match. Undefined if all are to be looked at. */
  hitsIn(bytes: Buffer): number[] | undefined {
    if (this.choices.length === 0) return undefined;
    this.#untilSample -= bytes.length;
    if (this.#untilSample < 0) this.#learnFrom(bytes);
    if (!this.#finds) return undefined;
    const hits: number[] = [];
    for (const find of this.#finds) find(bytes, hits);
    return hits.length > 1 ? hits.sort((a, b) => a - b) : hits;
  }

  #learnFrom(bytes: Buffer): void {
    this.#sample.copy(bytes, 0, Math.min(bytes.length, SAMPLE_BYTES));
    if (this.#sample.length < SAMPLE_BYTES) return;
    const sample = this.#sample.written();
    const counts = new Uint32Array(256);
    for (let at = 0; at < sample.length; at++) counts[sample[at]]++;
    const { finds, cost } = cheapest(
      this.choices.map((needles) => {
        const plans = needles.map((needle) => planFor(needle, sample, counts));
        return {
          finds: [...plans.flatMap((plan) => plan.finds), findEscapes(needles)],
          cost: plans.reduce((sum, plan) => sum + plan.cost, 0),
        };
      }),
    );
    this.#finds = cost < (countNewlines(sample) + 1) * COSTS.record ? finds : undefined;
    this.#sample.clear();
    this.#untilSample = SAMPLE_EVERY_BYTES;
  }
}
