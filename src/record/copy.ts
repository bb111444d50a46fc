// Copies chosen records out of a buffer in which records lie end to end.

export interface Offsets {
  /** Where a record starts, which is also where the one before it ends. */
  offset(index: number): number;
}

/** Copies the records at `indexes` to `target`, in that order. Neighbours are copied together. */
export function copyRecords(
  { buffer, byteOffset }: Buffer,
  source: Offsets,
  indexes: ArrayLike<number>,
  target: Buffer,
  position = 0,
): Buffer {
  for (let at = 0, written = position; at < indexes.length; at++) {
    const start = source.offset(indexes[at]);
    while (at + 1 < indexes.length && indexes[at + 1] === indexes[at] + 1) at++;
    const length = source.offset(indexes[at] + 1) - start;
    // A third quicker than Buffer's copy, which checks and converts its arguments first.
    target.set(new Uint8Array(buffer, byteOffset + start, length), written);
    written += length;
  }
  return target;
}

/** Where each of the records at `indexes` starts in a copy of them. The last entry is the copy's size. */
export function offsetsInCopy(source: Offsets, indexes: readonly number[]): number[] {
  const offsets = [0];
  for (let at = 0; at < indexes.length; at++)
    offsets.push(offsets[at] + source.offset(indexes[at] + 1) - source.offset(indexes[at]));
  return offsets;
}
