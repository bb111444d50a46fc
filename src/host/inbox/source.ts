// Reads the inboxes into the spool, each record once and each writer's in order.
// Invariant: a file is removed only when it is unlocked, read to its end and synced in the spool, and its
// checkpoint only when that removal is durable.
import { closeSync, existsSync, fstatSync, lstatSync, read, readSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import type { IngestOptions } from '../../ingest/index.js';
import { type Input, NO_INPUT } from '../../ingest/input.js';
import { NEWLINE } from '../../json/ascii.js';
import { PLAIN_KEYING } from '../../record/keying.js';
import { Pace } from '../../sources/pace.js';
import type { Receipt, Source, SourceContext } from '../../sources/source.js';
import { inboxFolder, syncFolder } from '../../spool/folder.js';
import {
  fileName,
  type Header,
  listInbox,
  MAX_RECORD,
  namesIn,
  OVERFLOWED,
  openInboxFile,
  readHeader,
  splitKeys,
  TEMP_SUFFIX,
} from '../../spool/inbox/files.js';
import { fileOfPiece, readPacked, unpackedSize } from '../../spool/inbox/packing.js';
import { splitNotes } from '../../spool/inbox/step-notes.js';
import { realDisk } from '../../support/disk.js';
import { tryLock } from '../../support/file-lock.js';
import { describeError } from '../../support/text.js';
import { formatCount, KiB, MiB } from '../../support/units.js';
import { Mutex } from '../../support/wait.js';
import { keepReserve } from './room.js';
import { DiskThrottle } from './throttle.js';
import { Wakeup } from './wakeup.js';

const CHUNK_BYTES = MiB;
/** A read of this size, of what was just written, costs less than a hop through the thread pool. */
const SYNC_READ_BYTES = 256 * KiB;
const HEAD_BYTES = 64 * KiB;
/** A temporary file of this age was left by a writer that died while creating it. */
const STALE_TEMP_MS = 60_000;

const readInto = promisify(read);

const isStaleTemp = (path: string): boolean =>
  path.endsWith(TEMP_SUFFIX) &&
  Date.now() - (lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity) > STALE_TEMP_MS;

interface FileCursor {
  name: string;
  path: string;
  keyed: boolean;
  keying: IngestOptions;
  printed: Header['printed'];
  offset: number;
  /** It is read to its end, and waits to be removed. */
  finished: boolean;
}

export class InboxSource implements Source {
  readonly ended: Promise<boolean> | undefined;
  readonly #folder: string;
  readonly #cursors = new Map<string, FileCursor>();
  readonly #scans = new Mutex();
  readonly #removals = new Mutex();
  readonly #pace = new Pace();
  readonly #wakeup: Wakeup;
  readonly #throttle: DiskThrottle;
  readonly #running: Promise<unknown>;
  /** Files that are read to their end, and whose removal has not begun. */
  readonly #finished: string[];
  #accepted: Promise<void> = Promise.resolve();
  #buffer = NO_INPUT.bytes;
  #lastKeying = PLAIN_KEYING;
  #bytesRead = 0;
  #overflowed: number;
  #stopped = false;

  constructor(
    private readonly dir: string,
    private readonly context: SourceContext,
  ) {
    this.#folder = inboxFolder(dir);
    this.#wakeup = new Wakeup(dir);
    this.#throttle = new DiskThrottle(dir, context);
    keepReserve(dir);
    this.#overflowed = Number(context.checkpoints.get(OVERFLOWED) ?? 0);
    const names = this.#removeLeftovers(isStaleTemp);
    this.#finished = [...context.checkpoints.keys()].filter(
      (name) => name !== OVERFLOWED && !names.has(name),
    );
    if (this.#finished.length > 0) void this.#removals.run(() => this.#removeFinished());
    this.ended = context.once ? this.catchUp() : undefined;
    this.#running = this.ended ?? this.#follow();
  }

  /** Accepts all that the inboxes hold now. Tells whether all could be read. */
  catchUp(): Promise<boolean> {
    return this.#scans.run(() =>
      this.#scan().catch((error) => {
        this.#fail('inboxes', `cannot read the inboxes: ${describeError(error)}`);
        return false;
      }),
    );
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#throttle.stop();
    this.#wakeup.interrupt();
    await this.#running;
    await this.catchUp(); // It reads nothing now, but comes after any scan that is under way.
    await this.#removals.run(async () => {});
  }

  async #follow(): Promise<void> {
    while (!this.#stopped) {
      const before = this.#bytesRead;
      await this.catchUp();
      const found = this.#bytesRead - before;
      const hadInput = this.#pace.endRound();
      if (found >= CHUNK_BYTES || this.#stopped) continue;
      await (hadInput ? this.#wakeup.nextRound(this.#pace.dueAt) : this.#wakeup.nextWrite());
    }
  }

  /** Reads each file as far as it reaches when its turn comes, so that a busy writer starves no other. */
  async #scan(): Promise<boolean> {
    const heldBack = new Set<string>();
    for (const { name, writer, index } of listInbox(this.#folder)) {
      if (this.#stopped) return false;
      if (heldBack.has(writer) || this.#cursors.get(name)?.finished) continue;
      // A listing may miss a file that is made meanwhile, and yet show its successor.
      const previous = fileName(writer, index - 1);
      const isInTurn = this.#cursors.has(name) || this.#cursors.has(previous);
      if (!isInTurn && existsSync(join(this.#folder, previous))) {
        heldBack.add(writer);
        continue;
      }
      await this.#readFile(name).catch((error) => {
        heldBack.add(writer);
        this.#fail(writer, `cannot read the inbox ${name}: ${describeError(error)}`);
      });
    }
    if (heldBack.size === 0) this.context.health.recovered();
    return heldBack.size === 0;
  }

  #fail(topic: string, message: string): void {
    this.context.report.sparingly(topic, message);
    this.context.health.failed(message);
  }

  async #readFile(name: string): Promise<void> {
    const cursor = this.#cursors.get(name) ?? this.#begin(name);
    const descriptor = openInboxFile(cursor.path);
    try {
      // The size is final only if it is taken after the lock was found free.
      const sealed = tryLock(descriptor, cursor.path, 'shared');
      let { size } = fstatSync(descriptor);
      if (sealed) size = unpackedSize(cursor.path, size);
      while (cursor.offset < size) {
        const length = await this.#throttle.allow(Math.min(CHUNK_BYTES, size - cursor.offset));
        if (this.#stopped) return;
        const chunk = await this.#readChunk(descriptor, cursor, length, size);
        const whole = chunk.lastIndexOf(NEWLINE) + 1;
        if (whole > 0) this.#takeLines(cursor, chunk.subarray(0, whole));
        else if (sealed) this.#takeTornLine(cursor, chunk, size);
        else break;
      }
      cursor.finished = sealed;
      if (sealed && this.#finished.push(name) === 1) void this.#removals.run(() => this.#removeFinished());
    } finally {
      closeSync(descriptor);
    }
  }

  #begin(name: string): FileCursor {
    const path = join(this.#folder, name);
    const { keyed, levels, system, printed, steps, overflowed, length } = readHeader(path);
    const stored = this.context.checkpoints.get(name) as number | undefined;
    const keying = this.#keyingFor(levels, system, steps);
    const cursor = { name, path, keyed, keying, printed, offset: stored ?? length, finished: false };
    this.#cursors.set(name, cursor);
    if (stored === undefined && overflowed > 0) {
      this.#overflowed += overflowed;
      this.#accept(NO_INPUT, { checkpoints: { [name]: length, [OVERFLOWED]: this.#overflowed } });
      this.context.report.sparingly(
        OVERFLOWED,
        `an app wrote ${formatCount(overflowed, 'record')} to its stderr, for want of room in its inbox`,
      );
    }
    return cursor;
  }

  /** Files with the same levels, system and steps share their options, and so the reader that is made from them. */
  #keyingFor(levels: Header['levels'], system: Header['system'], stepsDone: Header['steps']): IngestOptions {
    if (Object.keys(levels).length === 0 && system === undefined && !stepsDone) return PLAIN_KEYING;
    const keying = { ...PLAIN_KEYING, levels, system, stepsDone };
    // The order of the levels counts too.
    if (JSON.stringify(keying) !== JSON.stringify(this.#lastKeying)) this.#lastKeying = keying;
    return this.#lastKeying;
  }

  /** Reads `length` bytes, or on until they hold a newline if there is one before `size`. */
  async #readChunk(
    descriptor: number,
    { path, offset }: FileCursor,
    length: number,
    size: number,
  ): Promise<Buffer> {
    if (this.#buffer.length === 0) this.#buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    for (; ; length = Math.min(4 * length, size - offset)) {
      const buffer = length <= CHUNK_BYTES ? this.#buffer.subarray(0, length) : Buffer.allocUnsafe(length);
      let bytesRead =
        length <= SYNC_READ_BYTES
          ? readSync(descriptor, buffer, 0, length, offset)
          : (await readInto(descriptor, buffer, 0, length, offset)).bytesRead;
      const rest = buffer.subarray(bytesRead);
      if (rest.length > 0)
        bytesRead += readPacked(path, fstatSync(descriptor).size, rest, offset + bytesRead);
      const chunk = buffer.subarray(0, bytesRead);
      const isAll = bytesRead < length || offset + length >= size;
      if (isAll || bytesRead >= MAX_RECORD || chunk.includes(NEWLINE)) return chunk;
    }
  }

  #takeLines(cursor: FileCursor, lines: Buffer): void {
    const { bytes: records, note } = cursor.keying.stepsDone ? splitNotes(lines) : { bytes: lines };
    const { bytes, keys } = cursor.keyed ? splitKeys(records) : { bytes: records };
    const checkpoints = { [cursor.name]: cursor.offset + lines.length };
    this.#accept({ bytes }, { key: keys, keying: cursor.keying, printed: cursor.printed, note, checkpoints });
    cursor.offset += lines.length;
    this.#bytesRead += lines.length;
    this.#pace.count(lines.length);
  }

  #takeTornLine(cursor: FileCursor, line: Buffer, size: number): void {
    const reason = `the last line of the inbox ${cursor.name} breaks off, as its process died while writing it`;
    const oversized = [{ head: line.subarray(0, HEAD_BYTES), reason }];
    this.#accept({ ...NO_INPUT, oversized }, { checkpoints: { [cursor.name]: size } });
    cursor.offset = size;
  }

  #accept(lines: Input, receipt: Receipt): void {
    this.#accepted = this.context.accept(lines, receipt);
  }

  async #removeFinished(): Promise<void> {
    const names = this.#finished.splice(0);
    try {
      await this.#accepted;
      for (const name of names) await realDisk.remove(join(this.#folder, name));
      await realDisk.syncDirectory(this.#folder);
      this.#accept(NO_INPUT, { checkpoints: Object.fromEntries(names.map((name) => [name, null])) });
      // A scan that is under way may still have these names in its listing.
      void this.#scans.run(async () => {
        for (const name of names) this.#cursors.delete(name);
      });
      this.#removeLeftovers();
      keepReserve(this.dir);
    } catch (error) {
      const message = `cannot remove an inbox that has been read: ${describeError(error)}`;
      if (!this.#stopped) this.context.report.sparingly('inbox removal', message);
    }
  }

  /** Removes the pieces of files that are gone, and whatever else `isStale`. Returns the names that it found. */
  #removeLeftovers(isStale?: (path: string) => boolean): Set<string> {
    const names = new Set(namesIn(this.#folder));
    const left = [...names].filter(
      (name) => !names.has(fileOfPiece(name) ?? name) || isStale?.(join(this.#folder, name)),
    );
    // A file's removal must be durable first, or a power loss could bring it back without its pieces.
    if (left.length > 0) syncFolder(this.#folder);
    for (const name of left) rmSync(join(this.#folder, name), { force: true });
    return names;
  }
}
