// Batches and a context for driving a sink by hand.
import type { Batch, SinkContext } from '../../src/sink.js';
import { realDisk } from '../../src/support/disk.js';
import { recordingReporter } from '../support/index.js';

export const ACCEPTED_AT = Date.UTC(2026, 2, 5, 1, 2, 3, 456);

export interface BatchOptions {
  /** One for all, or one each. */
  key?: string | string[];
  firstSequence?: number;
  /** For records that are replayed. */
  firstOriginal?: number;
  acceptedAt?: number;
}

/** A string or a buffer is taken as a record's JSON. */
export function batchOf(
  records: unknown[],
  {
    key = 'shop.warn.common',
    firstSequence = 0,
    firstOriginal = firstSequence,
    acceptedAt = ACCEPTED_AT,
  }: BatchOptions = {},
): Batch {
  const lines = records.map((record) =>
    Buffer.isBuffer(record)
      ? record
      : Buffer.from(typeof record === 'string' ? record : JSON.stringify(record)),
  );
  const offsets = [0];
  for (const line of lines) offsets.push(offsets[offsets.length - 1] + line.length + 1);
  return {
    count: lines.length,
    bytes: Buffer.concat(lines.flatMap((line) => [line, Buffer.from('\n')])),
    id: `batch-${firstSequence}-${lines.length}`,
    offset: (index) => offsets[index],
    record: (index) => lines[index],
    key: (index) => (typeof key === 'string' ? key : key[index]),
    recordId: (index) => `record-${firstSequence + index}`,
    sequence: (index) => firstSequence + index,
    originalSequence: (index) => firstOriginal + index,
    acceptedAt: () => acceptedAt,
  };
}

export const contextOf = (overrides: Partial<SinkContext> = {}): SinkContext => ({
  id: 'queue/sink',
  baseDir: '.',
  keyWords: ['system', 'level', 'type'],
  levels: {},
  report: recordingReporter().report,
  disk: realDisk,
  exclusive: true,
  checkpoint: undefined,
  saveCheckpoint: async () => {},
  ...overrides,
});
