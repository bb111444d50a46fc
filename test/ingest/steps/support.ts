import { stepsOption } from '../../../src/ingest/steps/options.js';
import { lineOf, readerWith } from '../../record/support.js';

export const linesOf = (...records: unknown[]) => records.map(lineOf).join('');

/** Reads records, given as objects or as text, through these top-level steps. */
export function through(steps: unknown[], settings: Parameters<typeof readerWith>[0] = {}) {
  const reader = readerWith({ ...settings, steps: stepsOption.parse(steps) });
  const lines = (...records: unknown[]) => reader.read(linesOf(...records)).lines;
  return {
    ...reader,
    lines,
    records: (...records: unknown[]) => lines(...records).map((line) => JSON.parse(line)),
  };
}
