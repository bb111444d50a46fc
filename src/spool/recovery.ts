// Opening a spool: the last snapshot, then the frames written since. Older segments are not read,
// so a restart takes no longer on a large backlog. Nothing is changed until all has been read.
import { randomBytes } from 'node:crypto';
import { makeDurableDirectory, readAll, withFile, writeAll } from '../support/disk.js';
import { formatSize } from '../support/units.js';
import { addShare } from './frame.js';
import { countBefore, Ledger, newSegment, type Segment } from './ledger.js';
import {
  type Piece,
  PRIVATE_FOLDER,
  type SegmentFile,
  type SegmentFiles,
  SegmentScanner,
} from './segment-files.js';
import { StateStore, type StoredState } from './state-store.js';

export class Recovery {
  readonly ledger: Ledger;
  readonly store: StateStore;
  /** The names of segments that are gone, though they owed records. */
  readonly missing: string[] = [];
  readonly #scanner = new SegmentScanner();
  readonly #repairs: (() => Promise<void> | void)[] = [];

  static async read(files: SegmentFiles): Promise<Recovery> {
    const recovery = new Recovery(files, await StateStore.read(files.disk, files.dir));
    await recovery.#readSegments();
    await files.countDamaged();
    return recovery;
  }

  private constructor(
    private readonly files: SegmentFiles,
    private readonly stored: StoredState,
  ) {
    const { store, snapshots } = stored;
    this.ledger = new Ledger(snapshots[0]?.id ?? randomBytes(6).toString('hex'), snapshots);
    this.store = store;
  }

  /** Whether the state files are unreadable, so that the ledger holds only what the segments tell. */
  get isRebuilt(): boolean {
    return this.stored.snapshots.length === 0 && this.stored.unreadable.length > 0;
  }

  /** Leaves the disk so that all that the ledger says survives power loss. */
  async repair(): Promise<void> {
    const { disk, dir, folder } = this.files;
    this.#reportUnreadableState();
    await makeDurableDirectory(disk, dir, PRIVATE_FOLDER);
    await makeDurableDirectory(disk, folder, PRIVATE_FOLDER);
    // The last process may have died between making a name and syncing it.
    await disk.syncDirectory(folder);
    for (const repair of this.#repairs) await repair();
    // A frame whose write had failed may yet turn up after power loss. Using up its number keeps it from counting.
    this.ledger.next++;
    await this.store.prepare(this.ledger);
    await disk.syncDirectory(dir);
  }

  /** Power loss can tear the one file that is being written, and nothing relies on a snapshot before it is synced. */
  #reportUnreadableState(): void {
    const { snapshots, unreadable } = this.stored;
    const { report } = this.files;
    const names = unreadable.join(' or ');
    if (unreadable.length === 0) return;
    if (snapshots.length > 0)
      report.say(`${names} was not written to its end, or is damaged; the other state file is used`);
    else if (unreadable.length > 1 || this.ledger.segments.length > 0)
      report.say(`cannot use ${names}; going by what the segments hold, so some records may be repeated`);
  }

  async #readSegments(): Promise<void> {
    const { ledger, files } = this;
    const known = ledger.segments;
    const remembered = new Set(known);
    const snapshotNext = ledger.next;
    const current = this.#withoutReplaced(await files.list());
    ledger.reset([]);
    for (const [index, file] of current.entries()) {
      const parts = known.slice(
        countBefore(known, file.first),
        countBefore(known, file.next ?? file.first + 1),
      );
      for (const part of parts) remembered.delete(part);
      const segment = await this.#describe(file, parts);
      // After a failed write, a new segment takes over from the number that failed.
      const limit = file.next ?? current[index + 1]?.first ?? Infinity;
      const forgotten = parts.length === 0 && file.first < snapshotNext;
      if (!forgotten) ledger.add(segment);
      if (!forgotten && limit > snapshotNext) await this.#replay(segment, file, limit);
      if (!forgotten && segment.size === 0) ledger.replace([segment]);
      if (forgotten || segment.size === 0) this.#repairs.push(() => files.remove(file.name));
    }
    for (const { name, owed } of remembered) {
      if (owed.size === 0) continue;
      this.missing.push(name);
      this.#repairs.push(() =>
        files.report.say(`${files.path(name)} is missing, with records for ${[...owed.keys()].join(', ')}`),
      );
    }
  }

  #withoutReplaced(files: SegmentFile[]): SegmentFile[] {
    let covered = 0;
    return files.filter((file) => {
      if (file.first < covered) {
        this.#repairs.push(() => this.files.remove(file.name));
        return false;
      }
      covered = file.next ?? 0;
      return true;
    });
  }

  /** `parts` is what the snapshot has in the file's range: the file itself, or those that were compacted into it. */
  async #describe({ name, first, next }: SegmentFile, parts: Segment[]): Promise<Segment> {
    const size =
      next === undefined ? parts[0]?.size : (await this.files.disk.stat(this.files.path(name)))?.size;
    const segment = newSegment(name, first, next ?? parts[0]?.next, size);
    if (parts[0]?.name === name) segment.owedWhenCompacted = parts[0].owedWhenCompacted;
    if (parts.some(({ purged }) => purged)) segment.purged = true;
    for (const { owed } of parts)
      for (const [destination, share] of owed) addShare(segment.owed, destination, share);
    return segment;
  }

  async #replay(segment: Segment, { next: compactedTo }: SegmentFile, limit: number): Promise<void> {
    const { ledger, files } = this;
    const flaws: Piece[] = [];
    let last: Piece | undefined;
    await withFile(files.open(segment.name, 'r'), async (file) => {
      const { size } = await file.stat();
      for await (const piece of this.#scanner.scan(file, compactedTo ? 0 : segment.size, size)) {
        const { frame } = piece;
        if (!frame || frame.cut) flaws.push(piece);
        else if (frame.first >= ledger.next && frame.next <= limit) {
          // A cursor's totals mean nothing without the snapshot that they count on from.
          const changes = frame.manifest.changes.filter(
            (change) => this.stored.snapshots.length > 0 || !('cursor' in change),
          );
          ledger.enter(frame, segment, piece.end, changes);
          last = piece;
        }
      }
    });
    if (compactedTo) {
      segment.next = compactedTo;
      ledger.next = Math.max(ledger.next, compactedTo);
    }
    if (last || flaws.length > 0) this.#repairs.push(() => this.#repairSegment(segment, last, flaws));
  }

  /** Only one write is ever unsynced, so a flaw after the last good frame is a torn write, and one before it is damage. */
  async #repairSegment({ name, size }: Segment, last: Piece | undefined, flaws: Piece[]): Promise<void> {
    const { files } = this;
    await withFile(files.open(name, 'r+'), async (file) => {
      for (const flaw of flaws) if (flaw.offset < size) await files.setAside(file, name, flaw);
      const torn = (await file.stat()).size - size;
      if (torn > 0) {
        files.report.say(
          `cut ${formatSize(torn)} of an unfinished write from the end of ${files.path(name)}`,
        );
        await file.truncate(size);
      }
      // The last frame may be only in the page cache, and after a failed sync only a new write gets it out.
      if (last) {
        const frame = await readAll(file, Buffer.allocUnsafe(last.end - last.offset), last.offset);
        await writeAll(file, frame, last.offset);
      }
      await file.sync();
    });
  }
}
