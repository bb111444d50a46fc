// Reads the inboxes into the spool, each record once and each writer's in order.
// Invariant: a file is removed only when it is unlocked, read to its end and synced in the spool, and its
// checkpoint only when that removal is durable.
import { closeSync, existsSync, fstatSync, lstatSync, read, rmSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { NEWLINE } from '../../record/ascii.js';
import type { KeyingOptions } from '../../record/options.js';
import { type Lines, NO_LINES } from '../../record/records.js';
import type { Receipt, Source, SourceContext } from '../../sources/source.js';
import { inboxFolder } from '../../spool/folder.js';
import { realDisk } from '../../support/disk.js';
import { tryLock } from '../../support/file-lock.js';
import { describeError } from '../../support/text.js';
import { formatCount, KiB, MiB } from '../../support/units.js';
import { Turns } from '../../support/wait.js';
import {
  fileName,
  type Header,
  listInbox,
  MAX_RECORD,
  namesIn,
  OVERFLOWED,
  openToRead,
  readHeader,
  splitKeys,
  UNBORN,
} from './files.js';
import { Wakeup } from './wakeup.js';

export const PLAIN_KEYING: KeyingOptions = {
  defaults: {},
  addFields: {},
  trustKey: false,
  levels: {},
  key: {},
};

const CHUNK_BYTES = MiB;
const HEAD_BYTES = 64 * KiB;
/** A file that has waited this long for its name was left by a writer that died while making it. */
const UNBORN_MS = 60_000;

const readInto = promisify(read);

interface Reading {
  name: string;
  path: string;
  keyed: boolean;
  keying: KeyingOptions;
  offset: number;
  /** It is read to its end, and waits to be removed. */
  finished: boolean;
}

export class InboxSource implements Source {
  readonly ended: Promise<boolean> | undefined;
  readonly #folder: string;
  readonly #readings = new Map<string, Reading>();
  readonly #looks = new Turns();
  readonly #removals = new Turns();
  readonly #wakeup: Wakeup;
  readonly #running: Promise<unknown>;
  #finished: string[] = [];
  #accepted: Promise<void> = Promise.resolve();
  #buffer = NO_LINES.bytes;
  #lastKeying = PLAIN_KEYING;
  #bytesRead = 0;
  #overflowed: number;
  #stopped = false;

  constructor(
    dir: string,
    private readonly context: SourceContext,
  ) {
    this.#folder = inboxFolder(dir);
    this.#wakeup = new Wakeup(this.#folder);
    this.#overflowed = Number(context.checkpoints.get(OVERFLOWED) ?? 0);
    this.#clearLeftovers();
    this.ended = context.once ? this.catchUp() : undefined;
    this.#running = this.ended ?? this.#follow();
  }

  /** Accepts all that the inboxes hold now. Tells whether all could be read. */
  catchUp(): Promise<boolean> {
    return this.#looks.take(() =>
      this.#look().catch((error) => {
        this.context.report.sparingly('inboxes', `cannot read the inboxes: ${describeError(error)}`);
        return false;
      }),
    );
  }

  async stop(): Promise<void> {
    this.#stopped = true;
    this.#wakeup.wake();
    await this.#running;
    await this.catchUp(); // It reads nothing now, but comes after any look that is under way.
    await this.#removals.take(async () => {});
  }

  async #follow(): Promise<void> {
    while (!this.#stopped) {
      const before = this.#bytesRead;
      await this.catchUp();
      const found = this.#bytesRead - before;
      if (found < CHUNK_BYTES && !this.#stopped) await this.#wakeup.next(found > 0);
    }
  }

  /** Reads each file as far as it reaches when its turn comes, so that a busy writer starves no other. */
  async #look(): Promise<boolean> {
    const heldBack = new Set<string>();
    for (const { name, writer, index } of listInbox(this.#folder)) {
      if (this.#stopped) return false;
      if (heldBack.has(writer) || this.#readings.get(name)?.finished) continue;
      // A listing may miss a file that is made meanwhile, and yet show its successor.
      const previous = fileName(writer, index - 1);
      if (!this.#readings.has(previous) && existsSync(join(this.#folder, previous))) {
        heldBack.add(writer);
        continue;
      }
      await this.#readFile(name).catch((error) => {
        heldBack.add(writer);
        this.context.report.sparingly(writer, `cannot read the inbox ${name}: ${describeError(error)}`);
      });
    }
    return heldBack.size === 0;
  }

  async #readFile(name: string): Promise<void> {
    const reading = this.#readings.get(name) ?? this.#begin(name);
    const descriptor = openToRead(reading.path);
    try {
      // The size is final only if it is taken after the lock was found free.
      const sealed = tryLock(descriptor, reading.path, 'shared');
      const { size } = fstatSync(descriptor);
      while (reading.offset < size) {
        await this.context.ready();
        if (this.#stopped) return;
        const chunk = await this.#readChunk(descriptor, reading.offset, size);
        const whole = chunk.lastIndexOf(NEWLINE) + 1;
        if (whole > 0) this.#takeLines(reading, chunk.subarray(0, whole));
        else if (sealed) this.#takeTornLine(reading, chunk, size);
        else break;
      }
      if (sealed) this.#finish(reading);
    } finally {
      closeSync(descriptor);
    }
  }

  #begin(name: string): Reading {
    const path = join(this.#folder, name);
    const { keyed, levels, overflowed, length } = readHeader(path);
    const stored = this.context.checkpoints.get(name) as number | undefined;
    const keying = this.#keyingFor(levels);
    const reading = { name, path, keyed, keying, offset: stored ?? length, finished: false };
    this.#readings.set(name, reading);
    if (stored === undefined && overflowed > 0) {
      this.#overflowed += overflowed;
      this.#accept(NO_LINES, { checkpoints: { [name]: length, [OVERFLOWED]: this.#overflowed } });
      this.context.report.sparingly(
        OVERFLOWED,
        `an app wrote ${formatCount(overflowed, 'record')} to its stderr, for want of room in its inbox`,
      );
    }
    return reading;
  }

  /** Files with the same levels share their options, and so the reader that is made from them. */
  #keyingFor(levels: Header['levels']): KeyingOptions {
    if (Object.keys(levels).length === 0) return PLAIN_KEYING;
    // Their order counts too.
    if (JSON.stringify(levels) !== JSON.stringify(this.#lastKeying.levels))
      this.#lastKeying = { ...PLAIN_KEYING, levels };
    return this.#lastKeying;
  }

  /** Reads on from `offset`, far enough to hold a newline if there is one. */
  async #readChunk(descriptor: number, offset: number, size: number): Promise<Buffer> {
    if (this.#buffer.length === 0) this.#buffer = Buffer.allocUnsafe(CHUNK_BYTES);
    for (let buffer = this.#buffer; ; buffer = Buffer.allocUnsafe(buffer.length * 4)) {
      const { bytesRead } = await readInto(
        descriptor,
        buffer,
        0,
        Math.min(buffer.length, size - offset),
        offset,
      );
      const chunk = buffer.subarray(0, bytesRead);
      if (bytesRead < buffer.length || bytesRead >= MAX_RECORD || chunk.includes(NEWLINE)) return chunk;
    }
  }

  #takeLines(reading: Reading, lines: Buffer): void {
    const { bytes, keys } = reading.keyed ? splitKeys(lines) : { bytes: lines, keys: undefined };
    const checkpoints = { [reading.name]: reading.offset + lines.length };
    this.#accept({ bytes }, { key: keys, keying: reading.keying, checkpoints });
    reading.offset += lines.length;
    this.#bytesRead += lines.length;
  }

  #takeTornLine(reading: Reading, line: Buffer, size: number): void {
    const reason = `the last line of the inbox ${reading.name} breaks off, as its process died while writing it`;
    const oversized = [{ head: line.subarray(0, HEAD_BYTES), reason }];
    this.#accept({ ...NO_LINES, oversized }, { checkpoints: { [reading.name]: size } });
    reading.offset = size;
  }

  #accept(lines: Lines, receipt: Receipt): void {
    this.#accepted = this.context.accept(lines, receipt);
  }

  #finish(reading: Reading): void {
    reading.finished = true;
    if (this.#finished.push(reading.name) === 1) void this.#removals.take(() => this.#removeFinished());
  }

  async #removeFinished(): Promise<void> {
    const names = this.#finished.splice(0);
    try {
      await this.#accepted;
      for (const name of names) await realDisk.remove(join(this.#folder, name));
      await this.#forget(names);
    } catch (error) {
      const message = `cannot remove an inbox that has been read: ${describeError(error)}`;
      if (!this.#stopped) this.context.report.sparingly('inbox removal', message);
    }
  }

  async #forget(names: string[]): Promise<void> {
    await realDisk.syncDirectory(this.#folder);
    this.#accept(NO_LINES, { checkpoints: Object.fromEntries(names.map((name) => [name, null])) });
    // A look that is under way may still have these names in its listing.
    void this.#looks.take(async () => {
      for (const name of names) this.#readings.delete(name);
    });
  }

  #clearLeftovers(): void {
    const names = new Set(namesIn(this.#folder));
    for (const name of names) {
      if (!name.endsWith(UNBORN)) continue;
      const path = join(this.#folder, name);
      const madeAt = lstatSync(path, { throwIfNoEntry: false })?.mtimeMs ?? Infinity;
      if (Date.now() - madeAt > UNBORN_MS) rmSync(path, { force: true });
    }
    this.#finished = [...this.context.checkpoints.keys()].filter(
      (name) => name !== OVERFLOWED && !names.has(name),
    );
    if (this.#finished.length > 0) void this.#removals.take(() => this.#removeFinished());
  }
}
