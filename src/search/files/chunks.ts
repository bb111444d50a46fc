// A file's or a pipe's bytes from start to end, unpacked if it is a gzip file.
import { createReadStream } from 'node:fs';
import { addAbortSignal } from 'node:stream';
import { GzipContent, openContent } from '../../sources/file/content.js';
import type { Entry } from '../../sources/file/entry.js';
import { STDIN } from './listing.js';

/** It lasts until the next is asked for. */
export interface Chunk {
  bytes: Buffer;
  /** How much of the file on disk has been read. */
  done: number;
}

/** Reads into one buffer while the other is used. It stops at the size that was listed: the output may go to the file. */
export async function* chunksOfFile(file: Entry, buffers: readonly [Buffer, Buffer]): AsyncGenerator<Chunk> {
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
