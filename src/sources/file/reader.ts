// Turns the bytes of known files into accepted lines. One file is read at a time, so all share two buffers.
// Invariant: a file's checkpoint moves in the same `accept` as the lines that it passes.

import { type Input, NO_INPUT } from '../../ingest/input.js';
import { NEWLINE } from '../../json/ascii.js';
import { KiB, MiB } from '../../support/units.js';
import type { Framer } from '../framing/framer.js';
import { createFramer } from '../framing/index.js';
import { Pace } from '../pace.js';
import type { SourceContext } from '../source.js';
import { type Content, GzipContent, isDamage } from './content.js';
import { holds, takeFingerprint } from './fingerprint.js';
import { endOfNuls, NUL_RUN, nulRuns, type Range } from './holes.js';
import type { KnownFile, KnownFiles } from './known-files.js';
import type { FileSourceOptions } from './options.js';
import { isGzip } from './rotation/names.js';

const CHUNK_BYTES = 512 * KiB;
/** Left free before each chunk, for the framer to put an unfinished line there. */
const ROOM_BYTES = 64 * KiB;
/** How long a rotated or deleted file must be quiet before its writer is taken to be done with it. */
const RETIRE_AFTER_MS = 5000;
/** How long a follower waits for NULs to become lines, before it reads the lines after them. */
const AWAIT_NULS_MS = 5000;
/** So many of the latest holes in a file are looked at again. */
const MAX_HOLES = 4;
/** What the unfinished records of all idle files may take in memory. */
const MAX_HELD_BYTES = 8 * MiB;

/** `paused`: more is left. `changed`: the file is not what it was, and a scan must say what became of it. */
export type ReadResult = 'done' | 'paused' | 'changed';

export class Reader {
  /** Settles when all that was handed over so far is synced. */
  synced: Promise<void> = Promise.resolve();
  readonly pace = new Pace();
  /** Set at a stop, to finish the files that were deleted. */
  ignoresFull = false;
  /** Whether a record was over `maxRecord`. */
  hasRefused = false;
  readonly #held = new Map<KnownFile, number>();
  #heldBytes = 0;
  readonly #buffers = [0, 1].map(() => Buffer.allocUnsafeSlow(ROOM_BYTES + CHUNK_BYTES).subarray(ROOM_BYTES));

  constructor(
    private readonly options: FileSourceOptions,
    private readonly context: SourceContext,
    private readonly files: KnownFiles,
  ) {}

