import { crc32 } from 'node:zlib';
import { copyRecords, offsetsInCopy } from '../../src/record/copy.js';
import type { Batch } from '../../src/sink.js';

/** The records at `indexes`, in that order, as a batch. Their bytes are copied only when `bytes` is read. */
export function subsetOf(batch: Batch, indexes: readonly number[]): Batch {
  const isWhole = indexes.length === batch.count && indexes.every((index, at) => index === at);
  if (isWhole) return batch;
  const offsets = offsetsInCopy(batch, indexes);
  let bytes: Buffer | undefined;
  return {
    count: indexes.length,
    get id(): string {
      return `${batch.id}-${crc32(Buffer.from(Uint32Array.from(indexes).buffer)).toString(16)}`;
    },
    get bytes(): Buffer {
      bytes ??= copyRecords(batch.bytes, batch, indexes, Buffer.allocUnsafe(offsets[indexes.length]));
      return bytes;
    },
    offset: (at) => offsets[at],
    record: (at) => batch.record(indexes[at]),
    key: (at) => batch.key(indexes[at]),
    recordId: (at) => batch.recordId(indexes[at]),
    sequence: (at) => batch.sequence(indexes[at]),
    originalSequence: (at) => batch.originalSequence?.(indexes[at]) ?? batch.sequence(indexes[at]),
    acceptedAt: (at) => batch.acceptedAt(indexes[at]),
  };
}
