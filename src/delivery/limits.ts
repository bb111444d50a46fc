// The limits that a sink sets on its batches.
import { inspect } from 'node:util';
import type { BatchLimits } from '../sink.js';
import { formatSize, MiB } from '../support/units.js';

export const DEFAULT_LIMITS: BatchLimits = { records: Infinity, bytes: Infinity, waitMs: 0, concurrency: 1 };

/** A batch is one buffer in memory. */
export const MAX_BATCH_BYTES = 256 * MiB;
export const MAX_CONCURRENCY = 1024;

const RANGES: Record<string, { min: number; max: number; expected: string }> = {
  records: { min: 1, max: Infinity, expected: 'a number from 1 up' },
  bytes: { min: 1, max: MAX_BATCH_BYTES, expected: `a number of bytes up to ${formatSize(MAX_BATCH_BYTES)}` },
  waitMs: { min: 0, max: Infinity, expected: 'a number of milliseconds from 0 up' },
  concurrency: { min: 1, max: MAX_CONCURRENCY, expected: 'a number from 1 to 1,024' },
};

/** Fills in the defaults. Throws for a limit that cannot be met. */
export function checkLimits(given: Partial<BatchLimits> = {}): BatchLimits {
  if (typeof given !== 'object') throw new Error(`its limits are ${inspect(given)}; expected an object`);
  const limits = Object.entries({ ...given }).flatMap(([name, value]) => {
    if (!Object.hasOwn(RANGES, name))
      throw new Error(`it has an unknown batch limit "${name}"; there are ${Object.keys(RANGES).join(', ')}`);
    if (value === undefined || value === DEFAULT_LIMITS[name as keyof BatchLimits]) return [];
    const { min, max, expected } = RANGES[name];
    if (value >= min && value <= max) return [[name, Math.floor(value)]];
    throw new Error(`its batch limit "${name}" is ${inspect(value)}; expected ${expected}`);
  });
  return { ...DEFAULT_LIMITS, ...Object.fromEntries(limits) };
}
