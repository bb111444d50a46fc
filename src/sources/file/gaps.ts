// Counts the times that lines may have been missed. The count is kept with the checkpoints, so it outlasts a restart.
import type { Reporter } from '../../support/reporter.js';

/** The key of the entry. */
export const GAPS = 'gaps';

export interface GapCount {
  count: number;
  /** The message of the latest. */
  last: string | null;
}

/** Reads the count from a source's checkpoints. */
export function gapsIn(checkpoints: ReadonlyMap<string, unknown> | undefined): GapCount {
  const { count, last } = (checkpoints?.get(GAPS) ?? {}) as Partial<GapCount>;
  return typeof count === 'number' ? { count, last: String(last) } : { count: 0, last: null };
}

export class Gaps {
  #count: number;

  constructor(
    checkpoints: ReadonlyMap<string, unknown>,
    private readonly store: (key: string, value: GapCount) => void,
    private readonly report: Reporter,
  ) {
    this.#count = gapsIn(checkpoints).count;
  }

  add(message: string): void {
    this.report.say(message);
    this.store(GAPS, { count: ++this.#count, last: message });
  }
}
