// One connection of the forward protocol. Invariant: a chunk is acknowledged only after all its events are synced.
import type { Socket } from 'node:net';
import { gunzipSync } from 'node:zlib';
import type { Input } from '../../ingest/input.js';
import { ByteWriter } from '../../json/byte-writer.js';
import { describeError, errorCode } from '../../support/text.js';
import { formatSize, KiB, MiB } from '../../support/units.js';
import { within } from '../../support/wait.js';
import { EventBatch } from '../events.js';
import { UNFINISHED_TEXT_MS } from '../framing/line.js';
import type { Dialogue, StreamFramer } from '../stream-feed.js';
import { Entries } from './entries.js';
import { contentOf, Extent, kindAt } from './extent.js';
import type { Handshake } from './handshake.js';
import { pack, unpack } from './msgpack.js';
import type { ForwardSourceOptions } from './options.js';

/** A sender may send it between messages, as a heartbeat. */
const NIL = 0xc0;
const MAX_PING_BYTES = 4 * KiB;
const MAX_TAG_BYTES = 4 * KiB;
const MAX_UNREAD_ACK_BYTES = MiB;
/** How long a connection that is to be closed waits for its last answers to leave. */
const FLUSH_MS = 1000;
const NO_BYTES = Buffer.alloc(0);

interface MessageOptions {
  chunk?: unknown;
  compressed?: unknown;
  /** Fluent Bit's: 0 for logs, 1 for metrics, 2 for traces. */
  fluent_signal?: unknown;
}

/** Yields whenever the batch is full, since a message may hold more than should be handed over at once. */
type Reading<Result = void> = Generator<void, Result>;

export interface Peer {
  socket: Pick<Socket, 'write' | 'writable' | 'writableLength' | 'destroy'>;
  address: string;
  /** Set if the source has a token. */
  handshake?: Handshake;
  complain(problem: string): void;
}

export class ForwardFramer implements StreamFramer, Dialogue {
  readonly dialogue: Dialogue = this;
  /** Until its first message shows otherwise. */
  isAwaited = true;
  /** Resolves when all that was handed over is synced, and its acks are written. */
  #acknowledged: Promise<void> = Promise.resolve();
  /** Resolves when the last answer has left. Over TLS that is never at once, and closing would discard it. */
  #flushed: Promise<unknown> = Promise.resolve();
  readonly #events: EventBatch;
  readonly #entries: Entries;
  #received = new ByteWriter(0);
  /** The message that is being received or read starts here. */
  #start = 0;
  readonly #message = new Extent();
  readonly #part = new Extent();
  #reading: Reading | undefined;
  #unpackedBytes = 0;
  #acks: Buffer[] = [];
  #handshake: Handshake | undefined;
  #isRefused = false;

  constructor(
    private readonly options: Pick<ForwardSourceOptions, 'maxBody' | 'maxRecord'>,
    private readonly peer: Peer,
  ) {
    this.#events = new EventBatch(peer.address, options.maxRecord);
    this.#entries = new Entries(this.#events, options.maxRecord);
    this.#handshake = peer.handshake;
  }

  get held(): number {
    return this.#received.length - this.#start + this.#unpackedBytes + this.#entries.held;
  }

  get hasMore(): boolean {
    return this.#reading !== undefined;
  }

  get answered(): Promise<unknown> {
    return this.#acknowledged.then(() => within(FLUSH_MS, this.#flushed));
  }

  push(chunk: Buffer): Input {
    if (!this.#isRefused) this.#received.copy(chunk);
    this.#resume();
    return this.#events.take();
  }

  idle(idleMs: number): Input {
    if (idleMs >= UNFINISHED_TEXT_MS) this.#entries.flush();
    return this.#events.take();
  }

  end(): Input {
    while (this.hasMore) this.#resume();
    this.#entries.flush();
    if (this.held > 0)
      this.peer.complain(`it left ${formatSize(this.held)} into a message, which is not kept`);
    return this.#events.take();
  }

  handedOver(synced?: Promise<void>): void {
    const { socket } = this.peer;
    const acks = this.#acks;
    this.#acks = [];
    // It waits for the sync even with no acks, as a later chunk's ack may come with no events of its own.
    this.#acknowledged = Promise.all([this.#acknowledged, synced]).then(
      () => {
        if (acks.length > 0 && socket.writable) this.#answer(Buffer.concat(acks));
        if (socket.writableLength <= MAX_UNREAD_ACK_BYTES) return;
        this.peer.complain('closed, because it asks for acks and does not read them');
        socket.destroy();
      },
      () => void socket.destroy(),
    );
    if (this.#isRefused) void this.answered.then(() => socket.destroy());
  }

  #answer(bytes: Buffer): void {
    this.#flushed = new Promise((resolve) => this.peer.socket.write(bytes, resolve));
  }

