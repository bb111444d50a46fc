// A seeded disk that is as unkind as a real one may be: slow, short, full, failing, and able to stop at any operation.
import { basename, dirname } from 'node:path/posix';
import type { Disk, DiskFile, FileInfo, OpenFlags } from '../../src/support/disk.js';
import type { Clock } from './clock.js';
import type { Random } from './random.js';
import { type Entry, File, Folder } from './storage.js';

/** Each is the chance for one operation. */
export interface Faults {
  crash: number;
  error: number;
  syncError: number;
  short: number;
  stall: number;
}

export const NO_FAULTS: Faults = { crash: 0, error: 0, syncError: 0, short: 0, stall: 0 };

const births = new WeakMap<File, number>();

const failure = (code: string, path: string) => ({
  __proto__: Error.prototype,
  code,
  message: `${code}: ${path}`,
});

export class FakeDisk implements Disk {
  faults = NO_FAULTS;
  /** The bytes that files may still grow by. */
  free = Infinity;
  /** Set when the process has died. From then on its operations never end. */
  crashed = false;
  /** Puts some syncs on trial, to learn if they are needed. `covers` is asked in the stack of each sync's caller. */
  trial: { covers(): boolean; omitted: boolean } | undefined;
  readonly #root = new Folder();
  readonly #freedInodes: number[] = [];
  #lastInode = 0;
  readonly #exposed = new Set<string>();
  /** The descriptor that holds each file's lock. */
  readonly #locks = new Map<File, DiskFile>();

  constructor(
    private readonly clock: Clock,
    private readonly random: Random,
  ) {}

  /** Ends the process. A kill leaves the page cache as it is; power loss leaves what was stored. */
  restart(how: 'kill' | 'power loss') {
    this.clock.cancelAll();
    this.crashed = false;
    this.#exposed.clear();
    this.#locks.clear();
    if (how === 'power loss') this.#root.losePower(this.random);
  }

  /** Looks without taking time or failing. */
  find(path: string) {
    let entry: Entry | undefined = this.#root;
    for (const name of path.split('/')) {
      if (name) entry = entry instanceof Folder ? entry.entries.get(name) : undefined;
    }
    return entry;
  }

  /** Every file under a folder, by path. */
  filesIn(path: string): [string, File][] {
    const entry = this.find(path);
    if (entry instanceof File) return [[path, entry]];
    return [...(entry?.entries.keys() ?? [])].flatMap((name) => this.filesIn(`${path}/${name}`));
  }

  folder(path: string) {
    const entry = this.find(path);
    if (!(entry instanceof Folder)) throw failure('ENOENT', path);
    return entry;
  }

