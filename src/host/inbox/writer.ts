// Appends lines to this process's inbox files. What `write` has taken survives any death of the process, and
// what `sync` has covered survives power loss. A file that this writer closes ends in a whole line.
// A file may be deleted while it is open, with the whole spool: what it got since then is written again.
import * as fs from 'node:fs';
import { join } from 'node:path';
import type { Config } from '../../config/schema.js';
import { Redactor } from '../../ingest/redact/redactor.js';
import { NEWLINE } from '../../json/ascii.js';
import { inboxFolder, isOurs, prepareFolder, syncFolder } from '../../spool/folder.js';
import {
  fileName,
  type Header,
  headerLine,
  MAX_RECORD,
  namesIn,
  newWriterName,
  TEMP_SUFFIX,
} from '../../spool/inbox/files.js';
import { digestOf } from '../../spool/inbox/step-notes.js';
import { PRIVATE_FILE } from '../../spool/segment-files.js';
import { realDisk, withFile, writeAllSync } from '../../support/disk.js';
import { tryLock } from '../../support/file-lock.js';
import { describeError, ignoring } from '../../support/text.js';
import { formatSize, KiB, MiB } from '../../support/units.js';
import { Mutex } from '../../support/wait.js';
import { EarlySteps, earlySteps } from './early-steps.js';
import { freeBytes, keepReserve } from './room.js';
import { wakeOwner } from './wakeup.js';

/** A file is removed only as a whole, so each must be a small part of what the inboxes may hold. */
const fileBytes = (inboxMaxSize: number): number => Math.min(8 * MiB, inboxMaxSize / 64);
/** Inboxes may hold this much on a disk that is below `minFree`, so that records still pass through. */
const PASSING_BYTES = 32 * MiB;
/** There they also hold no more than so many times what is still free, which the spool needs to drain them. */
const MAX_USED_PER_FREE = 7;
/** So much is always tried, since root can write to a disk that shows nothing free. */
const MIN_PASSING_BYTES = 256 * KiB;
/** A file takes at most this share of the free space before the disk is measured again, as others write too. */
const FREE_SHARE = 1 / 16;
const GROUP_READABLE = 0o640;
/** How soon after a write its file is looked for. What was written so long before a deletion may come twice. */
const LOOK_MS = 100;
/** How long lines are refused, after a failure, without another try. */
export const RETRY_MS = 100;

/** Whole lines, with their secrets hidden, that the inbox did not take. */
export interface Refusal {
  lines: Buffer;
  reason: string;
}

interface OpenFile {
  path: string;
  descriptor: number;
  size: number;
  /** Its size when it was last seen to have its name. */
  seenSize: number;
  /** No write begins at or past this size. */
  limit: number;
}

export interface WriterOptions {
  keyed?: boolean;
  /** Syncs each write before it returns. */
  fsync?: boolean;
  /** Gets lines that `write` took, if their file was deleted and no other takes them. The next `sync` fails too. */
  refusedLate?: (refusal: Refusal) => void;
}

const bytesOf = (lines: string | Buffer): Buffer => (typeof lines === 'string' ? Buffer.from(lines) : lines);

export class InboxWriter {
  readonly #name = newWriterName();
  readonly #folder: string;
  readonly #fsync: boolean;
  readonly #refusedLate: WriterOptions['refusedLate'];
  readonly #header: Header;
  readonly #syncs = new Mutex();
  readonly #unsynced = new Set<string>();
  #limits!: Config['spool'];
  #config!: Config;
  #redactor: Redactor | undefined;
  /** They redact too. */
  #steps: EarlySteps | undefined;
  #nextSync: Promise<void> | undefined;
  #file: OpenFile | undefined;
  #look: NodeJS.Timeout | undefined;
  #files = 0;
  #filesWithSyncedNames = 0;
  #failure: { reason: string; at: number } | undefined;
  /** Why lines were refused late since the last sync, if any were. */
  #lateReason: string | undefined;

  constructor(config: Config, { keyed = false, fsync = false, refusedLate }: WriterOptions = {}) {
    this.#folder = inboxFolder(config.spool.dir);
    this.#fsync = fsync;
    this.#refusedLate = refusedLate;
    this.#header = { keyed, levels: {}, overflowed: 0 };
    this.follow(config);
  }

