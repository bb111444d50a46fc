// Wakes the source when something happens in a folder. Events may be missed: the periodic scan is the truth.
import { basename, isAbsolute, join } from 'node:path';
import { type FSWatcher, watch } from 'chokidar';

interface WatchListener {
  written(path: string): void;
  /** The path has appeared or gone. Without one, events may have been missed. */
  renamed(path?: string): void;
  failed(folder: string, error: unknown): void;
}

export class FolderWatcher {
  readonly #watchers = new Map<string, FSWatcher>();

  constructor(private readonly listener: WatchListener) {}

  /** Watches these folders and no others. */
  async watchOnly(folders: ReadonlySet<string>): Promise<void> {
    for (const folder of folders) {
      if (!this.#watchers.has(folder)) this.#watchers.set(folder, this.#watch(folder));
    }
    for (const folder of this.#watchers.keys()) if (!folders.has(folder)) await this.#unwatch(folder);
  }

  async #unwatch(folder: string): Promise<void> {
    const watcher = this.#watchers.get(folder);
    this.#watchers.delete(folder);
    await watcher?.close();
  }

  #onEvent(folder: string, event: string, name: string | null): void {
    // Under CHOKIDAR_USEPOLLING an event has the folder's own path, and does not say what changed in it.
    if (!name || isAbsolute(name)) this.listener.renamed();
    else if (event === 'change') this.listener.written(join(folder, name));
    else if (name !== basename(folder)) this.listener.renamed(join(folder, name));
    // The folder itself may have gone, and its watch with it. The scan watches whatever has its name by then.
    else void this.#unwatch(folder).then(() => this.listener.renamed());
  }

  // chokidar's own events cost a stat each and come 50 ms apart, so it ignores every file and we take the raw ones.
  #watch(folder: string): FSWatcher {
    const listener = this.listener;
    // `ignored` is shown paths with forward slashes, and `atomic` would skip a folder that is named like a backup.
    const shown = folder.replaceAll('\\', '/');
    return watch(folder, { depth: 0, ignoreInitial: true, atomic: false, ignored: (path) => path !== shown })
      .on('raw', (event, name) => this.#onEvent(folder, event, name))
      .on('ready', () => listener.renamed())
      .on('error', (error) => listener.failed(folder, error));
  }
}
