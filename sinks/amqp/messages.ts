// Turning a batch's records into AMQP messages: one record each, or packs.
import { promisify } from 'node:util';
import { constants, gzip } from 'node:zlib';
import type { Batch } from '../../src/sink.js';
import { PACKED } from '../../src/support/amqp/common.js';
import { KiB } from '../../src/support/units.js';
import { subsetOf } from '../common/subset.js';

export interface Message {
  key: string;
  id: string;
  body: Buffer;
  content: { contentType: string; contentEncoding?: string };
  /** The records that it carries, by their places in the batch. */
  records: readonly number[];
}

const ONE_RECORD = { contentType: 'application/json' };

/** Each is made when its turn comes, so that no more are alive than are unconfirmed. */
export function* singleMessages(batch: Batch, records: readonly number[]): Generator<Message> {
  for (const index of records) {
    const [key, id, body] = [batch.key(index), batch.recordId(index), batch.record(index)];
    yield { key, id, body, content: ONE_RECORD, records: [index] };
  }
}

interface Group {
  key: string;
  records: number[];
  bytes: number;
}

/** Each group holds one key's records, in order, and at most `maxBytes` of them unless it holds only one. */
function groupByKey(batch: Batch, records: readonly number[], maxBytes: number): Group[] {
  const groups: Group[] = [];
  const filling = new Map<string, Group>();
  for (const index of records) {
    const key = batch.key(index);
    const bytes = batch.offset(index + 1) - batch.offset(index);
    let group = filling.get(key);
    if (!group || group.bytes + bytes > maxBytes) {
      group = { key, records: [], bytes: 0 };
      groups.push(group);
      filling.set(key, group);
    }
    group.records.push(index);
    group.bytes += bytes;
  }
  return groups;
}

async function packGroup(batch: Batch, { key, records }: Group): Promise<Message> {
  const ndjson = subsetOf(batch, records).bytes;
  const body = await promisify(gzip)(ndjson, { level: constants.Z_BEST_SPEED, chunkSize: 64 * KiB });
  const id = `${batch.recordId(records[0])}..${batch.sequence(records[records.length - 1])}+${records.length}`;
  return { key, id, body, content: PACKED, records };
}

/** Each compressor holds about 300 KiB, and a batch may have thousands of keys. */
const PACKS_AT_ONCE = 16;

export async function packedMessages(
  batch: Batch,
  records: readonly number[],
  maxBytes: number,
): Promise<Message[]> {
  const groups = groupByKey(batch, records, maxBytes);
  const messages: Message[] = [];
  while (groups.length > 0) {
    const packing = groups.splice(0, PACKS_AT_ONCE).map((group) => packGroup(batch, group));
    messages.push(...(await Promise.all(packing)));
  }
  return messages;
}
