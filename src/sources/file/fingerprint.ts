// Recognises a file's content under any name or inode. Only hashes are kept, since logs may hold secrets.
import { hash } from 'node:crypto';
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
  /** Up to HEAD_BYTES from the start. They may be put in `into`. */
  head(into?: Buffer): Promise<Buffer>;
  /** Fills `into`, or reads to the end. Returns the part that was filled. */
  read(into: Buffer, position: number): Promise<Buffer>;
}

const CHECKSUM_LENGTH = 7;
const checksum = (bytes: Buffer): string => crc32(bytes).toString(36).padStart(CHECKSUM_LENGTH, '0');

export function hashHead(bytes: Buffer): string {
  let hashes = '';
  for (let length = SHORTEST_HEAD_BYTES; length <= bytes.length; length *= 2) {
    hashes += checksum(bytes.subarray(0, length));
  }
  return hashes;
}

/** Whether two files start alike, as far as the shorter one goes. */
export const headsAgree = (a: string, b: string): boolean => a.startsWith(b) || b.startsWith(a);

const tailStart = (length: number): number => Math.max(0, length - TAIL_BYTES);

/** Every read of every file is checked, so the memory for that is used again. Callers at the same time get their own. */
let spare: Buffer | undefined;

async function withMemory<T>(use: (head: Buffer, tail: Buffer) => Promise<T>): Promise<T> {
  const memory = spare ?? Buffer.allocUnsafeSlow(HEAD_BYTES + TAIL_BYTES);
  spare = undefined;
  const result = await use(memory.subarray(0, HEAD_BYTES), memory.subarray(HEAD_BYTES));
  spare = memory;
  return result;
}

const readTail = (content: Sampled, length: number, into: Buffer): Promise<Buffer> =>
  content.read(into.subarray(0, length), tailStart(length));

const hashTail = (bytes: Buffer): string => hash('sha256', bytes, 'base64url').slice(0, 16);

/** `bytes`, which stand at `position`, with NULs put back in the ranges. */
function blanked(bytes: Buffer, position: number, nuls: Range[] | undefined): Buffer {
  if (!nuls) return bytes;
  const copy = Buffer.from(bytes);
  for (const [start, end] of nuls)
    copy.subarray(Math.max(0, start - position), Math.max(0, end - position)).fill(0);
  return copy;
}

/** `before` is one that the caller checks with `holds` afterwards. If it has the whole head, that is not read again. */
export const takeFingerprint = (
  content: Sampled,
  length: number,
  before?: Fingerprint,
): Promise<Fingerprint> =>
  withMemory(async (forHead, forTail) => {
    const known = before && before.length >= HEAD_BYTES && !before.nuls ? before.head : undefined;
    const head = known ? forHead.subarray(0, 0) : (await content.head(forHead)).subarray(0, length);
    const tail = await readTail(content, length, forTail);
    const nuls = [...nulRuns(head, 0, MAX_NUL_RUNS), ...nulRuns(tail, tailStart(length), MAX_NUL_RUNS)];
    return { length, head: known ?? hashHead(head), tail: hashTail(tail), ...(nuls.length > 0 && { nuls }) };
  });

/** Whether `content` starts with the bytes that the fingerprint stands for. */
export const holds = (content: Sampled, { length, head, tail, nuls }: Fingerprint): Promise<boolean> =>
  withMemory(async (forHead, forTail) => {
    // The last checksum covers the bytes of all the others.
    const covered = SHORTEST_HEAD_BYTES * 2 ** (head.length / CHECKSUM_LENGTH - 1);
    const bytes = blanked(await content.head(forHead), 0, nuls).subarray(0, covered);
    if (head !== '' && (bytes.length < covered || !head.endsWith(checksum(bytes)))) return false;
    return hashTail(blanked(await readTail(content, length, forTail), tailStart(length), nuls)) === tail;
  });
