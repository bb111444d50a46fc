// Runs each search in a process of its own. Whatever a search does, it cannot then stall or crash the daemon,
// or take its thread pool from the spool's syncs; and it can always be stopped.
import { type ChildProcess, fork } from 'node:child_process';
import { once } from 'node:events';
import { constants, getPriority, setPriority } from 'node:os';
import { fileURLToPath } from 'node:url';
import type { Config } from '../../config/schema.js';
import type { Query } from '../../search/query.js';
import { describeError } from '../../support/text.js';
import { Notifier } from '../../support/wait.js';
import { HEARTBEAT_MS, type SearchRequest, type SearchUpdate } from '../protocol.js';

const MAX_RUNNING = 2;
/** A search's garbage dies young, so the default size of V8's young generation would only cost memory. */
const HEAP_LIMITS = ['--max-old-space-size=256', '--max-semi-space-size=4'];
/** The build puts it beside this code. */
const SEARCHER = new URL('searcher.cjs', import.meta.url);

/** In each period in which the daemon's thread is busier than this, a searcher rests. */
const REST = { periodMs: 25, busyShare: 0.5 };

/** The first message that a searcher is sent, which it answers with `SearchUpdate`s. Any other is a time to rest until. */
export interface Job extends Pick<SearchRequest, 'before' | 'zoneOffsetMs'> {
  config: Config;
  query: Query;
}

const isLast = ({ state }: SearchUpdate): boolean => state === 'done' || state === 'failed';

/** Even at a low priority, a search takes caches and memory bandwidth from a burst. */
function restInBursts(child: ChildProcess): void {
  let before = performance.eventLoopUtilization();
  const timer = setInterval(() => {
    const now = performance.eventLoopUtilization();
    if (performance.eventLoopUtilization(now, before).utilization > REST.busyShare)
      child.send(Date.now() + REST.periodMs);
    before = now;
  }, REST.periodMs);
  child.on('close', () => clearInterval(timer));
}

/** Resolves once the process is gone, with how it ended. */
async function runSearcher(
  job: Job,
  signal: AbortSignal,
  tell: (update: SearchUpdate) => void,
): Promise<string> {
  const child = fork(fileURLToPath(SEARCHER), {
    execArgv: HEAP_LIMITS,
    serialization: 'advanced',
    // A queue's module may print, and the daemon's stdout may be a sink's.
    stdio: ['ignore', 'ignore', 'ignore', 'ipc'],
    signal,
    killSignal: 'SIGKILL',
  });
  // A process that has started ends in `close`, whatever else goes wrong.
  child.on('error', () => {});
  await once(child, 'spawn');
  // Where cores are short, delivery comes first. On Linux only threads that start after this inherit it.
  setPriority(child.pid as number, Math.max(getPriority(), constants.priority.PRIORITY_BELOW_NORMAL));
  child.on('message', (update: SearchUpdate) => {
    tell(update);
    if (isLast(update)) child.kill('SIGKILL');
  });
  child.send(job);
  restInBursts(child);
  return new Promise((resolve) =>
    child.on('close', (code, killer) => resolve(`its process ended with ${killer ?? `status ${code}`}`)),
  );
}

export class Searches {
  readonly #ended = new Notifier();
  #running = 0;

  /** Only the latest update is held, so a slow reader keeps neither memory nor a process. */
  async *run(job: Job, signal: AbortSignal): AsyncGenerator<SearchUpdate> {
    const mustWait = (): boolean => this.#running === MAX_RUNNING && !signal.aborted;
    while (mustWait()) {
      yield { state: 'waiting' };
      if (mustWait()) await this.#ended.nextWithin(HEARTBEAT_MS, signal);
    }
    if (signal.aborted) return;

    const told = new Notifier();
    let unsent: SearchUpdate | undefined;
    function tell(update: SearchUpdate): void {
      if (!unsent || !isLast(unsent)) unsent = update;
      told.notify();
    }
    this.#running++;
    void runSearcher(job, signal, tell)
      .catch(describeError)
      .then((cause) => {
        tell({ state: 'failed', error: `the search broke off: ${cause}` });
        this.#running--;
        this.#ended.notify();
      });
    while (!signal.aborted) {
      const update = unsent ?? { state: 'searching' };
      unsent = undefined;
      yield update;
      if (isLast(update)) return;
      if (!unsent) await told.nextWithin(HEARTBEAT_MS, signal);
    }
  }
}
