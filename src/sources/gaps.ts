// Counts the times that lines may have been missed. The count is kept with the checkpoints, so it outlasts a restart.

/** The key of the entry. */
export const GAPS = 'gaps';

export interface GapCount {
  count: number;
  /** The message of the latest. */
  last: string | null;
  /** When that was, in Unix milliseconds. */
  at: number | null;
}

/** Reads the count from a source's checkpoints. */
export function gapsIn(checkpoints: ReadonlyMap<string, unknown> | undefined): GapCount {
  const { count, last, at = null } = (checkpoints?.get(GAPS) ?? {}) as Partial<GapCount>;
  return typeof count === 'number' ? { count, last: String(last), at } : { count: 0, last: null, at: null };
}