  get #isFull(): boolean {
    return this.context.full && !this.ignoresFull;
  }

  /** Reads a chunk, and more until the file ends or `shouldPause` says so. */
  async read(file: KnownFile, shouldPause: () => boolean): Promise<ReadResult> {
    const isPacked = isGzip(file.saved.path);
    const mayHaveGrown = !isPacked && (!this.context.once || file.saved.holes);
    if (!(file.hasUnread || mayHaveGrown) || file.damagedAt === file.saved.size) return 'done';
    let result: ReadResult;
    try {
      const content = this.files.open(file);
      result = content ? await this.#readChunks(file, content, shouldPause) : 'changed';
    } catch (error) {
      if (isDamage(error)) file.damagedAt = file.saved.size;
      this.files.close(file);
      throw error;
    }
    if (result === 'changed') {
      file.checked = undefined;
      return file.gone ? 'done' : 'changed';
    }
    if (result === 'done' && isPacked) {
      this.files.update(file, { unpacked: file.saved.size });
      this.files.close(file);
    }
    return result;
  }

  async #readChunks(file: KnownFile, content: Content, shouldPause: () => boolean): Promise<ReadResult> {
    const isPacked = content instanceof GzipContent;
    const size = isPacked || this.context.once ? file.saved.size : content.size();
    const end = isPacked ? Infinity : size;
    if (end < file.saved.fingerprint.length && !this.context.once) return 'changed';
    if (file.saved.holes && !isPacked && !(await this.#readFilledHoles(file, content))) return 'changed';
    if (end <= file.position) return 'done';
    // A scan must see the first bytes of a log's file: they may not be the first that went through it.
    if (file.saved.fingerprint.length === 0 && !file.saved.rotated && !isPacked) return 'changed';

    const readAt = (position: number): Promise<Buffer> => {
      const reading = content.read(this.#buffers.reverse()[0].subarray(0, end - position), position);
      reading.catch(() => {}); // It may fail before it is awaited.
      return reading;
    };
    for (let reading: Promise<Buffer> | undefined = readAt(file.position); reading; ) {
      const bytes: Buffer = await reading;
      if (bytes.length === 0) return isPacked ? 'done' : 'changed';
      const nulsAt = isPacked ? -1 : bytes.indexOf(NUL_RUN);
      const chunk: Buffer =
        nulsAt === -1 ? bytes : await this.#readablePart(file, content, bytes, nulsAt, end);
      if (chunk.length === 0) return 'done';
      const position = file.position + chunk.length;
      const before = file.saved.fingerprint;
      const fingerprint =
        position > before.length ? await takeFingerprint(content, position, before) : before;
      // Checked last, so that a truncation at any earlier moment is seen before its bytes are taken.
      if (!isPacked && !(await holds(content, before))) return 'changed';
      // A follower must not wait here for long: it has to go on scanning.
      if (this.#isFull && !this.context.once) return 'paused';
      reading = position < end && !shouldPause() ? readAt(position) : undefined;
      await this.context.ready();
      // A stop ends that wait without making room.
      if (this.#isFull) {
        await reading;
        return 'paused';
      }
      const holes = nulsAt === 0 ? this.#holesWith(file, chunk) : file.saved.holes;
      const lines = this.#framerOf(file).push(chunk, ROOM_BYTES);
      file.position = position;
      if (position > file.furthest) file.activeAt = performance.now();
      file.furthest = Math.max(file.furthest, position);
      this.files.update(file, { fingerprint, size, holes, readMs: Date.now() });
      this.#accept(file, lines);
    }
    return file.position < end ? 'paused' : 'done';
  }

  /** Of bytes that hold a run of NULs: those before it, or none while it may still become lines. */
  async #readablePart(
    file: KnownFile,
    content: Content,
    bytes: Buffer,
    nulsAt: number,
    size: number,
  ): Promise<Buffer> {
    const at = file.position;
    if (nulsAt > 0) return bytes.subarray(0, nulsAt);
    let { nuls } = file;
    if (nuls?.at !== at || nuls.size !== size || endOfNuls(bytes, 0) < bytes.length) {
      // One wait serves for all the runs that were there when it began.
      const seenAt = nuls && at < nuls.size ? nuls.seenAt : performance.now();
      const isShort = endOfNuls(bytes, 0) < bytes.length;
      nuls = { at, size, seenAt, reachEnd: !isShort && (await isBlank(content, at + bytes.length, size)) };
      file.nuls = nuls;
    }
    const isWaiting =
      !this.context.once && !file.saved.rotated && performance.now() - nuls.seenAt < AWAIT_NULS_MS;
    return nuls.reachEnd || isWaiting ? bytes.subarray(0, 0) : bytes;
  }

  /** Adds the runs of NULs in `chunk` that stand where a line would start. */
  #holesWith(file: KnownFile, chunk: Buffer): Range[] | undefined {
    const { position, framer, saved } = file;
    const found = nulRuns(chunk, position, MAX_HOLES).filter(
      ([start, end]) =>
        (start === position ? !framer?.held : chunk[start - position - 1] === NEWLINE) &&
        end < position + chunk.length &&
        !saved.holes?.some(([known]) => known === start),
    );
    return found.length > 0 ? [...(saved.holes ?? []), ...found].slice(-MAX_HOLES) : saved.holes;
  }

  /** Takes the lines that have arrived in holes that were passed over. False if the file is another one by now. */
  async #readFilledHoles(file: KnownFile, content: Content): Promise<boolean> {
    for (const hole of file.saved.holes ?? []) {
      const [start, end] = hole;
      if (end > file.saved.offset || this.#isFull) continue;
      if (NUL_RUN.equals(await content.read(Buffer.alloc(NUL_RUN.length), start))) continue;
      const bytes = await content.read(Buffer.allocUnsafe(end - start), start);
      if (bytes.includes(NUL_RUN)) continue;
      if (!(await holds(content, file.saved.fingerprint))) return false;
      const fingerprint = await takeFingerprint(content, file.saved.fingerprint.length);
      const framer = createFramer(this.options, { origin: file.name, offset: start }, this.context.report);
      const holes = file.saved.holes?.filter((other) => other !== hole);
      this.files.update(file, { fingerprint, holes: holes?.length ? holes : undefined });
      this.#send(framer.push(bytes), file);
      this.#send(framer.end(), file);
    }
    return true;
  }

  /** Whether the file's unfinished record may stay in memory while other files are read. */
  mayHold(file: KnownFile): boolean {
    const held = file.framer?.held ?? 0;
    this.#release(file);
    if (held === 0) return true;
    if (this.#heldBytes + held > MAX_HELD_BYTES) return false;
    this.#held.set(file, held);
    this.#heldBytes += held;
    return true;
  }

  /** Frees the file's unfinished record, which is read again from the checkpoint when it is needed. */
  rewind(file: KnownFile): void {
    this.#release(file);
    file.framer = undefined;
    file.position = file.saved.offset;
  }

  #release(file: KnownFile): void {
    this.#heldBytes -= this.#held.get(file) ?? 0;
    this.#held.delete(file);
  }

  /** For a file with nothing more to read: hands over what has waited long enough for more bytes. */
  settle(file: KnownFile): void {
    const idleMs = this.context.once ? Infinity : performance.now() - file.activeAt;
    const isQuiet = idleMs >= RETIRE_AFTER_MS;
    if (file.gone && isQuiet) this.forget(file);
    else if (!file.framer || file.hasUnread) return;
    else if (isGzip(file.saved.path) || (file.saved.rotated && isQuiet)) {
      this.#accept(file, file.framer.rotate(file.name));
      file.framer = undefined;
    } else this.#accept(file, file.framer.idle(idleMs));
    // A new framer that starts at the checkpoint does the same, so idle files need none.
    if (file.framer?.held === 0 && (file.saved.state === undefined || idleMs > 60_000))
      file.framer = undefined;
  }

  /** Ends the last line of `file`, and leaves the first part of a split container line to its successor. */
  handOver(file: KnownFile, successor: KnownFile): void {
    if (!file.framer && file.saved.state === undefined) return;
    const framer = this.#framerOf(file);
    const lines = framer.rotate(successor.name);
    this.#release(file);
    file.framer = undefined;
    this.files.update(file, { offset: file.position, state: undefined });
    if (framer.state !== undefined) this.files.update(successor, { state: framer.state });
    this.#accept(file, lines);
  }

  forget(file: KnownFile): void {
    const lines = this.#framerOf(file).end();
    file.framer = undefined;
    this.#release(file);
    if (file.saved.fingerprint.length > 0 || file.saved.pendingGap) this.files.markMissing(file);
    else this.files.remove(file);
    this.#accept(file, lines);
  }

  /** Stores the checkpoints that have changed with no lines to go with them. */
  commit(): void {
    this.#send(NO_INPUT);
  }

  #framerOf(file: KnownFile): Framer {
    const { offset, state } = file.saved;
    file.framer ??= createFramer(this.options, { origin: file.name, offset, state }, this.context.report);
    return file.framer;
  }

  #accept(file: KnownFile, lines: Input): void {
    const { framer } = file;
    if (framer) {
      const offset = Math.max(0, file.position - framer.held);
      const hasMoved = offset !== file.saved.offset || lines.bytes.length > 0;
      if (hasMoved) this.files.update(file, { offset, state: framer.state });
    }
    this.#send(lines, file);
  }

  #send(lines: Input, file?: KnownFile): void {
    const checkpoints = this.files.takeChanges();
    if (!checkpoints && lines.bytes.length === 0 && !lines.oversized) return;
    if (lines.oversized?.length) this.hasRefused = true;
    this.pace.count(lines.bytes.length);
    const log = file && { path: file.saved.log, target: file.saved.home };
    this.synced = this.context.accept(lines, { file: file?.name, log, checkpoints });
    // What was not synced is read again at the next start, as its checkpoint was not stored either.
    this.synced.catch(() => {});
  }
}

/** Whether the file holds only NULs from `start` to `end`. */
async function isBlank(content: Content, start: number, end: number): Promise<boolean> {
  const buffer = Buffer.allocUnsafe(Math.min(CHUNK_BYTES, end - start));
  // From the end, since lines after a hole are found there at once.
  for (let to = end; to > start; to -= buffer.length) {
    const from = Math.max(start, to - buffer.length);
    const bytes = await content.read(buffer.subarray(0, to - from), from);
    if (endOfNuls(bytes, 0) < bytes.length) return false;
  }
  return true;
}
