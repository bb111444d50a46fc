// The `segments` folder: its files' names, reading frames out of them, and setting damage aside.
import { join } from 'node:path';
import {
  type Disk,
  type DiskFile,
  makeDurableDirectory,
  readAll,
  withFile,
  writeAll,
} from '../support/disk.js';
import type { Reporter } from '../support/reporter.js';
import { describeError } from '../support/text.js';
import { formatSize, KiB } from '../support/units.js';
import { claimedLength, Frame, MAGIC } from './frame.js';

export const PRIVATE_FILE = 0o600;
export const PRIVATE_FOLDER = 0o700;

const READ_AHEAD = 256 * KiB;

export interface SegmentFile {
  name: string;
  first: number;
  /** A compacted segment names the end of its range too. It replaces every other file in that range. */
  next?: number;
}

/** A stretch of a segment: a frame, or bytes that are none. */
export interface Piece {
  offset: number;
  end: number;
  frame: Frame | undefined;
}

export function segmentName(first: number, next?: number): string {
  const numbers = next === undefined ? [first] : [first, next];
  return `${numbers.map((number) => String(number).padStart(16, '0')).join('-')}.seg`;
}

/** Reads one file at a time through a buffer that it keeps. */
export class SegmentScanner {
  #buffer = Buffer.alloc(0);

  /** The pieces from `offset` up to `size`. Each frame is valid until the next is asked for. */
  async *scan(file: DiskFile, offset: number, size: number): AsyncGenerator<Piece> {
    let ahead: Buffer = this.#buffer.subarray(0, 0);
    while (offset < size) {
      if ((claimedLength(ahead) ?? Infinity) > ahead.length)
        ahead = await this.#readFrame(file, offset, size);
      const frame = Frame.check(ahead);
      const end = frame ? offset + frame.bytes.length : await this.#findFrame(file, offset + 1, size);
      yield { offset, end, frame };
      ahead = ahead.subarray(frame?.bytes.length ?? ahead.length);
      offset = end;
    }
  }

  /** Reads at least the frame at `offset`. A damaged length costs no more memory than the file's size. */
  async #readFrame(file: DiskFile, offset: number, size: number): Promise<Buffer> {
    const start = await readAll(file, this.#room(Math.min(READ_AHEAD, size - offset)), offset);
    const length = Math.min(claimedLength(start) ?? 0, size - offset);
    if (length <= start.length) return start;
    const room = this.#room(length);
    start.copy(room);
    const rest = await readAll(file, room.subarray(start.length), offset + start.length);
    return room.subarray(0, start.length + rest.length);
  }

  async #findFrame(file: DiskFile, from: number, size: number): Promise<number> {
    for (let offset = from; offset < size; offset += READ_AHEAD - MAGIC.length) {
      const bytes = await readAll(file, this.#room(Math.min(READ_AHEAD, size - offset)), offset);
      const found = bytes.indexOf(MAGIC);
      if (found >= 0) return offset + found;
    }
    return size;
  }

  #room(length: number): Buffer {
    if (this.#buffer.length < length) this.#buffer = Buffer.allocUnsafeSlow(Math.ceil(length * 1.5));
    return this.#buffer.subarray(0, length);
  }
}

export class SegmentFiles {
  readonly folder: string;
  /** How many files the `damaged` folder holds. */
  damaged = 0;
  readonly #damagedFolder: string;

  constructor(
    readonly disk: Disk,
    readonly dir: string,
    readonly report: Reporter,
  ) {
    this.folder = join(dir, 'segments');
    this.#damagedFolder = join(dir, 'damaged');
  }

  path(name: string): string {
    return join(this.folder, name);
  }

  open(name: string, flags: 'r' | 'r+' | 'w'): Promise<DiskFile> {
    return this.disk.open(this.path(name), flags, PRIVATE_FILE);
  }

  remove(name: string): Promise<void> {
    return this.disk.remove(this.path(name));
  }

  /** Oldest first; of those that start together, the widest first. */
  async list(): Promise<SegmentFile[]> {
    const files = (await this.#namesIn(this.folder)).flatMap((name): SegmentFile[] => {
      const [, first, next] = /^(\d{16})(?:-(\d{16}))?\.seg$/.exec(name) ?? [];
      return first ? [{ name, first: Number(first), next: next ? Number(next) : undefined }] : [];
    });
    return files.sort((a, b) => a.first - b.first || (b.next ?? 0) - (a.next ?? 0));
  }

  /** The frames of a segment that is known to have been synced, so that any flaw is damage, and is set aside. */
  async *frames(
    scanner: SegmentScanner,
    segment: { name: string; size: number },
    offset = 0,
  ): AsyncGenerator<Piece & { frame: Frame }> {
    const file = await this.open(segment.name, 'r');
    try {
      for await (const piece of scanner.scan(file, offset, segment.size)) {
        if (piece.frame) yield { ...piece, frame: piece.frame };
        else await this.setAside(file, segment.name, piece);
      }
    } finally {
      await file.close();
    }
  }

  /** Copies damaged bytes to where the user can look at them. Failing at that must not stop what lies behind them. */
  async setAside(file: DiskFile, name: string, { offset, end }: Piece): Promise<void> {
    const copy = join(this.#damagedFolder, `${name}.${offset}`);
    let fate = `they are set aside in ${copy}`;
    try {
      await makeDurableDirectory(this.disk, this.#damagedFolder, PRIVATE_FOLDER);
      const bytes = await readAll(file, Buffer.allocUnsafe(end - offset), offset);
      if (bytes.length === 0) fate = 'they are missing from the file';
      await withFile(this.disk.open(copy, 'w', PRIVATE_FILE), async (target) => {
        await writeAll(target, bytes, 0);
        await target.sync();
      });
      await this.disk.syncDirectory(this.#damagedFolder);
      await this.countDamaged();
    } catch (error) {
      fate = `they could not be set aside (${describeError(error)})`;
    }
    this.report.once(
      copy,
      `${formatSize(end - offset)} at byte ${offset} of ${this.path(name)} are damaged and were skipped; ${fate}`,
    );
  }

  reportMissing(name: string): void {
    this.report.once(name, `${this.path(name)} is missing; its records are lost`);
  }

  async countDamaged(): Promise<void> {
    this.damaged = (await this.#namesIn(this.#damagedFolder)).length;
  }

  async #namesIn(folder: string): Promise<string[]> {
    return (await this.disk.stat(folder)) ? this.disk.list(folder) : [];
  }
}
