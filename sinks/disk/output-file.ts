// One path that the sink appends to. Whatever changes the file is done under its lock.
// Invariant: `state` is true of the disk at every moment, so a checkpoint may be taken at any time; and
// before a byte is written to a file, a stored checkpoint names that file and an offset at or before the byte,
// with no other writer's lines between the two.
import { dirname, relative } from 'node:path';
import { type Disk, type FileInfo, makeDurableDirectory, writeAll } from '../../src/support/disk.js';
import { describeError } from '../../src/support/text.js';
import type { Archive } from './archive.js';
import { endsLine, finishLastLine } from './last-line.js';
import { followLinks } from './links.js';
import type { RotateOptions } from './options.js';
import { isSameFile, type Position, recover } from './recovery.js';
import { firstIndex, hasEqualLines, linesOf, type Share } from './share.js';
import { type LockedFile, SharedFile } from './shared-file.js';
import type { SteadyClock } from './steady-clock.js';
import { openStream, type Stream, writeStream } from './stream.js';

export interface FileState {
  /** This path's records with lower sequence numbers are written and synced. */
  readonly next: number;
  /** Records from `next` on may stand past it. Absent when none can have been written. */
  readonly position?: Position;
  /** When the file that `position` and `since` are about was made. */
  readonly bornMs?: number;
  /** When the file's first record was accepted, for `rotate.every`. */
  readonly since?: number;
  /** The permissions of the last file of a sink that rotates, which its successor takes. */
  readonly mode?: number;
  /** Whether someone else has written to the path since the last clean stop. */
  readonly hasOtherWriter?: boolean;
}

export interface OutputContext {
  baseDir: string;
  disk: Disk;
  /** Whether a record with a number below `next` is a repeat. */
  exclusive: boolean;
  clock: SteadyClock;
  rotate: RotateOptions | undefined;
  archive: Archive | undefined;
  /** Stores every file's state. */
  save(): Promise<void>;
  /** How many saves have begun, and the number of the latest that is done. */
  saves: { begun: number; done: number };
}

export class OutputFile {
  state: FileState;
  readonly path: string;
  /** The path as the checkpoint has it: relative to the config's folder. */
  readonly name: string;
  readonly #output: OutputContext;
  readonly #shared: SharedFile;
  #stream: Stream | undefined;
  /** Whether records that are still owed may stand past the position. */
  #inDoubt = true;
  /** The file's size when recovery began, while that goes on over several batches. */
  #sizeInDoubt = Infinity;
  /** Whether the position is at the start of a line, in a file whose name is synced. */
  #claimed = false;
  /** The number of the first save that has the claim. */
  #claimSave = 0;
  /** Whether it was given records since `rotateIfOver` last looked. */
  #busy = false;

  constructor(path: string, state: FileState, output: OutputContext) {
    this.path = path;
    this.name = relative(output.baseDir, path);
    this.state = state;
    this.#output = output;
    this.#shared = new SharedFile(output.disk, path);
  }

