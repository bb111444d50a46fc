// A batch of records on its way through a search.
import type { ByteWriter } from '../json/byte-writer.js';
import type { Records } from '../record/records.js';

export interface Lines extends Omit<Records, 'spans'> {
  /** It stands in for the time of a record that has none. */
  acceptedAt(index: number): number;
}

/** Copies the chosen records to `output`, and gives where each ends. */
export function gather({ bytes, ends }: Lines, chosen: Uint32Array, output: ByteWriter): Uint32Array {
  const gathered = new Uint32Array(chosen.length);
  output.clear();
  for (let at = 0; at < chosen.length; ) {
    // Neighbours are copied together.
    const start = chosen[at] === 0 ? 0 : ends[chosen[at] - 1];
    do gathered[at] = output.length + ends[chosen[at]] - start;
    while (++at < chosen.length && chosen[at] === chosen[at - 1] + 1);
    output.copy(bytes, start, ends[chosen[at - 1]]);
  }
  return gathered;
}

/** The chosen records as a batch that shares no memory with `lines`. Its bytes lie in `output`. */
export function subsetOf(lines: Lines, chosen: Uint32Array, output: ByteWriter): Lines {
  const { keys, keyOf, levels, acceptedAt } = lines;
  const indexes = chosen.slice();
  const ends = gather(lines, indexes, output);
  return {
    bytes: output.written(),
    count: ends.length,
    ends,
    keys: [...keys],
    keyOf: indexes.map((index) => keyOf[index]),
    levels,
    acceptedAt: (index) => acceptedAt(indexes[index]),
  };
}
