// Snapshots of the ledger, in two files that are written in turn, so that one is always whole. Each file holds a
// base snapshot and the deltas since, and needs nothing from the other. Their space is taken ahead of need, so
// cursors can be stored, and segments freed, on a full disk.
import { join } from 'node:path';
import { type Disk, type DiskFile, readAll, withFile, writeAll } from '../support/disk.js';
import { freeIfLarge } from '../support/free.js';
import { KiB } from '../support/units.js';
import { AT, Frame } from './frame.js';
import { FrameBuilder } from './frame-builder.js';
import type { Ledger } from './ledger.js';
import { PRIVATE_FILE } from './segment-files.js';
import type { Snapshot } from './snapshot.js';

const MIN_CAPACITY = 32 * KiB;
/** Follows a file's last frame. Without it, a damaged delta could not be told from the end. */
const END_MARK = Buffer.alloc(4);

interface Slot {
  path: string;
  exists: boolean;
  /** It stays open from one save to the next. */
  file?: DiskFile;
  capacity: number;
  /** Where its next delta goes. Undefined when it needs a new base. */
  end?: number;
  /** Its next base is followed by zeros, over all that it held. */
  wipes?: boolean;
}

/** What a whole state file holds. */
interface Contents {
  /** The base, then the deltas. Each frame's sequence number is its generation. */
  frames: Frame[];
  /** The last write to the file. */
  last: { offset: number; bytes: Buffer };
}

/** Undefined if the file is torn or damaged. */
function parse(bytes: Buffer): Contents | undefined {
  const frames: Frame[] = [];
  for (let offset = 0; ; ) {
    const frame = Frame.check(bytes.subarray(offset));
    if (!frame || frame.cut) return undefined;
    // A torn write can leave a frame from before the base in the end mark's place.
    if (frames.length > 0 && frame.first !== frames[0].first + 2 * frames.length) return undefined;
    frames.push(frame);
    if (frame.bytes.readUInt32LE(AT.version) === 1) return { frames, last: { offset, bytes: frame.bytes } };
    const end = offset + frame.bytes.length;
    if (bytes.subarray(end, end + END_MARK.length).equals(END_MARK))
      return { frames, last: { offset, bytes: bytes.subarray(offset, end + END_MARK.length) } };
    offset = end;
  }
}

const generationOf = (contents: Contents | undefined): number => contents?.frames.at(-1)?.first ?? 0;

const snapshotsIn = ({ body }: Frame): Snapshot[] =>
  body
    .toString('utf8', 0, body.length - 1)
    .split('\n')
    .map((line) => JSON.parse(line));

const lineOf = (snapshot: Snapshot): string => `${JSON.stringify(snapshot)}\n`;

export interface StoredState {
  store: StateStore;
  /** The newer whole file's base and deltas. Empty if neither is whole. */
  snapshots: Snapshot[];
  /** The files that were there but not whole. */
  unreadable: string[];
}

export class StateStore {
  readonly #builder = new FrameBuilder();
  /** The delta of the last save, which the older file lacks. */
  #lastDelta = '';

  static async read(disk: Disk, dir: string): Promise<StoredState> {
    const found: { slot: Slot; contents: Contents | undefined }[] = [];
    for (const name of ['state.a', 'state.b']) {
      const path = join(dir, name);
      const size = (await disk.stat(path))?.size;
      const bytes =
        size && (await withFile(disk.open(path, 'r'), (file) => readAll(file, Buffer.alloc(size), 0)));
      const slot = { path, exists: size !== undefined, capacity: 0 };
      found.push({ slot, contents: bytes ? parse(bytes) : undefined });
    }
    const [older, newer] = found.toSorted((a, b) => generationOf(a.contents) - generationOf(b.contents));
    const slots = [older.slot, newer.slot];
    return {
      store: new StateStore(disk, slots, generationOf(newer.contents), newer.contents?.last),
      snapshots: newer.contents?.frames.flatMap(snapshotsIn) ?? [],
      unreadable: found.filter(({ slot, contents }) => slot.exists && !contents).map(({ slot }) => slot.path),
    };
  }

