// Tells which folders have gained, lost or renamed a file since the last scan, so that only those are listed.
import { entryAt, subfoldersOf } from '../entry.js';

/** Times are coarse, so a folder that has just changed may change again and show the same time. */
const COARSE_MS = 50;

interface FolderState {
  /** Undefined if it cannot be relied on. */
  version: string | undefined;
  hasChanged: boolean;
  subfolders?: string[];
}

export class Folders {
  #before = new Map<string, FolderState>();
  #now = new Map<string, FolderState>();

  startScan(): void {
    this.#before = this.#now;
    this.#now = new Map();
  }

  hasChanged(folder: string): boolean {
    return this.#stateOf(folder).hasChanged;
  }

  /** Makes the next scan list the folder again. */
  revisit(folder: string): void {
    this.#stateOf(folder).version = undefined;
  }

  /** Where rotation may put a log's files: in its own folder, or in one below, as logrotate's `olddir` does. */
  near(folder: string): string[] {
    const state = this.#stateOf(folder);
    state.subfolders ??= subfoldersOf(folder);
    return [folder, ...state.subfolders];
  }

  #stateOf(folder: string): FolderState {
    let state = this.#now.get(folder);
    if (state) return state;
    const version = versionOf(folder);
    const before = this.#before.get(folder);
    const hasChanged = version === undefined || version !== before?.version;
    state = { version, hasChanged, subfolders: hasChanged ? undefined : before?.subfolders };
    this.#now.set(folder, state);
    return state;
  }
}

function versionOf(folder: string): string | undefined {
  try {
    const entry = entryAt(folder);
    if (!entry) return 'missing';
    const isFresh = Math.abs(Date.now() - entry.changedMs) < COARSE_MS;
    return isFresh ? undefined : `${entry.inode} ${entry.changedMs}`;
  } catch {
    return undefined; // The files in it report the cause.
  }
}
