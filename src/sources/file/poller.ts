// Stands in for the watcher under a steady flow. Each write to a watched file wakes the process, where
// looking at every file once a round costs the same however often they are written.
import { entryAt } from './entry.js';
import type { KnownFile } from './known-files.js';
import type { WatchListener } from './watcher.js';

/** Handling an event costs about as much as looking at this many files. */
const LOOKS_PER_EVENT = 8;
/** After this long the watcher gets a round, to count whether polling still pays. */
const POLL_FOR_MS = 30_000;

export const pollingPays = (eventsInRound: number, paths: number): boolean =>
  eventsInRound > 1 + paths / LOOKS_PER_EVENT;

export class Poller {
  readonly endsAt = performance.now() + POLL_FOR_MS;
  /** The time of the last round that it served. */
  polledFor = -1;
  /** When each folder last changed. */
  readonly #folders = new Map<string, number | undefined>();

  constructor(private readonly listener: WatchListener) {}

  /** Tells the listener what a watcher would have. The first look at a folder counts as a change. */
  poll(folders: Iterable<string>, files: ReadonlyMap<string, KnownFile>): void {
    try {
      for (const folder of folders) {
        const modifiedMs = entryAt(folder)?.modifiedMs;
        if (this.#folders.get(folder) !== modifiedMs) this.listener.renamed();
        this.#folders.set(folder, modifiedMs);
      }
      for (const [path, { saved }] of files) {
        const entry = entryAt(path);
        if (entry?.inode !== saved.inode) this.listener.renamed(path);
        if (entry?.size !== saved.size) this.listener.written(path);
      }
    } catch {
      this.listener.renamed(); // The scan says what cannot be read.
    }
  }
}
