// The files that a source knows, with their checkpoints and a bounded number of open descriptors.
import type { DescriptorBudget, DescriptorHolder } from '../budgets/descriptors.js';
import type { Framer } from '../framing/framer.js';
import type { Checkpoint } from './checkpoints.js';
import { type Content, openContent } from './content.js';
import type { Entry } from './entry.js';
import { isGzip } from './rotation/names.js';

export class KnownFile {
  /** The next byte to read. The framer holds those from `saved.offset` to here. */
  position: number;
  framer: Framer | undefined;
  /** The path by which `paths` leads to it now, if it does. */
  matchedAs: string | undefined;
  /** How it looked when its fingerprint was last checked. */
  checked: Entry | undefined;
  /** True when it is no longer in its folder. It can still be read while its descriptor is open. */
  gone = false;
  /** For a gzip file: the size at which it could not be unpacked to its end. */
  damagedAt: number | undefined;
  /** The furthest that it was read in this run. Bytes before that are no sign of life when they are read again. */
  furthest = 0;
  /** Where reading stands before a run of NULs, and what is known of that run. */
  nuls: { at: number; size: number; seenAt: number; reachEnd: boolean } | undefined;
  /** The logger's file before this one, under another name. It is read up to `size` before this one starts. */
  follows: { file: KnownFile; size: number } | undefined;
  /** When it last gave bytes, or was rotated. */
  activeAt = performance.now();

  constructor(
    readonly key: string,
    public saved: Checkpoint,
  ) {
    this.position = saved.offset;
  }

  get name(): string {
    return this.matchedAs ?? this.saved.log;
  }

  get hasUnread(): boolean {
    const { path, size, unpacked, fingerprint } = this.saved;
    if (this.nuls?.reachEnd && this.nuls.at === this.position && this.nuls.size === size) return false;
    return isGzip(path) ? unpacked !== size || this.position < fingerprint.length : this.position < size;
  }
}

export class KnownFiles implements DescriptorHolder {
  /** The files that are gone, and have given all that they could. Their checkpoints wait for them to turn up. */
  readonly missing = new Set<KnownFile>();
  readonly #all = new Set<KnownFile>();
  readonly #byLog = new Map<string, KnownFile[]>();
  /** The least recently used comes first. */
  readonly #open = new Map<KnownFile, Content>();
  #changes: Record<string, unknown> | undefined;
  #lastOrder = 0;
  /** The file that was opened last. It may be in the middle of a read. */
  #inUse: KnownFile | undefined;
  /** The one file that is open although the budget had no descriptor for it. */
  #overBudget: KnownFile | undefined;
  /** The file for which a descriptor is wanted ahead of its turn. Only one with less to lose gives way to it. */
  #wantedEarly: KnownFile | undefined;

  constructor(private readonly descriptors: DescriptorBudget) {}

  [Symbol.iterator](): Iterator<KnownFile> {
    return this.#all.values();
  }

  has(file: KnownFile): boolean {
    return this.#all.has(file);
  }

  /** The files of one log, oldest first. */
  ofLog(log: string): readonly KnownFile[] {
    return this.#byLog.get(log) ?? [];
  }

  /** The file that has the log's name now. */
  liveOf(log: string): KnownFile | undefined {
    return this.ofLog(log).findLast(({ saved }) => !saved.rotated);
  }

  predecessorOf(file: KnownFile): KnownFile | undefined {
    const files = this.ofLog(file.saved.log);
    return files[files.lastIndexOf(file) - 1];
  }

  restore(key: string, saved: Checkpoint): KnownFile {
    const file = new KnownFile(key, saved);
    file.gone = saved.missingSince !== undefined;
    if (file.gone) this.missing.add(file);
    else this.#joinLog(file);
    this.#lastOrder = Math.max(this.#lastOrder, saved.order);
    return file;
  }

  /** Adds a file as the newest of its log. One that was known before keeps its `key`. */
  add(saved: Omit<Checkpoint, 'order'>, key?: string): KnownFile {
    const order = this.#nextOrder();
    const file = this.restore(key ?? `${saved.inode}@${order}`, { ...saved, order });
    this.store(file.key, file.saved);
    return file;
  }

