// Recognises a file's content under any name or inode. Only hashes are kept, since logs may hold secrets.
import { createHash } from 'node:crypto';
import { crc32 } from 'node:zlib';
import { KiB } from '../../support/units.js';
import { nulRuns, type Range } from './holes.js';

export const HEAD_BYTES = 4 * KiB;
export const TAIL_BYTES = 1 * KiB;
const SHORTEST_HEAD_BYTES = 16;
const MAX_NUL_RUNS = 4;

/** Stands for the first `length` bytes of a file. */
export interface Fingerprint {
  length: number;
  /** The checksums of the first 16, 32, 64… bytes in a row, so that heads of unlike length can be compared. */
  head: string;
  /** A hash of the bytes just before `length`. */
  tail: string;
  /** Where the hashed bytes were NULs. Any bytes may stand there later, and the file is still the same. */
  nuls?: Range[];
}

export interface Sampled {
  /** Up to HEAD_BYTES from the start. */
  head(): Promise<Buffer>;
  /** Fills `into`, or reads to the end. Returns the part that was filled. */
  read(into: Buffer, position: number): Promise<Buffer>;
}

export function hashHead(bytes: Buffer): string {
  let hashes = '';
  for (let length = SHORTEST_HEAD_BYTES; length <= bytes.length; length *= 2) {
    hashes += crc32(bytes.subarray(0, length)).toString(36).padStart(7, '0');
  }
  return hashes;
}

/** Whether two files start alike, as far as the shorter one goes. */
export const headsAgree = (a: string, b: string): boolean => a.startsWith(b) || b.startsWith(a);

const tailStart = (length: number): number => Math.max(0, length - TAIL_BYTES);

const readTail = (content: Sampled, length: number): Promise<Buffer> =>
  content.read(Buffer.allocUnsafe(length - tailStart(length)), tailStart(length));

const hashTail = (bytes: Buffer): string =>
  createHash('sha256').update(bytes).digest('base64url').slice(0, 16);

/** `bytes`, which stand at `position`, with NULs put back in the ranges. */
function blanked(bytes: Buffer, position: number, nuls: Range[] | undefined): Buffer {
  if (!nuls) return bytes;
  const copy = Buffer.from(bytes);
  for (const [start, end] of nuls)
    copy.subarray(Math.max(0, start - position), Math.max(0, end - position)).fill(0);
  return copy;
}

export async function takeFingerprint(content: Sampled, length: number): Promise<Fingerprint> {
  const head = (await content.head()).subarray(0, length);
  const tail = await readTail(content, length);
  const nuls = [...nulRuns(head, 0, MAX_NUL_RUNS), ...nulRuns(tail, tailStart(length), MAX_NUL_RUNS)];
  return { length, head: hashHead(head), tail: hashTail(tail), ...(nuls.length > 0 && { nuls }) };
}

/** Whether `content` starts with the bytes that the fingerprint stands for. */
export async function holds(content: Sampled, { length, head, tail, nuls }: Fingerprint): Promise<boolean> {
  if (!hashHead(blanked(await content.head(), 0, nuls)).startsWith(head)) return false;
  return hashTail(blanked(await readTail(content, length), tailStart(length), nuls)) === tail;
}
