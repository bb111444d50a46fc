// A sink's `trustId`: records that come back from an archive, or from another topiclog, keep their ids.
import { FieldFinder } from '../json/field-finder.js';
import type { RecordBatch } from './batch.js';

/** Sinks write an id into JSON and headers as it is. */
const ID_JSON = /^"([\w.:-]{1,128})"$/;

let finder: FieldFinder | undefined;

/** The `logId` of the record that starts at `start`, if it has one that can be used. */
export function ownIdIn(bytes: Buffer, start: number): string | undefined {
  finder ??= new FieldFinder(['logId']);
  const field = finder.field('logId');
  finder.scan(bytes, start);
  return finder.has(field) ? ID_JSON.exec(bytes.toString('latin1', field.start, field.end))?.[1] : undefined;
}

export function withOwnIds(batch: RecordBatch): RecordBatch {
  if (!batch.bytes.includes('"logId"')) return batch;
  return batch.withIds(batch.indexes.map((index) => ownIdIn(batch.bytes, batch.offset(index))));
}
