import { useEffect, useLayoutEffect, useState } from 'preact/hooks';
import { sleep } from '../../support/wait.js';

const RETRY_MS = 2000;

/** A value of the browser's that changes with a window event. */
export function useWindowValue<T>(event: string, read: () => T): T {
  const [value, setValue] = useState(read);
  // Not `useEffect`, which runs a frame later and could miss an event.
  useLayoutEffect(() => {
    const update = (): void => setValue(read());
    addEventListener(event, update);
    return () => removeEventListener(event, update);
  }, [event]);
  return value;
}

/** Asks whenever one of `inputs` changes, and again after a failure. The last answer stays until the next comes. */
export function useAnswer<T>(
  ask: (outdated: AbortSignal) => Promise<T>,
  inputs: unknown[],
): { answer?: T; error?: string } {
  const [result, setResult] = useState<{ answer?: T; error?: string }>({});
  useEffect(() => {
    const outdated = new AbortController();
    const { signal } = outdated;
    (async () => {
      for (; !signal.aborted; await sleep(RETRY_MS)) {
        const found = await ask(signal).then(
          (answer) => ({ answer }),
          (error) => ({ error: error.message }),
        );
        if (!signal.aborted) setResult(found);
        if ('answer' in found) return;
      }
    })();
    return () => outdated.abort();
  }, inputs);
  return result;
}

/** What to tell the user: that something was done, or why it was not. */
export interface Outcome {
  done?: string;
  error?: string;
}

export interface Action {
  /** Does nothing while an earlier task runs. A task may give a sentence to show. */
  run(task: () => Promise<unknown>): Promise<void>;
  outcome: Outcome;
}

export function useAction(): Action {
  const [busy, setBusy] = useState(false);
  const [outcome, setOutcome] = useState<Outcome>({});
  async function run(task: () => Promise<unknown>): Promise<void> {
    if (busy) return;
    setBusy(true);
    try {
      const text = await task();
      setOutcome(typeof text === 'string' ? { done: text } : {});
    } catch (error) {
      setOutcome({ error: (error as Error).message });
    }
    setBusy(false);
  }
  return { run, outcome };
}