  follow(config: Config): void {
    const { spool, redact } = config;
    const steps = earlySteps(config).map(digestOf);
    this.#config = config;
    this.#limits = spool;
    this.#redactor = redact.length > 0 ? new Redactor(redact) : undefined;
    if (steps.length > 0 || this.#steps) this.describe({ steps: steps.length > 0 ? steps : undefined });
  }

  /** Tells the spool's owner what holds for later lines. */
  describe(facts: Partial<Pick<Header, 'levels' | 'system' | 'printed' | 'steps'>>): void {
    this.#rescueLate();
    Object.assign(this.#header, facts);
    this.#steps = this.#header.steps && new EarlySteps(this.#config, this.#header);
    this.#closeFile();
  }

  /** Counts records that went to stderr. The spool's owner learns of them with the next file. */
  countOverflow(records: number): void {
    this.#header.overflowed += records;
  }

  /** Takes whole lines. It never throws. */
  write(text: string | Buffer): Refusal | undefined {
    return this.writeAgain(
      this.#steps?.apply(bytesOf(text)) ?? this.#redactor?.redact(bytesOf(text)) ?? text,
    );
  }

  /** As `write`, for the lines of a refusal, which have been through the steps. */
  writeAgain(lines: string | Buffer): Refusal | undefined {
    const size = Buffer.byteLength(lines);
    if (size > MAX_RECORD)
      return { lines: Buffer.from(lines), reason: `a record is larger than ${formatSize(MAX_RECORD)}` };
    if (this.#failure && performance.now() - this.#failure.at < RETRY_MS)
      return { lines: Buffer.from(lines), reason: this.#failure.reason };
    if (this.#file && this.#file.size >= this.#file.limit) this.#rescueLate();
    const refusal = this.#append(lines, size);
    if (this.#fsync) return refusal ?? this.#rescue();
    this.#look ??= setTimeout(() => this.#rescueLate(), LOOK_MS).unref();
    return refusal;
  }

  /** Resolves when all that was written is synced, here or in the spool. Callers at one time share a sync. */
  sync(): Promise<void> {
    this.#nextSync ??= this.#syncs.run(async () => {
      this.#nextSync = undefined;
      this.#rescueLate();
      const reason = this.#lateReason;
      this.#lateReason = undefined;
      if (reason) throw new Error(`the inbox was deleted, and no other can be written: ${reason}`);
      wakeOwner(this.#limits.dir);
      const paths = [...this.#unsynced];
      const files = this.#files;
      this.#unsynced.clear();
      // The owner removes a file only once its records are synced in the spool.
      for (const path of paths)
        await withFile(realDisk.open(path, 'r+'), (file) => file.sync()).catch(ignoring('ENOENT'));
      if (files > this.#filesWithSyncedNames) await realDisk.syncDirectory(this.#folder);
      this.#filesWithSyncedNames = files;
    });
    return this.#nextSync;
  }

  /** Lets the owner finish with all that was written. A later write starts a new file. */
  seal(): void {
    this.#rescueLate();
    this.#closeFile();
    wakeOwner(this.#limits.dir);
    if (this.#header.overflowed === 0) return;
    try {
      this.#create(0);
      this.#closeFile();
    } catch {
      // The disk has no room even for the count, which the app has been told.
    }
  }

  #append(lines: string | Buffer, size: number): Refusal | undefined {
    let done = 0;
    try {
      const file = this.#file && this.#file.size < this.#file.limit ? this.#file : this.#roll();
      if (typeof lines === 'string') done = fs.writeSync(file.descriptor, lines, file.size);
      if (done < size) {
        const { end, error } = writeAllSync(file.descriptor, bytesOf(lines), {
          start: done,
          position: file.size,
        });
        done = end;
        if (error) throw error;
      }
      if (this.#fsync) fs.fdatasyncSync(file.descriptor);
      else this.#unsynced.add(file.path);
      file.size += size;
      this.#failure = undefined;
      return undefined;
    } catch (error) {
      // When it was the sync that failed, none of the lines can be counted on.
      return this.#refuse(Buffer.from(lines), done < size ? done : 0, describeError(error));
    }
  }

  /** If the open file has been deleted, moves what it got since it was last seen into a new one. */
  #rescue(): Refusal | undefined {
    clearTimeout(this.#look);
    this.#look = undefined;
    const file = this.#file;
    if (!file) return undefined;
    const { path, descriptor, size, seenSize } = file;
    file.seenSize = size;
    if (size === seenSize || fs.existsSync(path)) return undefined;
    const lines = Buffer.allocUnsafe(size - seenSize);
    try {
      fs.readSync(descriptor, lines, 0, lines.length, seenSize);
    } catch (error) {
      return this.#refuse(lines.subarray(0, 0), 0, describeError(error));
    }
    this.#closeFile();
    return this.#append(lines, lines.length);
  }

  /** For lines whose `write` has returned. */
  #rescueLate(): void {
    const refusal = this.#rescue();
    if (!refusal) return;
    this.#lateReason = refusal.reason;
    this.#refusedLate?.(refusal);
  }

  #roll(): OpenFile {
    this.#closeFile();
    if (!fs.existsSync(this.#folder)) prepareFolder(this.#limits);
    const { inboxMaxSize, minFree } = this.#limits;
    const paths = new Set(namesIn(this.#folder).map((name) => join(this.#folder, name)));
    let used = 0;
    for (const path of paths) used += fs.lstatSync(path, { throwIfNoEntry: false })?.size ?? 0;
    for (const path of this.#unsynced) if (!paths.has(path)) this.#unsynced.delete(path);
    if (used >= inboxMaxSize) throw new Error('the inboxes have reached spool.inboxMaxSize');
    keepReserve(this.#limits.dir);
    const free = freeBytes(this.#folder);
    const passing = Math.min(PASSING_BYTES, Math.max(MIN_PASSING_BYTES, MAX_USED_PER_FREE * free));
    if (free < minFree && used >= passing) throw new Error('the disk has less room than spool.minFree');
    const share = Math.max(16 * KiB, free * FREE_SHARE);
    return this.#create(Math.min(fileBytes(inboxMaxSize), inboxMaxSize - used, share));
  }

  #create(limit: number): OpenFile {
    const path = join(this.#folder, fileName(this.#name, this.#files));
    const header = headerLine(this.#header);
    const descriptor = fs.openSync(path + TEMP_SUFFIX, 'w+', PRIVATE_FILE);
    try {
      if (!tryLock(descriptor, path, 'exclusive')) throw new Error(`${path + TEMP_SUFFIX} is locked`);
      if (!isOurs(this.#folder)) this.#handOver(descriptor);
      fs.writeFileSync(descriptor, header);
      fs.renameSync(path + TEMP_SUFFIX, path);
    } catch (error) {
      fs.closeSync(descriptor);
      fs.rmSync(path + TEMP_SUFFIX, { force: true });
      throw error;
    }
    this.#files++;
    this.#header.overflowed = 0;
    const size = Buffer.byteLength(header);
    this.#file = { path, descriptor, size, seenSize: size, limit };
    if (this.#fsync) syncFolder(this.#folder);
    return this.#file;
  }

  /** Makes the file readable for the user who runs the spool. */
  #handOver(descriptor: number): void {
    if (process.geteuid?.() === 0) fs.fchownSync(descriptor, fs.statSync(this.#folder).uid, -1);
    else fs.fchmodSync(descriptor, GROUP_READABLE);
  }

  /** The whole lines among the `written` bytes stay, since the owner may have read them already. */
  #refuse(lines: Buffer, written: number, reason: string): Refusal {
    const kept = lines.subarray(0, written).lastIndexOf(NEWLINE) + 1;
    if (this.#file && kept > 0) this.#unsynced.add(this.#file.path);
    this.#closeFile(written > kept ? kept : undefined);
    this.#failure = { reason, at: performance.now() };
    return { lines: lines.subarray(kept), reason };
  }

  /** With `kept`, the last write is cut to so many bytes. */
  #closeFile(kept?: number): void {
    if (!this.#file) return;
    const { path, descriptor, size } = this.#file;
    this.#file = undefined;
    try {
      try {
        if (kept !== undefined) fs.ftruncateSync(descriptor, size + kept);
      } finally {
        fs.closeSync(descriptor);
      }
      fs.utimesSync(path, new Date(), new Date()); // A lock's end raises no event that would wake the owner.
    } catch {
      // The owner sets a torn line aside, and looks at each file now and then.
    }
  }
}
