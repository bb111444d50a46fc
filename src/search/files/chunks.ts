// A file's or a pipe's bytes from start to end, unpacked if it is a gzip file.
import { createReadStream } from 'node:fs';
import { addAbortSignal } from 'node:stream';
import { GzipContent, openContent } from '../../sources/file/content.js';
import type { Entry } from '../../sources/file/entry.js';
import { KiB, MiB } from '../../support/units.js';
import { STDIN } from './listing.js';

/** The framer puts the start of an unfinished line here, before a file's next chunk. */
export const ROOM_BYTES = 64 * KiB;
/** So many files at a time are read in large chunks. */
const MAX_LARGE = 4;
const CHUNK_BYTES = { large: MiB, small: 64 * KiB };

/** It lasts until the next is asked for. */
export interface Chunk {
  bytes: Buffer;
  /** How much of the file on disk has been read. */
  done: number;
}

/** Reads into one buffer while the other is used. It stops at the size that was listed: the output may go to the file. */
export async function* chunksOfFile(file: Entry, alreadyOpen: number): AsyncGenerator<Chunk> {
  const isLarge = alreadyOpen < MAX_LARGE && file.size > CHUNK_BYTES.small;
  const length = ROOM_BYTES + (isLarge ? CHUNK_BYTES.large : CHUNK_BYTES.small);
  const buffers = [0, 1].map(() => Buffer.allocUnsafeSlow(length).subarray(ROOM_BYTES));
  const content = openContent(file);
  if (!content) throw new Error('it was deleted or compressed during the search');
  const packed = content instanceof GzipContent ? content : undefined;
  const size = packed && file.size > 0 ? Infinity : file.size;
  const readAt = (position: number, turn: number): Promise<Buffer> =>
    content.read(buffers[turn % 2].subarray(0, Math.min(size - position, buffers[0].length)), position);
  let reading = readAt(0, 0);
  try {
    for (let position = 0, turn = 1; ; turn++) {
      const bytes = await reading;
      if (bytes.length === 0) return;
      position += bytes.length;
      reading = readAt(position, turn);
      reading.catch(() => {}); // It is awaited in its turn.
      yield { bytes, done: packed?.packedPosition ?? position };
    }
  } finally {
    await reading.catch(() => {});
    content.close();
  }
}

export async function* chunksOfStream(path: string, signal?: AbortSignal): AsyncGenerator<Chunk> {
  const stream = path === STDIN || path === '/dev/stdin' ? process.stdin : createReadStream(path);
  for await (const bytes of signal ? addAbortSignal(signal, stream) : stream) yield { bytes, done: 0 };
}
