// Runs of NUL bytes. One is a hole for good after a crash or a `copytruncate`. But over NFS, and in a file that is
// mapped into memory, it stands for lines that have yet to arrive.
import { KiB } from '../../support/units.js';

/** From the first byte up to, but not including, the second. */
export type Range = [start: number, end: number];

/** Text in UTF-16 has NULs too, but never so many in a row. */
export const NUL_RUN = Buffer.alloc(8);
const BLOCK = Buffer.alloc(4 * KiB);

/** Where the run of NULs ends that covers `start`. */
export function endOfNuls(bytes: Buffer, start: number): number {
  let at = start;
  while (BLOCK.equals(bytes.subarray(at, at + BLOCK.length))) at += BLOCK.length;
  while (bytes[at] === 0) at++;
  return at;
}

/** The first `limit` runs in `bytes`, which stand at `position` in their file. */
export function nulRuns(bytes: Buffer, position: number, limit: number): Range[] {
  const runs: Range[] = [];
  for (let at = bytes.indexOf(NUL_RUN); at !== -1 && runs.length < limit; ) {
    const end = endOfNuls(bytes, at);
    runs.push([position + at, position + end]);
    at = bytes.indexOf(NUL_RUN, end);
  }
  return runs;
}
