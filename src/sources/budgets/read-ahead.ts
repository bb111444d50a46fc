// Keeps the chunks that streams have read until their turn comes.
// Node cannot stop an idle socket from reading one more chunk of 64 KiB, and thousands of sockets may do so at once.
// So past a bound the chunks wait in a file, which has no name and goes with its last chunk.
import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, statfsSync, unlinkSync, writeSync } from 'node:fs';
import { join } from 'node:path';
import { move } from '../../support/free.js';
import { KiB, MiB } from '../../support/units.js';

const MAX_IN_MEMORY_BYTES = 4 * MiB;
const SLOT_BYTES = 64 * KiB;
/** A smaller chunk takes less memory than its socket does. */
const MIN_FILED_BYTES = KiB;
/** The spool must still be able to write, or nothing would drain. */
const MIN_FREE_DISK_BYTES = 64 * MiB;

export type KeptChunk = Buffer | { length: number; fd: number; slot: number };

export class ReadAhead {
  /** How much waits in memory. */
  bytes = 0;
  #fd: number | undefined;
  #slots = 0;
  #freeSlots: number[] = [];

  constructor(private readonly dir: string | undefined) {}

  keep(chunk: Buffer): KeptChunk {
    const overflows =
      this.bytes > MAX_IN_MEMORY_BYTES && chunk.length >= MIN_FILED_BYTES && chunk.length <= SLOT_BYTES;
    const filed = overflows && this.#write(chunk);
    if (filed) return filed;
    this.bytes += chunk.length;
    return chunk;
  }

  /** Moves a kept chunk into `target`, and gives its length. If the file cannot be read it throws, and the chunk is lost. */
  take(chunk: KeptChunk, target: Buffer, at: number): number {
    if (Buffer.isBuffer(chunk)) {
      this.bytes -= chunk.length;
      return move(chunk, target, at);
    }
    try {
      return readSync(chunk.fd, target, at, chunk.length, chunk.slot * SLOT_BYTES);
    } finally {
      this.#free(chunk.slot);
    }
  }

  /** Undefined if the disk will not take it. It then stays in memory, which is better than losing it. */
  #write(chunk: Buffer): KeptChunk | undefined {
    if (!this.dir) return undefined;
    const slot = this.#freeSlots.pop() ?? this.#slots++;
    try {
      const { bavail, bsize } = statfsSync(this.dir);
      if (bavail * bsize > MIN_FREE_DISK_BYTES) {
        const fd = this.#fd ?? this.#open(join(this.dir, `read-ahead.${randomUUID()}`));
        const length = writeSync(fd, chunk, 0, chunk.length, slot * SLOT_BYTES);
        if (length === chunk.length) return { length, fd, slot };
      }
    } catch {}
    this.#free(slot);
    return undefined;
  }

  #open(path: string): number {
    this.#fd = openSync(path, 'wx+', 0o600);
    unlinkSync(path);
    return this.#fd;
  }

  #free(slot: number): void {
    if (this.#freeSlots.push(slot) < this.#slots) return;
    if (this.#fd !== undefined) closeSync(this.#fd);
    [this.#fd, this.#slots, this.#freeSlots] = [undefined, 0, []];
  }
}
