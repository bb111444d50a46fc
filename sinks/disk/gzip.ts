// Compressed copies of rotated files. Each names its original in the gzip header's comment (RFC 1952), so
// that a writer that crashed can still find its last records after another writer has compressed them.
import { dirname } from 'node:path';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { type Disk, type DiskFile, readAll, withFile, writeAll } from '../../src/support/disk.js';
import { ignoring } from '../../src/support/text.js';
import { KiB } from '../../src/support/units.js';

const CHUNK_BYTES = 256 * KiB;
/** zlib writes only the fixed part of a header. */
const FIXED_HEADER_BYTES = 10;

/** Deflate, with a comment, no time, and an unknown system. */
const headerFor = (inode: string, bornMs: number): Buffer =>
  Buffer.concat([
    Buffer.of(0x1f, 0x8b, 8, 0x10, 0, 0, 0, 0, 0, 255),
    Buffer.from(`inode ${inode} born ${bornMs}\0`),
  ]);

async function* chunksOf(file: DiskFile): AsyncGenerator<Buffer> {
  const { size } = await file.stat();
  for (let at = 0; at < size; at += CHUNK_BYTES) {
    yield await readAll(file, Buffer.allocUnsafe(Math.min(CHUNK_BYTES, size - at)), at);
  }
}

async function writeCopy(
  original: DiskFile,
  copy: DiskFile,
  header: Buffer,
  signal: AbortSignal,
): Promise<void> {
  await writeAll(copy, header, null);
  const store = async (chunks: AsyncIterable<Buffer>): Promise<void> => {
    let skip = FIXED_HEADER_BYTES;
    for await (const chunk of chunks) {
      await writeAll(copy, chunk.subarray(skip), null);
      skip = Math.max(0, skip - chunk.length);
    }
  };
  await pipeline(chunksOf(original), createGzip({ chunkSize: CHUNK_BYTES }), store, { signal });
  await copy.sync();
}

/**
 * Replaces a file by its `.gz`, unless another process has it locked. The original goes only once the whole
 * copy is durable under its final name.
 */
export async function compress(disk: Disk, path: string, signal: AbortSignal): Promise<void> {
  const temporary = `${path}.gz.tmp`;
  // Only a writable descriptor can be locked, but a file that was made read-only is compressed too.
  const writable = await disk.open(path, 'r+').catch(ignoring('EACCES'));
  await withFile(writable ? Promise.resolve(writable) : disk.open(path, 'r'), async (original) => {
    const info = original.tryLock() && (await disk.stat(path));
    if (!info) return;
    try {
      await withFile(disk.open(temporary, 'w', info.mode), (copy) =>
        writeCopy(original, copy, headerFor(info.inode, info.bornMs), signal),
      );
    } catch (error) {
      await disk.remove(temporary);
      throw error;
    }
    // If power loss undid the rotation but kept the copy, its records would be there twice.
    await disk.syncDirectory(dirname(path));
    await disk.rename(temporary, `${path}.gz`);
    await disk.syncDirectory(dirname(path));
    await disk.remove(path);
  });
}

export async function isCopyOf(copy: DiskFile, inode: string, bornMs: number): Promise<boolean> {
  const header = headerFor(inode, bornMs);
  return header.equals(await readAll(copy, Buffer.alloc(header.length), 0));
}

/** Gives fewer bytes than asked only at the end. */
export type ReadAt = (offset: number, length: number) => Promise<Buffer>;

/** Lets `use` read the original's bytes from a copy, at offsets that never fall. */
export async function withOriginal<T>(copy: DiskFile, use: (read: ReadAt) => Promise<T>): Promise<T> {
  const gunzip = createGunzip({ chunkSize: CHUNK_BYTES });
  const feeding = pipeline(chunksOf(copy), gunzip).catch(() => {}); // A failure reaches the reader below.
  const chunks: AsyncIterator<Buffer> = gunzip[Symbol.asyncIterator]();
  let held = Buffer.alloc(0);
  let end = 0;
  const from = (offset: number): Buffer => held.subarray(Math.max(0, held.length - (end - offset)));
  try {
    return await use(async (offset, length) => {
      while (end < offset + length) {
        const { done, value } = await chunks.next();
        if (done) break;
        held = Buffer.concat([from(offset), value]);
        end += value.length;
      }
      return from(offset).subarray(0, length);
    });
  } finally {
    gunzip.destroy();
    await feeding;
  }
}