  open(path: string, flags: OpenFlags) {
    return this.#operation(path, () => {
      let file = this.find(path);
      if (file instanceof Folder) throw failure('EISDIR', path);
      if (!file) {
        if (flags === 'r' || flags === 'r+') throw failure('ENOENT', path);
        const folder = this.folder(dirname(path));
        file = new File(this.#freedInodes.pop() ?? ++this.#lastInode);
        births.set(file, Date.now());
        folder.change([basename(path), file]);
      } else if (flags === 'w') this.#truncate(file, 0);
      return this.#descriptor(path, file, flags);
    });
  }

  stat(path: string) {
    return this.#operation(path, () => {
      const entry = this.find(path);
      return entry && describe(entry);
    });
  }

  readLink(path: string) {
    return this.#operation(path, () => undefined);
  }

  list(path: string) {
    return this.#operation(path, () => [...this.folder(path).entries.keys()]);
  }

  rename(from: string, to: string) {
    if (dirname(from) !== dirname(to)) throw new Error('the fake disk renames only within a folder');
    return this.#operation(from, () => {
      const entry = this.find(from);
      if (!entry) throw failure('ENOENT', from);
      this.folder(dirname(from)).change([basename(from), undefined], [basename(to), entry]);
    });
  }

  remove(path: string) {
    return this.#operation(path, () => {
      const file = this.find(path);
      if (!(file instanceof File)) return;
      this.free += file.cached.size;
      this.folder(dirname(path)).change([basename(path), undefined]);
    });
  }

  makeDirectory(path: string) {
    return this.#operation(path, () => {
      if (!this.find(path)) this.folder(dirname(path)).change([basename(path), new Folder()]);
    });
  }

  syncDirectory(path: string) {
    return this.#sync(path, () => {
      for (const gone of this.folder(path).sync())
        if (gone.descriptors === 0) this.#freedInodes.push(gone.inode);
    });
  }

  freeBytes(path: string) {
    return this.#operation(path, () => this.free);
  }

  #descriptor(path: string, file: File, flags: OpenFlags): DiskFile {
    let cursor = 0;
    let closed = false;
    file.descriptors++;
    const operation = <T>(allowed: boolean, act: () => T) =>
      this.#operation(path, () => {
        if (closed || !allowed) throw failure('EBADF', path);
        return act();
      });
    const descriptor: DiskFile = {
      read: (into, position) =>
        operation(flags !== 'a' && flags !== 'w', () =>
          file.cached.view(position, position + this.#shorten(into.length)).copy(into),
        ),
      write: (bytes, position) =>
        operation(flags !== 'r', () => {
          const { size } = file.cached;
          const start = flags === 'a' || flags === 'a+' ? size : (position ?? cursor);
          const length = Math.min(this.#shorten(bytes.length), size + this.free - start);
          if (length <= 0 && bytes.length > 0) throw failure('ENOSPC', path);
          file.write(bytes.subarray(0, length), start);
          this.free -= file.cached.size - size;
          if (position === null) cursor += length;
          return length;
        }),
      sync: () =>
        this.#sync(
          path,
          () => file.sync(),
          () => file.failSync(this.random),
        ),
      truncate: (size) => operation(flags !== 'r', () => this.#truncate(file, size)),
      stat: () => operation(true, () => describe(file)),
      tryLock: () => {
        if (!this.#locks.has(file)) this.#locks.set(file, descriptor);
        return this.#locks.get(file) === descriptor;
      },
      unlock: () => {
        if (this.#locks.get(file) === descriptor) this.#locks.delete(file);
      },
      // A close frees the lock even when it reports an error.
      close: () =>
        operation(true, () => {
          closed = true;
          file.descriptors--;
        }).finally(descriptor.unlock),
    };
    return descriptor;
  }

  #sync(path: string, store: () => void, fail = () => {}) {
    const onTrial = this.trial?.covers() ?? false;
    return this.#operation(path, () => {
      // The harm of a missing sync lasts only until another covers for it, so crashes are aimed at that one.
      if (this.#exposed.has(path) && this.faults.crash > 0) this.crashed = this.random.chance(0.6);
      if (onTrial) this.#exposed.add(path);
      else this.#exposed.delete(path);
      if (this.crashed) return;
      if (this.random.chance(this.faults.syncError)) {
        fail();
        throw failure('EIO', path);
      }
      if (!(onTrial && this.trial?.omitted)) store();
    });
  }

  #truncate(file: File, size: number) {
    this.free += file.cached.size - size;
    file.truncate(size);
  }

  #shorten(length: number) {
    return length > 1 && this.random.chance(this.faults.short) ? this.random.between(1, length - 1) : length;
  }

  /** An operation takes effect when it ends, after a random time, so those under way together end in any order. */
  #operation<T>(path: string, act: () => T) {
    const { random } = this;
    const ms = random.next() * (random.chance(this.faults.stall) ? 400 : 2);
    return new Promise<T>((resolve, reject) => {
      this.clock.after(ms, () => {
        this.crashed ||= random.chance(this.faults.crash);
        if (this.crashed) return;
        try {
          if (random.chance(this.faults.error)) throw failure('EIO', path);
          const result = act();
          if (!this.crashed) resolve(result);
        } catch (error) {
          reject(error);
        }
      });
    });
  }
}

function describe(entry: Entry): FileInfo {
  if (entry instanceof Folder)
    return { inode: '0', size: 0, modifiedMs: 0, changedMs: 0, bornMs: 0, mode: 0o755, regular: false };
  return {
    inode: String(entry.inode),
    size: entry.cached.size,
    modifiedMs: entry.modifiedMs,
    changedMs: entry.modifiedMs,
    bornMs: births.get(entry) ?? 0,
    mode: 0o644,
    regular: true,
  };
}
