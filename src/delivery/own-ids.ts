// A sink's `trustId`: records that come back from an archive, or from another topiclog, keep their ids.
import { FieldFinder } from '../json/field-finder.js';
import type { RecordBatch } from './batch.js';

/** Sinks write an id into JSON and headers as it is. */
const ID_JSON = /^"([\w.:-]{1,128})"$/;

let finder: FieldFinder | undefined;

export function withOwnIds(batch: RecordBatch): RecordBatch {
  if (!batch.bytes.includes('"logId"')) return batch;
  const ids: (string | undefined)[] = [];
  finder ??= new FieldFinder(['logId']);
  const field = finder.field('logId');
  for (let index = 0; index < batch.count; index++) {
    finder.scan(batch.bytes, batch.offset(index));
    ids.push(
      finder.has(field)
        ? ID_JSON.exec(batch.bytes.toString('latin1', field.start, field.end))?.[1]
        : undefined,
    );
  }
  return batch.withIds(ids);
}
