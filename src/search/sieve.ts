// Finds where matches may be in raw bytes, at the speed of memchr. A sample of the input shows which needles
// are the rarest, and whether looking for them saves anything.

import { shortDecimalOf } from '../conditions/field-values.js';
import { COLON } from '../json/ascii.js';
import { ByteWriter } from '../json/byte-writer.js';
import { countNewlines, INVALID, skipBlanks, skipNumber } from '../json/tokens.js';
import { KiB, MiB } from '../support/units.js';
import { literally } from './grep.js';
import type { Needle, Needles } from './needles.js';

const SAMPLE_BYTES = 32 * KiB;
const SAMPLE_EVERY_BYTES = 64 * MiB;
/** Up to this length, Node looks for the first byte with memchr. With more, it goes on to skip ahead by a table. */
const PIECE_BYTES = 6;
const MAX_PIECES = 32;
/** In nanoseconds, roughly: a stop of memchr, a step by the table, a call of `indexOf`, and parsing a record in vain. */
const COSTS = { stop: 8, step: 4, call: 70, record: 350 };

/** Adds the offsets at which something stands. */
type Find = (bytes: Buffer, hits: number[]) => void;

interface Plan {
  finds: Find[];
  /** What it would have cost on the sample. */
  cost: number;
}

/** Whether a hit counts, by what follows the needle from `end` on. */
type Check = (bytes: Buffer, end: number) => boolean;

/** `length` is how far the needle reaches from the start of `piece`. */
const findBytes =
  (piece: Buffer, length = piece.length, check?: Check): Find =>
  (bytes, hits) => {
    const step = check ? 1 : piece.length;
    for (let at = bytes.indexOf(piece); at !== -1; at = bytes.indexOf(piece, at + step))
      if (!check || check(bytes, at + length)) hits.push(at);
  };

/** Any value but a short, plain number is left to the filter. */
function checkNumber(passes: (value: number) => boolean): Check {
  const span = { start: 0, end: 0 };
  return (bytes, end) => {
    const colon = skipBlanks(bytes, end);
    if (bytes[colon] !== COLON) return false;
    span.start = skipBlanks(bytes, colon + 1);
    span.end = skipNumber(bytes, span.start);
    const value = span.end === INVALID ? undefined : shortDecimalOf(bytes, span);
    return value === undefined || passes(value);
  };
}

const findExpression =
  (expression: RegExp): Find =>
  (bytes, hits) => {
    // Longer strings would be made outside the young heap.
    for (let start = 0; start < bytes.length; start += 64 * KiB) {
      const text = bytes.toString('latin1', start, start + 64 * KiB + expression.source.length);
      for (const { index } of text.matchAll(expression)) hits.push(start + index);
    }
  };

function findEscapes(needles: Needles): Find {
  const text = needles.map(({ text }) => text + text.toLowerCase() + text.toUpperCase()).join('');
  const units = new Set(text.split('').map((unit) => unit.charCodeAt(0)));
  const opening = Buffer.from([...units].some((unit) => unit > 0xff) ? '\\u' : '\\u00');
  return (bytes, hits) => {
    for (let at = bytes.indexOf(opening); at !== -1; at = bytes.indexOf(opening, at + 2))
      if (units.has(Number.parseInt(bytes.toString('latin1', at + 2, at + 6), 16))) hits.push(at);
  };
}

const cheapest = (plans: Plan[]): Plan => plans.reduce((best, plan) => (plan.cost < best.cost ? plan : best));

function planFor({ text, ignoreCase, passes }: Needle, sample: Buffer, counts: Uint32Array): Plan {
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
      findBytes(piece, whole.length - start, check),
      looking + hitsOf(findBytes(piece)) * COSTS.call,
    );
  }
  let best = planOfPiece(0, whole.length);
  for (let start = 0; start < Math.min(whole.length - 2, MAX_PIECES); start++)
    if (stopsAt(start) < best.cost) best = cheapest([best, planOfPiece(start, PIECE_BYTES)]);
  return best;
}

export class Sieve {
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
    return hits.sort((a, b) => a - b);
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