  /** Resolves once each record is in the file, once, and synced. After a failure it may be called again. */
  async write(share: Share, signal: AbortSignal): Promise<void> {
    this.#busy = true;
    const next = this.#output.exclusive ? this.state.next : 0;
    let from = firstIndex(share, 0, (index) => share.sequence(index) >= next);
    try {
      if (this.#inDoubt && from < share.count) from = await this.#recover(share, from, signal);
      while (from < share.count) {
        const held = await this.#shared.lock(this.state.mode, signal);
        if (!held) return await this.#writeToStream(share, from, signal);
        from = await this.#append(held, share, from);
        this.#shared.unlock();
      }
    } catch (error) {
      this.#claimed = false;
      await this.close();
      throw new Error(`cannot write ${this.path}: ${describeError(error)}`, { cause: error });
    }
  }

  /** Does the part of `write` that a save must follow, so that many files can share one save. `write` reports its failures. */
  async claimAhead(share: Share, signal: AbortSignal): Promise<void> {
    const { next, position } = this.state;
    if (this.#claimed || (this.#inDoubt && position) || share.sequence(0) < next) return;
    try {
      const held = await this.#shared.lock(this.state.mode, signal);
      this.#inDoubt = false;
      if (held) await this.#claim(held, share.acceptedAt(0));
      this.#shared.unlock();
    } catch {
      await this.closeFile();
    }
  }

  /** Rotates the file at the path, if there is one and `isDue` says so once it is locked. */
  async rotate(signal: AbortSignal, isDue = (): boolean => true): Promise<void> {
    const { disk } = this.#output;
    if (!(await disk.stat(this.path))?.size) return this.#update({ since: undefined });
    try {
      const held = await this.#shared.lock(this.state.mode, signal);
      if (!held?.info.size) return;
      this.#adopt(held.info);
      if (!isDue()) return;
      if (!(await endsLine(held.file, held.info.size))) await finishLastLine(disk, this.path, held);
      await this.#rotate(held.info);
    } finally {
      await this.#shared.close();
    }
  }

  /** Rotates an idle file whose period or day is over. One in doubt must be mended first. */
  async rotateIfOver(dayIsOver: boolean, signal: AbortSignal): Promise<void> {
    const { since, position } = this.state;
    const idle = !this.#busy;
    this.#busy = false;
    if (!idle || since === undefined || (this.#inDoubt && position)) return;
    const isDue = (): boolean => dayIsOver || this.#output.clock.now() >= this.#periodEnd();
    if (isDue()) await this.rotate(signal, isDue);
  }

  /** Gives up the position, unless it is in doubt, so that what others write next is never taken for ours. */
  dropPosition(): void {
    if (!this.#inDoubt) this.#update({ position: undefined, hasOtherWriter: undefined });
  }

  /** Frees the descriptor of a regular file. A pipe stays open, since its reader would see the end. */
  closeFile(): Promise<void> {
    return this.#shared.close();
  }

  async close(): Promise<void> {
    await this.closeFile();
    await this.#stream?.close().catch(() => {});
    this.#stream = undefined;
  }

  async #recover(share: Share, from: number, signal: AbortSignal): Promise<number> {
    const { disk } = this.#output;
    const { position, bornMs } = this.state;
    const info = position && (await disk.stat(this.path));
    if (info) this.#noteOtherWriter(info, this.#sizeInDoubt);
    const { hasOtherWriter } = this.state;
    // Lines that repeat may be the other writer's as well as ours. Writing them again loses none.
    if (!position || (hasOtherWriter && hasEqualLines(share))) {
      this.#inDoubt = false;
      return from;
    }
    const skippedNumbers = share.sequence(share.count - 1) + 1 - this.state.next - (share.count - from);
    const dropped = hasOtherWriter ? 0 : Math.max(0, skippedNumbers);
    const unconfirmed = { position, bornMs, share, from, dropped };
    const found = await recover(disk, await followLinks(disk, this.path), unconfirmed, signal);
    this.#inDoubt = found?.more ?? false;
    this.#sizeInDoubt = (found?.more && info?.size) || Infinity;
    if (!found) return from;
    const next = found.from > from ? share.sequence(found.from - 1) + 1 : this.state.next;
    this.#update({ next, position: { ...position, offset: found.offset } });
    return found.from;
  }

  /** Appends as many records as belong in the held file, or rotates it. Returns the first one left. */
  async #append(held: LockedFile, share: Share, from: number): Promise<number> {
    this.#noteOtherWriter(held.info, this.state.position?.offset ?? Infinity);
    const position = (await this.#catchUp(held)) ?? (await this.#claim(held, share.acceptedAt(from)));
    const to = this.#endOfFit(share, from, position.offset);
    if (to === from) {
      await this.#rotate(held.info);
      return from;
    }
    if (this.#output.saves.done < this.#claimSave) await this.#output.save();
    const lines = linesOf(share, from, to);
    this.#inDoubt = true;
    await writeAll(held.file, lines, null);
    await held.file.sync();
    this.#inDoubt = false;
    const end = { ...position, offset: position.offset + lines.length };
    this.#update({ next: share.sequence(to - 1) + 1, position: end });
    return to;
  }

  /** The end of a claimed file that has at most grown by whole lines. */
  async #catchUp({ file, info }: LockedFile): Promise<Position | undefined> {
    const { position, bornMs } = this.state;
    if (!this.#claimed || !position || !isSameFile(info, position.inode, bornMs)) return undefined;
    if (info.size === position.offset) return position;
    if (info.size < position.offset || !(await endsLine(file, info.size))) return undefined;
    this.#update({ position: { ...position, offset: info.size } });
    this.#claimSave = this.#output.saves.begun + 1;
    return this.state.position;
  }

  /** Takes up whatever file is at the path now: new, or replaced, truncated or torn by someone else. */
  async #claim(held: LockedFile, acceptedAt: number): Promise<Position> {
    const { disk, clock, rotate } = this.#output;
    const { file, info } = held;
    const folder = dirname(await followLinks(disk, this.path));
    await makeDurableDirectory(disk, folder);
    const position = { inode: info.inode, offset: await finishLastLine(disk, this.path, held) };
    await file.sync();
    await disk.syncDirectory(folder);
    this.#adopt(info);
    const since = position.offset === 0 ? clock.corrector()(acceptedAt) : this.state.since;
    this.#update({ position, since, mode: rotate && info.mode });
    this.#claimSave = this.#output.saves.begun + 1;
    this.#claimed = true;
    return position;
  }

  #update(changes: Partial<FileState>): void {
    this.state = { ...this.state, ...changes };
  }

  #isKnown(info: FileInfo): boolean {
    return isSameFile(info, this.state.position?.inode ?? info.inode, this.state.bornMs);
  }

  /** Another writer shows by bytes past `ownEnd` in the known file, or by any bytes in a new one. */
  #noteOtherWriter(info: FileInfo, ownEnd: number): void {
    if (info.size > (this.#isKnown(info) ? ownEnd : 0)) this.#update({ hasOtherWriter: true });
  }

  /** Makes the state about this file. One that someone else began is as old as its last change. */
  #adopt(info: FileInfo): void {
    if (!this.#isKnown(info)) this.#update({ position: undefined, since: undefined });
    const since = this.state.since ?? this.#output.clock.corrector()(info.modifiedMs);
    this.#update({ bornMs: info.bornMs, since });
  }

  /** Gives the held file its rotated name. The next record starts a new one. */
  async #rotate({ mode }: FileInfo): Promise<void> {
    this.#claimed = false;
    this.#update({ position: undefined, mode });
    await this.#output.save();
    await this.#output.archive?.take(this.path);
    this.#update({ since: undefined });
    await this.#shared.close();
    this.#output.archive?.tidy();
  }

  /** The first record from `from` on that must go to a new file. An empty file takes any one record. */
  #endOfFit(share: Share, from: number, fileSize: number): number {
    const { size = Infinity, every } = this.#output.rotate ?? {};
    const lastOffset = share.offset(from) + size - fileSize;
    if (!every && share.offset(share.count) <= lastOffset) return share.count;
    const periodEnd = this.#periodEnd();
    const correct = this.#output.clock.corrector();
    return firstIndex(
      share,
      fileSize === 0 ? from + 1 : from,
      (index) => share.offset(index + 1) > lastOffset || correct(share.acceptedAt(index)) >= periodEnd,
    );
  }

  /** A file that was begun in the future, by a clock that has been set back since, counts as begun now. */
  #periodEnd(): number {
    const every = this.#output.rotate?.every;
    if (!every) return Infinity;
    const since = Math.min(this.state.since ?? 0, this.#output.clock.now());
    if (since !== this.state.since) this.#update({ since });
    return (Math.floor(since / every) + 1) * every;
  }

  async #writeToStream(share: Share, from: number, signal: AbortSignal): Promise<void> {
    this.#stream ??= await openStream(this.#output.disk, this.path);
    await writeStream(this.#stream, linesOf(share, from, share.count), signal);
    this.state = { next: share.sequence(share.count - 1) + 1 };
  }
}
