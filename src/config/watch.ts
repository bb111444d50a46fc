// Reports each finished change to a config file. An event only triggers a read: a change in content is what counts.
import { resolve } from 'node:path';
import type { FSWatcher } from 'chokidar';
import type { Reporter } from '../support/reporter.js';
import { describeError } from '../support/text.js';
import { readConfigText } from './file.js';

/** How long content must stay the same to count as finished. */
const SETTLE_MS = 400;
const POLL_MS = 500;
/** A file can be replaced by one with the same size and time, as a ConfigMap's is, so the content is compared too. */
const RESCAN_MS = 2000;

/** Empty for a file that is missing or unreadable, as it is for a moment during many editors' saves. */
function contentOf(file: string): string {
  try {
    return readConfigText(file);
  } catch {
    return '';
  }
}

async function watchEvents(path: string, onEvent: () => void): Promise<FSWatcher> {
  const { watch } = await import('chokidar');
  // The native backend watches the whole folder, so each write to a log beside the config would wake the process.
  return watch(path, { backend: 'polling', pollingInterval: POLL_MS, persistent: false, ignoreInitial: true })
    .on('all', onEvent)
    .on('ready', onEvent)
    .on('error', () => {});
}

export interface ConfigWatcher {
  /**
   * Reads the file for a reload, or throws as `readConfigText` does. Changes are reckoned from this content, so an
   * edit that is applied and at once undone is announced too.
   */
  read(): string;
  close(): Promise<void>;
}

/** Calls `onChange` when the content has come to differ from what it is now. Keeps no process alive. */
export function watchConfig(file: string, onChange: () => void): ConfigWatcher {
  const { look, read, close } = pollConfig(file, onChange, RESCAN_MS);
  // If watching cannot start, the rescan remains.
  const watching = watchEvents(resolve(file), look).catch(() => undefined);
  return {
    read,
    async close(): Promise<void> {
      close();
      await (await watching)?.close();
    },
  };
}

/** The same by reading the file alone, for a logging app, whose start would wait for the watcher's code to be parsed. */
export function pollConfig(
  file: string,
  onChange: () => void,
  everyMs = POLL_MS,
): { look(): void; read(): string; close(): void } {
  const path = resolve(file);
  let announced = contentOf(path);
  let seen = announced;
  let settling: NodeJS.Timeout | undefined;
  let closed = false;

  function look(): void {
    const content = contentOf(path);
    if (closed || content === seen) return;
    seen = content;
    clearTimeout(settling);
    settling = setTimeout(settle, SETTLE_MS).unref();
  }

  function settle(): void {
    if (contentOf(path) !== seen) {
      look();
    } else if (seen !== announced && seen.trim() !== '') {
      announced = seen;
      onChange();
    }
  }

  const rescan = setInterval(look, everyMs).unref();

  return {
    look,
    read(): string {
      clearTimeout(settling);
      announced = seen = '';
      announced = seen = readConfigText(file);
      return seen;
    },
    close(): void {
      closed = true;
      clearInterval(rescan);
      clearTimeout(settling);
    },
  };
}

/**
 * For the console, whose users may have no right to read the file: a refused value may be a misplaced secret,
 * and so may a name like no option's, which is what a comma makes of the rest of a password.
 */
export const withoutValues = (message: string): string =>
  message
    .replace(/"(?:[^"\\]|\\.)*"(?= is not )/g, 'the value')
    .replace(/(?<=unknown option) ".*"(?=; use one of)/g, '');

export function reportFailedReload(error: unknown, report: Reporter): void {
  report.say('the reload failed, and the old config runs on:');
  for (const line of describeError(error).split('\n')) report.say(line);
}
