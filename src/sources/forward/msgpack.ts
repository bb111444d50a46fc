// MessagePack values, as Fluent's senders mean them.
import { Packr } from 'msgpackr/pack';
import { addExtension, Unpackr } from 'msgpackr/unpack';
import { formatCount } from '../../support/units.js';
import { eventTime } from '../events.js';
import type { Extent } from './extent.js';

/** One byte can be an empty array, which takes 32 in memory. */
const MAX_VALUES = 1_000_000;

export class EventTime {
  constructor(
    readonly seconds: number,
    readonly nanos: number,
  ) {}

  toJSON(): string {
    return eventTime(this.seconds, this.nanos);
  }
}

addExtension({
  type: 0,
  // At any other length it is how the library itself writes `undefined`, for a sender or for the app that we run in.
  unpack: (bytes: Buffer) =>
    bytes.length === 8 ? new EventTime(bytes.readUInt32BE(0), bytes.readUInt32BE(4)) : undefined,
});

const unpackr = new Unpackr({ useRecords: false, mapsAsObjects: true, int64AsType: 'auto' });
const packr = new Packr({ useRecords: false, variableMapSize: true });

export const pack = (value: unknown): Buffer => Buffer.from(packr.pack(value));

/** Decodes the value from `start` that `extent` has just measured. */
export function unpack(bytes: Buffer, start: number, extent: Extent): unknown {
  if (extent.values > MAX_VALUES) throw new Error(`it has over ${formatCount(MAX_VALUES, 'value')}`);
  if (extent.hasOtherExtension) throw new Error('it has a MessagePack extension that is not a time');
  return unpackr.unpack(bytes, { start, end: extent.end });
}

/** An integer that no double holds keeps its digits, as a string. */
export function toJson(record: object): string {
  try {
    return JSON.stringify(record);
  } catch {
    return JSON.stringify(record, (_, value) => (typeof value === 'bigint' ? String(value) : value));
  }
}