  update(file: KnownFile, changes: Partial<Checkpoint>): void {
    file.saved = { ...file.saved, ...changes };
    this.store(file.key, file.saved);
  }

  /** Makes a file the newest of another log. */
  rename(file: KnownFile, log: string, home: string): void {
    this.#leaveLog(file);
    this.update(file, { log, home, order: this.#nextOrder() });
    this.#joinLog(file);
  }

  /** Keeps only the checkpoint of a file that is gone. */
  markMissing(file: KnownFile): void {
    this.#drop(file);
    this.missing.add(file);
    this.update(file, { offset: file.position, state: undefined, missingSince: Date.now() });
  }

  /** Puts a file that has turned up back in its place among those of its log. */
  bringBack(file: KnownFile): void {
    if (this.missing.delete(file)) this.#joinLog(file);
  }

  remove(file: KnownFile): void {
    this.#drop(file);
    this.store(file.key, null);
  }

  store(key: string, value: unknown): void {
    this.#changes ??= {};
    this.#changes[key] = value;
  }

  /** The checkpoints that have changed since the last call, for the next `accept`. */
  takeChanges(): Record<string, unknown> | undefined {
    const changes = this.#changes;
    this.#changes = undefined;
    return changes;
  }

  /** Undefined unless the file is open already. */
  contentOf(file: KnownFile): Content | undefined {
    return this.#open.get(file);
  }

  /** Valid until another file is opened. Undefined if the file is gone and was not open. */
  open(file: KnownFile): Content | undefined {
    this.#inUse = file;
    let content = this.#open.get(file);
    if (!content && !file.gone) {
      if (this.#overBudget && !this.#overBudget.gone) this.close(this.#overBudget);
      // Reading must go on even if deleted files hold every descriptor.
      content = this.#openNew(file, this.descriptors.tryAcquire(this));
    }
    if (content && this.#open.delete(file)) this.#open.set(file, content);
    return content;
  }

  /** An open file can be finished even if it is deleted before its turn comes. False if there is no room. */
  openIfRoom(file: KnownFile): boolean {
    if (this.#open.has(file) || file.gone) return true;
    this.#wantedEarly = file;
    const isGranted = this.descriptors.tryAcquire(this);
    this.#wantedEarly = undefined;
    if (isGranted) this.#openNew(file, true);
    return isGranted;
  }

  closeIdle(): boolean {
    for (const file of this.#open.keys()) {
      // The descriptor is the only way to a file that is gone.
      if (file.gone || file === this.#inUse || file === this.#overBudget) continue;
      if (this.#wantedEarly && (file.hasUnread || !this.#wantedEarly.hasUnread)) return false;
      this.close(file);
      return true;
    }
    return false;
  }

  close(file: KnownFile): void {
    const content = this.#open.get(file);
    if (!content) return;
    this.#open.delete(file);
    if (file === this.#overBudget) this.#overBudget = undefined;
    else this.descriptors.release(this);
    content.close();
  }

  #openNew(file: KnownFile, isGranted: boolean): Content | undefined {
    let content: Content | undefined;
    try {
      content = openContent(file.saved);
    } finally {
      if (content) this.#open.set(file, content);
      else if (isGranted) this.descriptors.release(this);
    }
    if (content && !isGranted) this.#overBudget = file;
    return content;
  }

  #drop(file: KnownFile): void {
    this.#leaveLog(file);
    this.#all.delete(file);
    this.missing.delete(file);
    this.close(file);
  }

  /** Orders follow the clock so that those of different sources can be compared. */
  #nextOrder(): number {
    this.#lastOrder = Math.max(this.#lastOrder + 1, Date.now() * 1000);
    return this.#lastOrder;
  }

  #joinLog(file: KnownFile): void {
    this.#all.add(file);
    const files = [...this.ofLog(file.saved.log), file].sort((a, b) => a.saved.order - b.saved.order);
    this.#byLog.set(file.saved.log, files);
  }

  #leaveLog(file: KnownFile): void {
    const { log } = file.saved;
    const others = this.ofLog(log).filter((other) => other !== file);
    if (others.length > 0) this.#byLog.set(log, others);
    else this.#byLog.delete(log);
  }
}
