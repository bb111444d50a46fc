// Runs the search that the address names. Hanging up is what stops it in the daemon.
import { useEffect, useRef, useState } from 'preact/hooks';
import type { SearchRequest, SearchUpdate } from '../../protocol.js';
import { stream } from '../client.js';

interface Standing extends Omit<SearchUpdate, 'state'> {
  state: SearchUpdate['state'] | 'cancelled';
  /** The findings are the last search's. They stay until there are new ones, so that the page does not jump. */
  isOutdated?: boolean;
}

export type Run = Standing & { cancel(): void };

/** Searches afresh whenever `request` or `attempt` changes. */
export function useSearch(request: SearchRequest, attempt: number): Run {
  const [run, setRun] = useState<Standing>({ state: 'searching' });
  const current = useRef<AbortController>(null);
  const end = (state: Run['state'], error?: string): void =>
    setRun(({ findings, isOutdated }) => ({ state, error, findings: isOutdated ? undefined : findings }));

  useEffect(() => {
    const stop = new AbortController();
    current.current = stop;
    async function follow(): Promise<void> {
      for await (const { state, findings, error } of stream('search', request, stop.signal)) {
        if (stop.signal.aborted) return;
        if (state === 'failed') throw new Error(error);
        setRun((before) => (findings ? { state, findings } : { ...before, state }));
      }
    }
    setRun(({ findings }) => ({ state: 'searching', findings, isOutdated: true }));
    follow().catch(({ message }) => stop.signal.aborted || end('failed', message));
    return () => stop.abort();
  }, [JSON.stringify(request), attempt]);

  function cancel(): void {
    current.current?.abort();
    end('cancelled');
  }
  return { ...run, cancel };
}
