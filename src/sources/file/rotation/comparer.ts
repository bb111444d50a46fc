// Compares files by content. It remembers the head of each, and so serves for one scan only.
import { KiB, MiB } from '../../../support/units.js';
import type { Checkpoint } from '../checkpoints.js';
import { type Content, GzipContent, isDamage, withContent } from '../content.js';
import type { Entry } from '../entry.js';
import { type Fingerprint, hashHead, headsAgree, holds, takeFingerprint } from '../fingerprint.js';
import { isGzip } from './names.js';

/** Of files under unrelated names that start alike, no more than this are compared further. */
export const MAX_ALIKE = 16;
/** As much of a gzip file as takes no time to unpack. */
const QUICK_UNPACK_BYTES = 1 * MiB;

function unlessDamaged(error: unknown): undefined {
  if (!isDamage(error)) throw error;
}

const examine = <T>(entry: Entry, use: (content: Content) => Promise<T>): Promise<T | undefined> =>
  withContent(entry, use).catch(unlessDamaged);

/** The fingerprint of all that the file holds; of a gzip file, of at most about `limit` bytes. */
export function fingerprintOf(entry: Entry, limit: number): Promise<Fingerprint | undefined> {
  return examine(entry, async (content) => {
    if (!(content instanceof GzipContent)) return takeFingerprint(content, content.size());
    const scrap = Buffer.allocUnsafe(256 * KiB);
    let length = 0;
    for (let read = -1; read !== 0 && length < limit; length += read) {
      read = (await content.read(scrap, length).catch(unlessDamaged))?.length ?? 0;
    }
    return takeFingerprint(content, length);
  });
}

export class Comparer {
  readonly #heads = new Map<string, string | undefined>();

  /** Undefined if the file is gone or damaged. */
  async headOf(entry: Entry): Promise<string | undefined> {
    if (!this.#heads.has(entry.inode)) {
      this.#heads.set(entry.inode, await examine(entry, async (content) => hashHead(await content.head())));
    }
    return this.#heads.get(entry.inode);
  }

  /** Some of those that have the fingerprint's head. One that cannot be read has none. */
  async startingLike(entries: Entry[], { head }: Fingerprint, limit = MAX_ALIKE): Promise<Entry[]> {
    for (const entry of entries) {
      if (!this.#heads.has(entry.inode)) await this.headOf(entry).catch(() => {});
    }
    return entries.filter(({ inode }) => this.#heads.get(inode)?.startsWith(head)).slice(0, limit);
  }

  /** Whether `entry` is a gzip file that holds exactly `length` bytes. */
  async unpacksTo(entry: Entry, length: number): Promise<boolean> {
    return Boolean(await examine(entry, async (gzip) => gzip instanceof GzipContent && gzip.endsAt(length)));
  }

  /** Whether `entry` holds what was read of a file, so that reading can go on there. */
  async continues(
    entry: Entry,
    saved: Pick<Checkpoint, 'fingerprint'> & Partial<Checkpoint>,
  ): Promise<boolean> {
    const { fingerprint, inode, bornMs, unpacked } = saved;
    if (isGzip(entry.path)) {
      if (!fingerprint.nuls && !(await this.headOf(entry))?.startsWith(fingerprint.head)) return false;
      // Reaching the tail means unpacking everything, which an equal head and length can spare.
      const isSameFile = entry.inode === inode && (!bornMs || bornMs === entry.bornMs);
      if (isSameFile && entry.size === unpacked) return true;
      if (fingerprint.length > QUICK_UNPACK_BYTES && (await this.unpacksTo(entry, fingerprint.length)))
        return true;
    }
    return Boolean(await examine(entry, (content) => holds(content, fingerprint)));
  }

  /** The fingerprint of `entry` if it starts as the other one does, but ends sooner. */
  async shorterCopy(entry: Entry, { head, length }: Fingerprint): Promise<Fingerprint | undefined> {
    const own = await this.headOf(entry);
    const fingerprint = own && headsAgree(own, head) ? await fingerprintOf(entry, length) : undefined;
    return fingerprint && fingerprint.length < length ? fingerprint : undefined;
  }

  /** Whether all that `copy` holds so far is the start of `original`. */
  async isCopy(copy: Entry, original: Entry): Promise<boolean> {
    if (copy.bornMs > 0 && copy.bornMs < original.bornMs) return false;
    const fingerprint = await fingerprintOf(copy, QUICK_UNPACK_BYTES);
    return Boolean(fingerprint && (await examine(original, (content) => holds(content, fingerprint))));
  }
}
