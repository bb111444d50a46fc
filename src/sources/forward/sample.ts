// A sample is an event's record as JSON, or else a line as Docker would send it.
import type { Input } from '../../ingest/input.js';
import { isJsonObject } from '../../json/compact.js';
import { EventBatch } from '../events.js';
import { Entries } from './entries.js';
import { pack } from './msgpack.js';
import type { ForwardSourceOptions } from './options.js';

export function frameSample({ maxRecord }: ForwardSourceOptions, bytes: Buffer): Input {
  const events = new EventBatch('the input', maxRecord);
  const entries = new Entries(events, maxRecord);
  const texts = isJsonObject(bytes) ? [String(bytes)] : String(bytes).trimEnd().split('\n');
  for (const text of texts) {
    const record = isJsonObject(Buffer.from(text)) ? JSON.parse(text) : { log: text };
    entries.add(String(record.tag ?? ''), Buffer.concat([pack(0), pack(record)]), 0);
  }
  entries.flush();
  return events.take();
}
