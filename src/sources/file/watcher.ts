// Wakes the source when something happens in a folder. Events may be missed: the periodic scan is the truth.
import { type FSWatcher, watch } from 'node:fs';
import { basename, join } from 'node:path';
import { errorCode } from '../../support/text.js';

export interface WatchListener {
  written(path: string): void;
  /** The path has appeared or gone. Without one, events may have been missed. */
  renamed(path?: string): void;
  failed(folder: string, error: unknown): void;
}

export class FolderWatcher {
  /** A folder that cannot be watched has no watcher, and is not tried again. */
  readonly #watchers = new Map<string, FSWatcher | undefined>();

  constructor(private readonly listener: WatchListener) {}

  /** Watches these folders and no others. */
  watchOnly(folders: ReadonlySet<string>): void {
    for (const folder of folders) if (!this.#watchers.has(folder)) this.#watch(folder);
    for (const folder of this.#watchers.keys()) if (!folders.has(folder)) this.#unwatch(folder);
  }

  #unwatch(folder: string): void {
    this.#watchers.get(folder)?.close();
    this.#watchers.delete(folder);
  }

  #onEvent(folder: string, event: string, name: string | null): void {
    if (name && event === 'change') this.listener.written(join(folder, name));
    else if (name && name !== basename(folder)) this.listener.renamed(join(folder, name));
    else {
      // The folder itself may have gone, and its watch with it. The scan watches whatever has its name by then.
      this.#unwatch(folder);
      this.listener.renamed();
    }
  }

  #watch(folder: string): void {
    const fail = (error: unknown): void => this.listener.failed(folder, error);
    try {
      const watcher = watch(folder, (event, name) => this.#onEvent(folder, event, name));
      this.#watchers.set(folder, watcher.on('error', fail));
      this.listener.renamed();
    } catch (error) {
      if (errorCode(error) === 'ENOENT') return;
      this.#watchers.set(folder, undefined);
      fail(error);
    }
  }
}
