// Waiting on time and on conditions. Everything here uses the global timers, which a simulation can replace.

/** The longest delay that a timer takes; a longer one would fire at once. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Resolves after `ms`, or as soon as `signal` aborts. It never rejects. */
export const sleep = (ms: number, signal?: AbortSignal): Promise<void> => pause(ms, signal);

/** Stops the whole thread, event loop and all. */
export function sleepSync(ms: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms);
}

/** While it lasts, `wakers` holds a function that ends it. */
function pause(ms: number, signal?: AbortSignal, wakers?: Set<() => void>): Promise<void> {
  return new Promise((resolve) => {
    if (signal?.aborted) return resolve();
    const wake = (): void => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
      wakers?.delete(wake);
      resolve();
    };
    const timer = setTimeout(wake, Math.min(ms, MAX_TIMER_MS));
    signal?.addEventListener('abort', wake);
    wakers?.add(wake);
  });
}

/** Waits for `work`, but no longer than `ms`. Tells whether it finished. */
export async function within(ms: number, work: Promise<unknown>): Promise<boolean> {
  let timer: NodeJS.Timeout | undefined;
  const expired = new Promise<boolean>((resolve) => {
    timer = setTimeout(() => resolve(false), Math.min(ms, MAX_TIMER_MS));
  });
  try {
    return await Promise.race([work.then(() => true), expired]);
  } finally {
    clearTimeout(timer);
  }
}

export interface Deferred<T = void> {
  promise: Promise<T>;
  resolve(value: T): void;
  reject(error: unknown): void;
}

export function deferred<T = void>(): Deferred<T> {
  const settle = {} as Deferred<T>;
  settle.promise = new Promise<T>((resolve, reject) => Object.assign(settle, { resolve, reject }));
  return settle;
}

/** Wakes everyone who waits for some state to change. */
export class Notifier {
  readonly #waiting = new Set<() => void>();

  next(): Promise<void> {
    return new Promise((resolve) => this.#waiting.add(resolve));
  }

  /** Like `next`, but for at most `ms` or until `signal` aborts. Nothing of the wait is left behind. */
  nextWithin(ms: number, signal?: AbortSignal): Promise<void> {
    return pause(ms, signal, this.#waiting);
  }

  notify(): void {
    if (this.#waiting.size === 0) return;
    for (const wake of this.#waiting) wake();
    this.#waiting.clear();
  }

  async until(condition: () => boolean): Promise<void> {
    while (!condition()) await this.next();
  }
}

/** A timer for work that does no harm when it runs early. Of the times that it is set to, the soonest counts. */
export class Alarm {
  #timer: NodeJS.Timeout | undefined;
  #dueAt = Infinity;

  constructor(private readonly ring: () => void) {}

  /** A delay of Infinity cancels it. With `keepAlive` the process waits for it. */
  set(delayMs: number, { keepAlive }: { keepAlive: boolean }): void {
    const dueAt = performance.now() + delayMs;
    if (delayMs < Infinity && dueAt >= this.#dueAt) return;
    this.cancel();
    if (delayMs === Infinity) return;
    this.#dueAt = dueAt;
    const ring = (): void => {
      this.cancel();
      this.ring();
    };
    this.#timer = setTimeout(ring, Math.min(Math.ceil(delayMs), MAX_TIMER_MS));
    if (!keepAlive) this.#timer.unref();
  }

  cancel(): void {
    clearTimeout(this.#timer);
    this.#dueAt = Infinity;
  }
}

/** Runs tasks one at a time, in the order given. */
export class Mutex {
  #last: Promise<unknown> = Promise.resolve();

  run<T>(task: () => Promise<T>): Promise<T> {
    const result = this.#last.then(task);
    this.#last = result.catch(() => {});
    return result;
  }
}

/** The pause after the nth failure in a row: it doubles from `min` to `max`, and up to half is jitter. */
export function backoffMs(failures: number, { min, max }: { min: number; max: number }): number {
  const ceiling = Math.min(max, min * 2 ** Math.min(failures, 30));
  return Math.max(Math.min(min, max), ceiling * (0.5 + Math.random() / 2));
}
