import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import { sleep } from '../../support/wait.js';
import { answers, NoAnswer } from './client.js';

export const RETRY_MS = 2000;
const READING_MS = 3000;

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
  const busy = useRef(false);
  const [outcome, setOutcome] = useState<Outcome>({});
  /** That the daemon did not answer is shown until it does, and for long enough to be read. */
  async function withdraw(failure: Outcome): Promise<void> {
    await sleep(READING_MS);
    await answers.next();
    setOutcome((shown) => (shown === failure ? {} : shown));
  }
  async function run(task: () => Promise<unknown>): Promise<void> {
    if (busy.current) return;
    busy.current = true;
    try {
      const text = await task();
      setOutcome(typeof text === 'string' ? { done: text } : {});
    } catch (error) {
      const failure = { error: (error as Error).message };
      setOutcome(failure);
      if (error instanceof NoAnswer) void withdraw(failure);
    }
    busy.current = false;
  }
  return { run, outcome };
}

/**
 * When new `data` makes something above the pointer grow or shrink, the page scrolls by as much, so that a click
 * lands where it was aimed. Where there is no room to scroll, room is added until the pointer leaves.
 */
export function useSteadyUnderPointer(selector: string, data: unknown): void {
  const held = [...document.querySelectorAll(`:is(${selector}):hover`)].at(-1);
  const before = held?.getBoundingClientRect().top ?? 0;
  useLayoutEffect(() => {
    const { style } = document.body;
    const makeRoom = (scroll: number): void => {
      style.setProperty('--room-above', `${Math.max(0, -scroll)}px`);
      style.minHeight = scroll > 0 ? `${scroll + innerHeight}px` : '';
    };
    if (!held?.isConnected || before > innerHeight) return makeRoom(0);
    const shift = held.getBoundingClientRect().top - before;
    if (Math.abs(shift) < 1) return;
    const scroll = scrollY + shift - (Number.parseFloat(style.getPropertyValue('--room-above')) || 0);
    makeRoom(scroll);
    scrollTo(scrollX, scroll);
  }, [data]);
}