  #resume(): void {
    try {
      this.#reading ??= this.#readMessages();
      if (!this.#reading.next().done) return;
    } catch (error) {
      this.peer.complain(`closed, because ${describeError(error)}`);
      this.#isRefused = true;
      this.#start = this.#received.length;
    }
    this.#reading = undefined;
    this.#unpackedBytes = 0;
    if (this.#start === 0) return;
    const rest = this.#received.written().subarray(this.#start);
    this.#received = new ByteWriter(0);
    this.#received.copy(rest);
    this.#message.end -= this.#start;
    this.#start = 0;
  }

  *#readMessages(): Reading {
    const message = this.#message;
    for (let bytes: Buffer = NO_BYTES; this.#start < this.#received.length; ) {
      if (bytes.length !== this.#received.length) bytes = this.#received.written();
      const start = this.#start;
      if (bytes[start] !== NIL && kindAt(bytes, start) !== 'array')
        throw new Error(
          'it does not speak the forward protocol; lines of text or JSON need a source of type "tcp"',
        );
      const isWhole = message.advance(bytes);
      if (message.end - start > (this.#handshake ? MAX_PING_BYTES : this.options.maxBody))
        throw this.#handshake ? noToken() : this.#tooLarge();
      if (!isWhole) return;
      if (bytes[start] !== NIL) {
        if (this.#handshake) this.#shakeHands(bytes, start, this.#handshake);
        else this.#finishMessage(yield* this.#readMessage(bytes, start));
      }
      this.#start = message.begin(message.end).end;
      // After a large message, other senders get their turn at the memory before the next is unpacked.
      const wasLarge = this.#unpackedBytes > MiB;
      this.#unpackedBytes = 0;
      if (wasLarge || this.#events.isFull) yield;
    }
  }

  /** It is [tag, time, record], [tag, entries] or [tag, packed entries], and may have options after those. */
  *#readMessage(bytes: Buffer, start: number): Reading<MessageOptions> {
    const { start: tagAt, count } = contentOf(bytes, start);
    const tag = count >= 2 && textAt(bytes, tagAt);
    if (!tag || tag.length > MAX_TAG_BYTES) throw new Error('a message does not start with a tag');
    const at = this.#part.measure(bytes, tagAt);
    const packed = textAt(bytes, at);
    if (packed) {
      const options = this.#optionsAt(bytes, this.#part.measure(bytes, at));
      if (options.fluent_signal) this.peer.complain('it sent metrics or traces, which are not kept');
      else yield* this.#readEntries(String(tag), this.#unpacked(packed, options), 0, Infinity);
      return options;
    }
    const entries = kindAt(bytes, at) === 'array' ? contentOf(bytes, at) : undefined;
    // Fluent Bit's time may be an array too, but not an array of arrays.
    if (entries && (entries.count === 0 || kindAt(bytes, entries.start) === 'array'))
      return this.#optionsAt(
        bytes,
        yield* this.#readEntries(String(tag), bytes, entries.start, entries.count),
      );
    if (count < 3) throw new Error('a message has no record');
    return this.#optionsAt(bytes, this.#entries.add(String(tag), bytes, at));
  }

  *#readEntries(tag: string, bytes: Buffer, at: number, count: number): Reading<number> {
    for (let index = 0; index < count && at < bytes.length; index++) {
      const entry = kindAt(bytes, at) === 'array' ? contentOf(bytes, at) : undefined;
      if (entry?.count === 2) at = this.#entries.add(tag, bytes, entry.start);
      else throw new Error('an entry is not [time, record]');
      if (this.#events.isFull) yield;
    }
    return at;
  }

  #optionsAt(bytes: Buffer, at: number): MessageOptions {
    if (at >= this.#message.end) return {};
    this.#part.measure(bytes, at);
    return Object(unpack(bytes, at, this.#part));
  }

  #unpacked(packed: Buffer, { compressed = 'text' }: MessageOptions): Buffer {
    if (String(compressed) === 'text') return packed;
    if (String(compressed) !== 'gzip') throw new Error('its entries are compressed, but not with gzip');
    try {
      const entries = gunzipSync(packed, { maxOutputLength: this.options.maxBody, chunkSize: 256 * KiB });
      this.#unpackedBytes = entries.length;
      return entries;
    } catch (error) {
      if (errorCode(error) === 'ERR_BUFFER_TOO_LARGE') throw this.#tooLarge();
      throw new Error(`its entries cannot be unpacked: ${describeError(error)}`);
    }
  }

  #finishMessage({ chunk }: MessageOptions): void {
    this.#entries.endGroup();
    this.isAwaited = chunk !== undefined;
    if (!this.isAwaited) return;
    this.#entries.flush();
    this.#acks.push(pack({ ack: chunk }));
  }

  #shakeHands(bytes: Buffer, start: number, handshake: Handshake): void {
    const texts: Buffer[] = [];
    for (let at = contentOf(bytes, start).start; at < this.#message.end; at = this.#part.measure(bytes, at))
      texts.push(textAt(bytes, at) ?? NO_BYTES);
    if (String(texts.shift()) !== 'PING') throw noToken();
    const { pong, isRight } = handshake.answer(texts);
    this.#answer(pong);
    if (!isRight) throw new Error('its shared key is not the token');
    this.#handshake = undefined;
  }

  #tooLarge(): Error {
    return new Error(`a message is over maxBody (${formatSize(this.options.maxBody)}); send smaller chunks`);
  }
}

const noToken = (): Error =>
  new Error("it sent events with no handshake; give it the source's token as its shared key");

/** The bytes of a string or binary value. */
function textAt(bytes: Buffer, at: number): Buffer | undefined {
  const kind = kindAt(bytes, at);
  if (kind !== 'string' && kind !== 'binary') return undefined;
  const { start, count } = contentOf(bytes, at);
  return bytes.subarray(start, start + count);
}
