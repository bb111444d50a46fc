// Gzips the objects of one upload into a temporary file, since a request must state its length and checksum first.
// An object is one gzip member (RFC 1952) made of pieces that are deflated apart, as pigz does. So the pieces can use
// several cores, and an object needs no compressor's memory between them.
import { createHash } from 'node:crypto';
import { constants as files } from 'node:fs';
import { promisify } from 'node:util';
import { constants, crc32, deflateRaw } from 'node:zlib';
import { type Disk, type DiskFile, readAll, writeAll } from '../../src/support/disk.js';
import { KiB } from '../../src/support/units.js';

const PIECE_BYTES = 256 * KiB;
/** How far back deflate can refer. */
const WINDOW_BYTES = 32 * KiB;
/** Deflate, with no name, no time, and an unknown system. */
const HEADER = Buffer.of(0x1f, 0x8b, 8, 0, 0, 0, 0, 0, 0, 255);
const EMPTY_LAST_BLOCK = [3, 0];

/** On logs, level 5 takes about half the time of zlib's default, for a twentieth more bytes. */
const SETTINGS = { level: 5, chunkSize: 64 * KiB, finishFlush: constants.Z_SYNC_FLUSH };

const deflate = promisify(deflateRaw);

/** The bytes between the header and the trailer lie in the file, at `extents`. */
export class StagedObject {
  readonly #extents: [start: number, length: number][] = [];
  readonly #md5 = createHash('md5').update(HEADER);
  #crc = 0;
  #plainBytes = 0;
  /** The end of the latest piece, for the next to refer to. */
  #window: Buffer | undefined;

  constructor(private readonly staging: Staging) {}

  get length(): number {
    return this.#extents.reduce((sum, [, length]) => sum + length, HEADER.length + this.#trailer.length);
  }

  /** In base64. */
  get md5(): string {
    return this.#md5.copy().update(this.#trailer).digest('base64');
  }

  get #trailer(): Buffer {
    const trailer = Buffer.of(...EMPTY_LAST_BLOCK, 0, 0, 0, 0, 0, 0, 0, 0);
    trailer.writeUInt32LE(
      this.#plainBytes % 2 ** 32,
      trailer.writeUInt32LE(this.#crc, EMPTY_LAST_BLOCK.length),
    );
    return trailer;
  }

  /** One call at a time. */
  async add(bytes: Buffer): Promise<void> {
    const pieces: Promise<Buffer>[] = [];
    let dictionary = this.#window;
    for (let at = 0; at < bytes.length; at += PIECE_BYTES) {
      const piece = bytes.subarray(at, at + PIECE_BYTES);
      pieces.push(deflate(piece, { ...SETTINGS, dictionary }));
      dictionary = piece.subarray(-WINDOW_BYTES);
    }
    this.#window = dictionary && Buffer.from(dictionary);
    this.#crc = crc32(bytes, this.#crc);
    this.#plainBytes += bytes.length;
    const deflated = Buffer.concat(await Promise.all(pieces));
    this.#md5.update(deflated);
    this.#extents.push([await this.staging.append(deflated), deflated.length]);
  }

  async *chunks(): AsyncGenerator<Buffer> {
    yield HEADER;
    for (const [start, length] of this.#extents)
      yield await readAll(this.staging.file, Buffer.allocUnsafe(length), start);
    yield this.#trailer;
  }
}

export class Staging {
  /** By prefix. */
  readonly objects = new Map<string, StagedObject>();
  #size = 0;

  /** The file loses its name at once, so that a crash leaves no bytes behind. */
  static async open(disk: Disk, path: string): Promise<Staging> {
    const file = await disk.open(path, files.O_RDWR | files.O_CREAT | files.O_TRUNC, 0o600);
    await disk.remove(path).catch(() => {}); // Then the next upload empties it.
    return new Staging(file);
  }

  private constructor(readonly file: DiskFile) {}

  objectAt(prefix: string): StagedObject {
    const object = this.objects.get(prefix) ?? new StagedObject(this);
    this.objects.set(prefix, object);
    return object;
  }

  /** Returns where the bytes start. */
  async append(bytes: Buffer): Promise<number> {
    const start = this.#size;
    this.#size += bytes.length;
    await writeAll(this.file, bytes, start);
    return start;
  }
}
