// Wakes up when a summary is due. It is set only while one is pending, and keeps no process alive.
import { Alarm } from '../support/wait.js';

/** Each wake-up looks at every pending summary. */
const MIN_DELAY_MS = 50;

export class SummaryTimer {
  readonly #alarm: Alarm;

  constructor(onDue: () => void) {
    this.#alarm = new Alarm(onDue);
  }

  /** `dueAt` is on the clock. Infinity cancels it. */
  set(dueAt: number): void {
    this.#alarm.set(Math.max(MIN_DELAY_MS, dueAt - Date.now()), { keepAlive: false });
  }

  cancel(): void {
    this.#alarm.cancel();
  }
}
