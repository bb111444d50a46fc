import { useEffect, useState } from 'preact/hooks';

/** A value of the browser's that changes with a window event. */
export function useWindowValue<T>(event: string, read: () => T): T {
  const [value, setValue] = useState(read);
  useEffect(() => {
    const update = (): void => setValue(read());
    addEventListener(event, update);
    return () => removeEventListener(event, update);
  }, [event]);
  return value;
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
