// An open file's bytes by position, unpacked if it is a gzip file.
import { closeSync, constants, fstatSync, openSync, read, readSync } from 'node:fs';
import { dirname } from 'node:path';
import { pipeline, Readable } from 'node:stream';
import { promisify } from 'node:util';
import { createGunzip, gunzipSync, constants as zlib } from 'node:zlib';
import { errorCode } from '../../support/text.js';
import { KiB } from '../../support/units.js';
import { type Entry, entryOf, filesIn, realPath, unlessMissing } from './entry.js';
import { HEAD_BYTES, type Sampled, TAIL_BYTES } from './fingerprint.js';
import { isGzip } from './rotation/names.js';

/** A read up to this size takes less time than handing it to another thread. */
const SMALL_READ_BYTES = 64 * KiB;
const readAsync = promisify(read);

/** Whether the error says that a gzip file is damaged or unfinished. */
export const isDamage = (error: unknown): boolean => Boolean(errorCode(error)?.startsWith('Z_'));

export interface Content extends Sampled {
  /** The file's size on disk now. */
  size(): number;
  close(): void;
}

class PlainContent implements Content {
  constructor(private readonly descriptor: number) {}

  size(): number {
    return fstatSync(this.descriptor).size;
  }

  head(into: Buffer = Buffer.allocUnsafe(HEAD_BYTES)): Promise<Buffer> {
    return this.read(into, 0);
  }

  async read(into: Buffer, position: number): Promise<Buffer> {
    const length =
      into.length <= SMALL_READ_BYTES
        ? readSync(this.descriptor, into, 0, into.length, position)
        : (await readAsync(this.descriptor, into, 0, into.length, position)).bytesRead;
    return into.subarray(0, length);
  }

  close(): void {
    closeSync(this.descriptor);
  }
}

/** Reading forwards is cheap, and so is going back by TAIL_BYTES. Going further back unpacks from the start. */
export class GzipContent implements Content {
  /** How much of the file on disk has been unpacked. */
  packedPosition = 0;
  #head: Buffer | undefined;
  #chunks: AsyncIterator<Buffer> | undefined;
  #failure: unknown;
  #window = Buffer.alloc(0);
  #windowStart = 0;

  constructor(private readonly packed: Content) {}

  size(): number {
    return this.packed.size();
  }

  /** Whether the trailer gives this as the unpacked length, which it holds modulo 2^32. */
  async endsAt(length: number): Promise<boolean> {
    const trailer = await this.packed.read(Buffer.alloc(4), Math.max(0, this.size() - 4));
    return trailer.length === 4 && trailer.readUInt32LE() === length % 2 ** 32;
  }

  async head(): Promise<Buffer> {
    if (this.#head?.length !== HEAD_BYTES) {
      const packed = await this.packed.read(Buffer.allocUnsafe(2 * HEAD_BYTES), 0);
      const unpacked = gunzipSync(packed, { finishFlush: zlib.Z_SYNC_FLUSH });
      this.#head = Buffer.from(unpacked.subarray(0, HEAD_BYTES));
    }
    return this.#head;
  }

  /** Where the file is damaged or unfinished, it gives what comes before, and the read after that throws. */
  async read(into: Buffer, position: number): Promise<Buffer> {
    if (position + into.length <= HEAD_BYTES) {
      const head = await this.head();
      return into.subarray(0, head.subarray(position).copy(into));
    }
    if (position < this.#windowStart) this.#rewind();
    let filled = 0;
    for (;;) {
      filled += this.#window.subarray(position + filled - this.#windowStart).copy(into, filled);
      if (filled === into.length || !(await this.#unpackMore(filled === 0))) return into.subarray(0, filled);
    }
  }

  close(): void {
    this.#rewind();
    this.packed.close();
  }

  async #unpackMore(mayThrow: boolean): Promise<boolean> {
    this.#chunks ??= this.#unpack();
    const next = await this.#chunks.next().catch((error): undefined => {
      this.#failure = error;
    });
    if (!next || next.done) {
      if (this.#failure && mayThrow) throw this.#failure;
      return false;
    }
    const kept = this.#window.subarray(-TAIL_BYTES);
    this.#windowStart += this.#window.length - kept.length;
    this.#window = Buffer.concat([kept, next.value]);
    return true;
  }

  #unpack(): AsyncIterator<Buffer> {
    const gunzip = createGunzip({ chunkSize: 256 * KiB });
    // Errors reach the reader through the iterator.
    pipeline(Readable.from(this.#packedChunks(), { objectMode: false }), gunzip, () => {});
    return gunzip[Symbol.asyncIterator]();
  }

  async *#packedChunks(): AsyncGenerator<Buffer> {
    for (let position = 0; ; ) {
      const chunk = await this.packed.read(Buffer.allocUnsafe(SMALL_READ_BYTES), position);
      if (chunk.length === 0) return;
      position += chunk.length;
      this.packedPosition = position;
      yield chunk;
    }
  }

  #rewind(): void {
    void this.#chunks?.return?.();
    this.#chunks = undefined;
    this.#failure = undefined;
    this.#window = Buffer.alloc(0);
    this.#windowStart = 0;
  }
}

type Place = Pick<Entry, 'path' | 'inode'> & Partial<Entry>;

/** The time of birth tells a file from the one that took its inode a moment after it was deleted. */
const isFileOf = (place: Place, entry: Entry): boolean =>
  entry.inode === place.inode && (!place.bornMs || entry.bornMs === place.bornMs);

function openAt(path: string, place: Place): Content | undefined {
  // Without O_NONBLOCK, a pipe that has just taken the name would hang the process.
  const descriptor = unlessMissing(() => openSync(path, constants.O_RDONLY | constants.O_NONBLOCK));
  if (descriptor === undefined) return undefined;
  const content = new PlainContent(descriptor);
  if (isFileOf(place, entryOf(descriptor, path))) return isGzip(path) ? new GzipContent(content) : content;
  content.close();
  return undefined;
}

/** Opens that very inode, also if it was renamed a moment ago. Undefined if it has left its folder. */
export function openContent(place: Place): Content | undefined {
  for (let tries = 0, at: Place | undefined = place; at && tries < 5; tries++) {
    const content = openAt(at.path, place);
    if (content) return content;
    at = filesIn(dirname(realPath(place.path))).find((entry) => isFileOf(place, entry));
  }
  return undefined;
}

/** Undefined if the file is gone. */
export async function withContent<T>(
  place: Place,
  use: (content: Content) => Promise<T>,
): Promise<T | undefined> {
  const content = openContent(place);
  try {
    return content && (await use(content));
  } finally {
    content?.close();
  }
}
