// Reads and unpacks a request's body.
import type { IncomingMessage } from 'node:http';
import type { Readable, Transform } from 'node:stream';
import { createBrotliDecompress, createUnzip } from 'node:zlib';
import { free, move } from '../../support/free.js';
import { describeError } from '../../support/text.js';
import { formatSize, KiB, MiB } from '../../support/units.js';
import { type Holder, LARGE_HOLDERS_BYTES, type MemoryBudget } from '../budgets/memory.js';
import { Refusal, tryLater } from './refusal.js';

/** What a chunk takes besides its bytes. */
const CHUNK_OVERHEAD_BYTES = 256;

/** `bytes` is the memory that an unpacker takes for its window and buffers. */
const GZIP = { create: (): Transform => createUnzip({ chunkSize: 64 * KiB }), bytes: 128 * KiB };
const UNPACKERS = new Map([
  ['gzip', GZIP],
  ['x-gzip', GZIP],
  ['deflate', GZIP],
  ['br', { create: createBrotliDecompress, bytes: 4 * MiB }],
]);

export const tooLarge = (maxBody: number): Refusal =>
  new Refusal(413, `the body is over maxBody (${formatSize(maxBody)}); send it in parts`);

const codingOf = ({ headers }: IncomingMessage): string =>
  headers['content-encoding']?.toLowerCase() || 'identity';

/** Refuses a body that its headers already rule out. `ownCoding` is left for the protocol to undo. */
export function checkBodyHeaders(request: IncomingMessage, maxBody: number, ownCoding?: string): void {
  if (Number(request.headers['content-length']) > maxBody) throw tooLarge(maxBody);
  const coding = codingOf(request);
  if (coding !== 'identity' && coding !== ownCoding && !UNPACKERS.has(coding)) {
    throw new Refusal(415, 'the Content-Encoding may be gzip, deflate or br', {
      'accept-encoding': 'gzip, deflate, br',
    });
  }
}

/** Each waiting request has read a chunk or two that no budget counts, so past this many they are turned away. */
const MAX_WAITING = 128;
let waiting = 0;

/** Large bodies come one at a time and use this in turn. Left to the garbage collector, several would pile up. */
let spare: WeakRef<ArrayBufferLike> | undefined;

export class Body implements Holder {
  #large: Buffer | undefined;
  #small: Buffer | undefined;
  #isWaiting = false;

  constructor(
    private readonly request: IncomingMessage,
    private readonly memory: MemoryBudget,
  ) {}

  /** Whether the rest of it is up to the sender. */
  get awaitsSender(): boolean {
    return !this.request.complete && this.request.readableLength === 0 && !this.#isWaiting;
  }

  evict(): void {
    if (this.awaitsSender) this.request.socket.destroy();
  }

  /** The bytes last until `release`. */
  async read(maxBody: number): Promise<Buffer> {
    const request = this.request;
    const coding = UNPACKERS.get(codingOf(request));
    if (coding) await this.#hold(coding.bytes);
    if (request.destroyed) throw new Refusal(400, 'cannot read the body: the sender has hung up');
    const unpacker = coding?.create();
    if (unpacker) request.on('error', (error) => unpacker.destroy(error)).pipe(unpacker);
    try {
      return await this.#gather(unpacker ?? request, maxBody, coding?.bytes ?? 0);
    } catch (error) {
      if (error instanceof Refusal) throw error;
      throw new Refusal(400, `cannot ${unpacker ? 'unpack' : 'read'} the body: ${describeError(error)}`);
    } finally {
      request.unpipe().resume();
      unpacker?.destroy();
    }
  }

  /** Counts the body together with what was made of it. */
  note(bytes: number): void {
    this.memory.note(this, bytes);
  }

  release(): void {
    if (this.#large) spare = new WeakRef(this.#large.buffer);
    if (this.#small) free(this.#small);
    this.#large = this.#small = undefined;
    this.memory.release(this);
  }

  async #gather(stream: Readable, maxBody: number, overhead: number): Promise<Buffer> {
    const chunks: Buffer[] = [];
    let [size, copied] = [0, 0];
    // To destroy the request would be to hang up without an answer.
    for await (const chunk of stream.iterator({ destroyOnReturn: false })) {
      size += chunk.length;
      if (size > maxBody) throw tooLarge(maxBody);
      await this.#hold(size + overhead + chunks.push(chunk) * CHUNK_OVERHEAD_BYTES);
      if (size <= LARGE_HOLDERS_BYTES) continue;
      this.#large ??= takeLarge(maxBody);
      for (const each of chunks.splice(0)) copied += move(each, this.#large, copied);
    }
    if (this.#large) return this.#large.subarray(0, size);
    this.#small = Buffer.allocUnsafe(size);
    for (const each of chunks) copied += move(each, this.#small, copied);
    return this.#small;
  }

  async #hold(bytes: number): Promise<void> {
    if (this.memory.tryHold(this, bytes)) return;
    if (waiting >= MAX_WAITING) throw tryLater('too many requests are waiting for memory');
    waiting++;
    this.#isWaiting = true;
    await this.memory.hold(this, bytes);
    this.#isWaiting = false;
    waiting--;
  }
}

/** The pages that are never written take no memory. */
function takeLarge(size: number): Buffer {
  const used = spare?.deref();
  spare = undefined;
  return used && used.byteLength >= size ? Buffer.from(used) : Buffer.allocUnsafeSlow(size);
}