  /** `slots` has the older one first. `lastWrite` is the newer one's. */
  private constructor(
    private readonly disk: Disk,
    private readonly slots: Slot[],
    private generation: number,
    private lastWrite: Contents['last'] | undefined,
  ) {}

  /** Starts a run with a new base in both files. The caller syncs the folder. */
  async prepare(ledger: Ledger): Promise<void> {
    const { lastWrite } = this;
    this.lastWrite = undefined;
    // The newer is about to be the only whole one, and its writer may have died before the sync, or after a failed one.
    if (lastWrite) await this.#write(this.slots[1], lastWrite.bytes, lastWrite.offset);
    await this.#save(ledger);
    await this.#save(ledger);
  }

  /**
   * Stores the ledger as it is now. `beforeWrite` runs once the snapshot is taken. One call at a time.
   * After a failure the same file is written again, so the other stays whole.
   */
  save(ledger: Ledger, beforeWrite: () => Promise<void>): Promise<void> {
    const wasOpen = this.slots[0].file !== undefined;
    const saving = this.#save(ledger, beforeWrite);
    // The fault may be the descriptor's alone, as when its file was deleted.
    return wasOpen ? saving.catch(() => this.#save(ledger, beforeWrite)) : saving;
  }

  /** After the next two saves, neither file holds anything that has left the ledger. Not during a save. */
  wipe(): void {
    for (const slot of this.slots) Object.assign(slot, { end: undefined, wipes: true });
  }

  /** A later save opens the files again, and gives each a new base. */
  async close(): Promise<void> {
    for (const slot of this.slots) {
      const { file } = slot;
      slot.file = slot.end = undefined;
      await file?.close().catch(() => {}); // All that counts in it is synced.
    }
  }

  async #save(ledger: Ledger, beforeWrite?: () => Promise<void>): Promise<void> {
    const [slot] = this.slots;
    try {
      const delta = lineOf(ledger.takeDelta());
      let offset = slot.end ?? Infinity;
      let frame = this.#seal(this.#lastDelta + delta);
      // The state grows by no more than its deltas, so the other half leaves it room to double.
      if (offset + frame.length + END_MARK.length > slot.capacity / 2) {
        offset = 0;
        frame = this.#seal(lineOf(ledger.snapshot()));
      }
      const bytes = Buffer.concat([frame, END_MARK]);
      this.#lastDelta = delta;
      await beforeWrite?.();
      await this.#write(slot, bytes, offset);
      slot.end = offset + frame.length;
      freeIfLarge(bytes);
    } catch (error) {
      ledger.changed = true;
      await this.close();
      throw error;
    }
    this.generation++;
    this.slots.reverse();
  }

  #seal(lines: string): Buffer {
    const record = Buffer.from(lines);
    this.#builder.reset();
    this.#builder.add(record, 0, record.length, this.#builder.label('', ['state']));
    freeIfLarge(record);
    return this.#builder.seal(this.generation + 1, Date.now());
  }

  async #write(slot: Slot, bytes: Buffer, offset: number): Promise<void> {
    if (!slot.file) {
      slot.file = await this.disk.open(slot.path, slot.exists ? 'r+' : 'w', PRIVATE_FILE);
      slot.exists = true;
      slot.capacity = (await slot.file.stat()).size;
    }
    const { file } = slot;
    await writeAll(file, bytes, offset);
    slot.capacity = Math.max(slot.capacity, offset + bytes.length);
    if (slot.wipes) await writeAll(file, Buffer.alloc(slot.capacity - bytes.length), bytes.length);
    if (offset === 0 && slot.capacity < Math.max(MIN_CAPACITY, 3 * bytes.length)) {
      const spare = Buffer.alloc(Math.max(MIN_CAPACITY, 4 * bytes.length) - slot.capacity);
      // On a full disk the snapshot matters more than room for later ones.
      slot.capacity += await file.write(spare, slot.capacity).catch(() => 0);
    }
    await file.sync();
    slot.wipes = false;
  }
}
