// Reports each finished change to a config file. An event only triggers a read: a change in content is what counts.
import { type FSWatcher, watch } from 'node:fs';
import { resolve } from 'node:path';
import { readConfigText } from './file.js';

/** How long content must stay the same to count as finished. */
const SETTLE_MS = 400;
/** No event comes from a network file system, or once the folder itself has been replaced. */
const RESCAN_MS = 2000;

/** Empty for a file that is missing or unreadable, as it is for a moment during many editors' saves. */
function contentOf(file: string): string {
  try {
    return readConfigText(file);
  } catch {
    return '';
  }
}

/** It follows the file that `path` leads to now, and tells of its replacement too, as when a ConfigMap is updated. */
function watchFile(path: string, onEvent: () => void): FSWatcher | undefined {
  try {
    return watch(path, { persistent: false }, onEvent).on('error', () => {});
  } catch {
    return undefined; // The rescan remains.
  }
}

/** Calls `onChange` when the content has come to differ from what it is now. Keeps no process alive. */
export function watchConfig(file: string, onChange: () => void): { close(): Promise<void> } {
  const path = resolve(file);
  let announced = contentOf(path);
  let seen = announced;
  let settling: NodeJS.Timeout | undefined;
  let watcher = watchFile(path, onEvent);

  function watchAnew(): void {
    watcher?.close();
    watcher = watchFile(path, onEvent);
  }

  /** The file may be missing for a moment, so it is looked at again even if it seems unchanged. */
  function onEvent(): void {
    look();
    settling ??= setTimeout(settle, SETTLE_MS).unref();
  }

  function look(): void {
    const content = contentOf(path);
    if (content === seen) return;
    seen = content;
    clearTimeout(settling);
    settling = setTimeout(settle, SETTLE_MS).unref();
  }

  function settle(): void {
    settling = undefined;
    watchAnew();
    if (contentOf(path) !== seen) {
      look();
    } else if (seen !== announced && seen.trim() !== '') {
      announced = seen;
      onChange();
    }
  }

  const rescan = setInterval(look, RESCAN_MS).unref();

  return {
    async close(): Promise<void> {
      clearInterval(rescan);
      clearTimeout(settling);
      watcher?.close();
    },
  };
}
