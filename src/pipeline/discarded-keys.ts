import type { Reporter } from '../support/reporter.js';

const MAX_REPORTED = 20;

/** Names the first keys whose records no queue takes. */
export class DiscardedKeys {
  readonly #reported = new Set<string>();

  constructor(private readonly report: Reporter) {}

  add(key: string): void {
    if (this.#reported.size > MAX_REPORTED || this.#reported.has(key)) return;
    this.#reported.add(key);
    this.report.say(
      this.#reported.size > MAX_REPORTED
        ? 'still more keys match no queue; they are not named here'
        : `no queue takes the key "${key}", so its records are discarded; add a binding, or name a queue in "unrouted"`,
    );
  }
}
