// The files that a source knows, with their checkpoints and a bounded number of open descriptors.
import type { Framer } from '../framing/framer.js';
import type { Checkpoint } from './checkpoints.js';
import { type Content, openContent } from './content.js';
import type { Entry } from './entry.js';
import { isGzip } from './names.js';

const MAX_OPEN_FILES = 256;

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
    return isGzip(path) ? unpacked !== size || this.position < fingerprint.length : this.position < size;
  }
}

export class KnownFiles {
  readonly #all = new Set<KnownFile>();
  readonly #byLog = new Map<string, KnownFile[]>();
  /** The least recently used comes first. */
  readonly #open = new Map<KnownFile, Content>();
  #changes: Record<string, unknown> | undefined;
  #lastOrder = 0;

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

  predecessorOf(file: KnownFile): KnownFile | undefined {
    const files = this.ofLog(file.saved.log);
    return files[files.lastIndexOf(file) - 1];
  }

  restore(key: string, saved: Checkpoint): KnownFile {
    const file = new KnownFile(key, saved);
    this.#all.add(file);
    this.#joinLog(file);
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

  remove(file: KnownFile): void {
    this.#leaveLog(file);
    this.#all.delete(file);
    this.close(file);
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
    const content = this.#open.get(file) ?? (file.gone ? undefined : openContent(file.saved));
    if (!content) return undefined;
    this.#open.delete(file);
    for (const other of this.#open.keys()) {
      if (this.#open.size < MAX_OPEN_FILES) break;
      // The descriptor is the only way to a file that is gone.
      if (!other.gone) this.close(other);
    }
    this.#open.set(file, content);
    return content;
  }

  /** An open file can be finished even if it is deleted before its turn comes. */
  openIfRoom(file: KnownFile): void {
    if (this.#open.size < MAX_OPEN_FILES) this.open(file);
  }

  close(file: KnownFile): void {
    this.#open.get(file)?.close();
    this.#open.delete(file);
  }

  /** Orders follow the clock so that those of different sources can be compared. */
  #nextOrder(): number {
    this.#lastOrder = Math.max(this.#lastOrder + 1, Date.now() * 1000);
    return this.#lastOrder;
  }

  #joinLog(file: KnownFile): void {
    this.#byLog.set(file.saved.log, [...this.ofLog(file.saved.log), file]);
  }

  #leaveLog(file: KnownFile): void {
    const { log } = file.saved;
    const others = this.ofLog(log).filter((other) => other !== file);
    if (others.length > 0) this.#byLog.set(log, others);
    else this.#byLog.delete(log);
  }
}
