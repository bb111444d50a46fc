// Stands in for the watcher under a steady flow. Each write to a watched file wakes the process, where
// looking at every file once a round costs the same however often they are written.
import { statSync } from 'node:fs';
import { entryAt } from './entry.js';
import type { KnownFile } from './known-files.js';
import type { WatchListener } from './watcher.js';

/** Handling an event costs about as much as looking at this many files. */
const LOOKS_PER_EVENT = 8;
/** After this long the watcher gets a round, to count whether polling still pays. */
const POLL_FOR_MS = 30_000;
/** A file may come and go between two rounds, so folders are looked at more often than files. */
const FOLDERS_EVERY_MS = 50;
/** A round that takes this long is reading a backlog, and the other files must not wait for its end. */
const LONG_ROUND_MS = 100;

export const pollingPays = (eventsInRound: number, paths: number): boolean =>
  eventsInRound > 1 + paths / LOOKS_PER_EVENT;

export class Poller {
  readonly #endsAt = performance.now() + POLL_FOR_MS;
  /** When each folder last changed. */
  readonly #folders = new Map<string, number | undefined>();
  /** Most looks find nothing, so they have a timer of their own and leave the follower's loop asleep. */
  readonly #timer = setInterval(() => this.#lookAtFolders(), FOLDERS_EVERY_MS);
  /** When the files were looked at, until the round that this began is over. */
  #roundBeganAt: number | undefined;

  constructor(
    private readonly listener: WatchListener,
    folders: Iterable<string>,
    public roundAt: number,
  ) {
    for (const folder of folders) this.#folders.set(folder, changeTime(folder));
  }

  /** Whether the watcher should take over. */
  get isSpent(): boolean {
    const now = performance.now();
    return now > this.#endsAt || now - (this.#roundBeganAt ?? now) > LONG_ROUND_MS;
  }

  awaitRound(roundAt: number): void {
    this.roundAt = roundAt;
    this.#roundBeganAt = undefined;
  }

  /** Tells the listener what a watcher would have. */
  beginRound(files: ReadonlyMap<string, KnownFile>): void {
    this.#timer.refresh();
    this.#lookAtFolders();
    this.roundAt = Infinity;
    this.#roundBeganAt = performance.now();
    try {
      for (const [path, { saved }] of files) {
        const entry = entryAt(path);
        if (entry?.inode !== saved.inode) this.listener.renamed(path);
        if (entry?.size !== saved.size) this.listener.written(path);
      }
    } catch {
      this.listener.renamed(); // The scan says what cannot be read.
    }
  }

  stop(): void {
    clearInterval(this.#timer);
  }

  #lookAtFolders(): void {
    for (const [folder, changedMs] of this.#folders)
      if (changeTime(folder) !== changedMs) this.listener.renamed();
  }
}

/** Undefined for a folder that is gone or closed to us. */
function changeTime(folder: string): number | undefined {
  try {
    return statSync(folder).ctimeMs;
  } catch {
    return undefined;
  }
}
