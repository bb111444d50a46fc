// Gets frames to their readers. One that keeps up is fed from memory as each frame is synced;
// one that has fallen behind is fed from disk, together with any others that need the same frames.
import { describeError, errorCode } from '../support/text.js';
import { type Mutex, sleep } from '../support/wait.js';
import type { Frame } from './frame.js';
import type { Ledger, Segment } from './ledger.js';
import { type SegmentFiles, SegmentScanner } from './segment-files.js';

const RETRY_READ_MS = 1000;

export interface Reader {
  readonly destination: string;
  /** The sequence number from which it wants records. */
  readonly next: number;
  readonly hasRoom: boolean;
  /** Copies what it has room for, of the records at `indexes` that are not below `next`, and moves `next` past them. */
  read(frame: Frame, indexes: Uint32Array): void;
  /** There is nothing readable for it below `next`. */
  skipTo(next: number): void;
  /** Called after it has read or skipped records. */
  onRead(): void;
}

interface Position {
  segment: Segment;
  offset: number;
}

export class Feeder {
  /** How many destinations the latest frame with records was for. */
  fanOut = 0;
  /** Each reader, with the frame that it needs next, so that it need not search a segment from its start. */
  readonly #readers = new Map<Reader, Position | undefined>();
  readonly #scanner = new SegmentScanner();
  readonly #closing = new AbortController();
  #running: Promise<void> | undefined;

  /** Segments are read under `segmentLock`, so that none is replaced meanwhile. */
  constructor(
    private readonly files: SegmentFiles,
    private readonly ledger: Ledger,
    private readonly segmentLock: Mutex,
  ) {}

  add(reader: Reader): void {
    this.#readers.set(reader, undefined);
    this.wake(reader);
  }

  remove(reader: Reader): void {
    this.#readers.delete(reader);
  }

  /** Whether the spool holds records that the reader has yet to read. */
  isBehind(reader: Reader): boolean {
    return reader.next <= this.ledger.received(reader.destination).last;
  }

  /** A reader calls this when it has room again. */
  wake(reader: Reader): void {
    if (this.#wantsDisk(reader)) this.#running ??= this.#run();
  }

  /** Enters a frame that has just been synced in the ledger, and offers it to those who are up to date. */
  publish(frame: Frame, segment: Segment, offset: number): void {
    const owed = [...this.#readers.keys()].filter((reader) => frame.shares.has(reader.destination));
    if (frame.count > 0) this.fanOut = frame.shares.size;
    const upToDate = owed.filter((reader) => !this.isBehind(reader));
    this.ledger.enter(frame, segment, offset + frame.bytes.length);
    for (const reader of upToDate) this.#offer(reader, frame, { segment, offset });
    for (const reader of owed) {
      reader.onRead();
      this.wake(reader);
    }
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await this.#running;
  }

  #wantsDisk(reader: Reader): boolean {
    return (
      !this.#closing.signal.aborted && this.#readers.has(reader) && reader.hasRoom && this.isBehind(reader)
    );
  }

  #offer(reader: Reader, frame: Frame, { segment, offset }: Position): void {
    const indexes = frame.indexesFor(reader.destination);
    if (indexes && reader.hasRoom) reader.read(frame, indexes);
    const finished = reader.next > (frame.shares.get(reader.destination)?.last ?? -1);
    if (finished) reader.skipTo(frame.next);
    this.#readers.set(reader, { segment, offset: finished ? offset + frame.bytes.length : offset });
  }

  async #run(): Promise<void> {
    await undefined; // `wake` must have stored this promise before it can be cleared.
    for (let waiting = this.#waiting(); waiting.length > 0; waiting = this.#waiting()) {
      for (const reader of waiting) {
        await this.segmentLock
          .run(() => this.#feedFromDisk(reader))
          .catch((error) => {
            this.files.report.sparingly(
              'spool read',
              `cannot read the spool in ${this.files.dir}: ${describeError(error)}`,
            );
            return sleep(RETRY_READ_MS, this.#closing.signal);
          });
      }
    }
    this.#running = undefined;
  }

  #waiting(): Reader[] {
    return [...this.#readers.keys()].filter((reader) => this.#wantsDisk(reader));
  }

  /** Feeds a reader until it is full or has finished one segment. */
  async #feedFromDisk(reader: Reader): Promise<void> {
    if (!this.#wantsDisk(reader)) return;
    const segment = this.ledger
      .segmentsOwedTo(reader.destination)
      .find(({ owed }) => (owed.get(reader.destination)?.last ?? -1) >= reader.next);
    // The active segment grows while it is read, so its end is noted first.
    const { next } = segment ?? this.ledger;
    if (segment && !(await this.#readToEnd(reader, segment))) return;
    reader.skipTo(next);
    reader.onRead();
  }

  async #readToEnd(reader: Reader, segment: Segment): Promise<boolean> {
    const position = this.#readers.get(reader);
    const { name, size } = segment;
    try {
      for await (const { frame, offset } of this.files.frames(
        this.#scanner,
        { name, size },
        position?.segment === segment ? position.offset : 0,
      )) {
        for (const each of this.#readers.keys()) {
          const needsFrame = each.next < frame.next && (each === reader || each.next >= frame.first);
          if (!needsFrame) continue;
          this.#offer(each, frame, { segment, offset });
          each.onRead();
        }
        // Going on is safe only if the reader has had all of this frame.
        if (reader.next < frame.next || !this.#wantsDisk(reader)) return false;
      }
    } catch (error) {
      if (errorCode(error) !== 'ENOENT') throw error;
      this.files.reportMissing(name);
    }
    return true;
  }
}
