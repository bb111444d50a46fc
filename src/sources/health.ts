import { Incident } from '../support/incident.js';
import { formatCount } from '../support/units.js';

/** How a running source tells `status`, the console and `/healthz` what keeps it from reading. It prints nothing. */
export class SourceHealth {
  /** Input that it had to throw away. */
  readonly losses = new Incident();
  readonly #causes = new Map<string, string>();

  /** Null while all is well. */
  get error(): string | null {
    const [first = null] = this.#causes.values();
    const others = this.#causes.size - 1;
    return others > 0 ? `${first} (and ${formatCount(others)} more)` : first;
  }

  /** The source is failing until `recovered` is called. `part` tells apart what fails on its own, such as files. */
  failed(cause: string, part = ''): void {
    this.#causes.set(part, cause);
  }

  recovered(part = ''): void {
    this.#causes.delete(part);
  }
}
