// The pipeline's state, asked for every second while the page can be seen.
import { useEffect, useState } from 'preact/hooks';
import { sleep } from '../../support/wait.js';
import type { Sample, Snapshot } from '../protocol.js';
import { call } from './client.js';

const POLL_MS = 1000;
const ANSWER_MS = 10_000;
/** Rates are taken over this long, since batches would make them jump from second to second. */
const RATE_WINDOW_MS = 4500;
const HISTORY_MS = 15 * 60_000;

/** The rates are records a second, and undefined until there are two snapshots. */
export interface Live extends Snapshot {
  receiving(source: string): number | undefined;
  delivering(sink: string): number | undefined;
  retaining(queue: string): number | undefined;
  unroutedRate: number | undefined;
}

function combine(recent: Snapshot[], history: Sample[]): Live {
  const [first, last] = [recent[0], recent[recent.length - 1]];
  function rate(count: (status: Snapshot['status']) => number | undefined): number | undefined {
    if (first.at >= last.at) return undefined;
    const now = count(last.status) ?? 0;
    return (Math.max(0, now - (count(first.status) ?? now)) * 1000) / (last.at - first.at);
  }
  return {
    ...last,
    history,
    receiving: (name) => rate(({ sources }) => sources[name]?.received),
    delivering: (id) => rate(({ sinks }) => sinks[id]?.delivered),
    retaining: (queue) =>
      rate(
        ({ retained: { [queue]: extent } }) =>
          extent && Object.values(extent.letGo).reduce((sum, count) => sum + count, extent.records),
      ),
    unroutedRate: rate(({ unrouted }) => unrouted),
  };
}

export function useLive(): { live?: Live; trouble?: string } {
  const [live, setLive] = useState<Live>();
  const [trouble, setTrouble] = useState<string>();
  useEffect(() => {
    const left = new AbortController();
    let recent: Snapshot[] = [];
    let history: Sample[] = [];
    async function poll(): Promise<void> {
      const now = await call('snapshot', { since: history.at(-1)?.at ?? 0 }, AbortSignal.timeout(ANSWER_MS));
      recent = [...recent.filter(({ at }) => now.at - at < RATE_WINDOW_MS), now];
      if (now.history.length > 0)
        history = [...history.filter(({ at }) => now.at - at < HISTORY_MS), ...now.history];
      setLive(combine(recent, history));
      setTrouble(undefined);
    }
    (async () => {
      for (; !left.signal.aborted; await sleep(POLL_MS)) {
        if (!document.hidden) await poll().catch((error) => setTrouble(error.message));
      }
    })();
    return () => left.abort();
  }, []);
  return { live, trouble };
}
