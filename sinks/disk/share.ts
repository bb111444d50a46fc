// The part of a batch that goes to one file.
import type { Batch } from '../../src/sink.js';

export type Share = Pick<Batch, 'count' | 'bytes' | 'offset' | 'sequence' | 'acceptedAt'>;

/** The first index from `from` on that passes `test`, or the count. */
export function firstIndex(share: Share, from: number, test: (index: number) => boolean): number {
  let index = from;
  while (index < share.count && !test(index)) index++;
  return index;
}

export const linesOf = (share: Share, from: number, to: number): Buffer =>
  share.bytes.subarray(share.offset(from), share.offset(to));

export function hasEqualLines(share: Share): boolean {
  const lines = Array.from({ length: share.count }, (_, i) => linesOf(share, i, i + 1).toString('latin1'));
  return new Set(lines).size < share.count;
}
