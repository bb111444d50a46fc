// How `search` and `tail` show records.
import type { Entries, Vocabulary } from '../../sinks/common/entries.js';
import { createPrinter } from '../../sinks/console/printer.js';
import { setFields } from '../json/editor.js';
import { writeAll } from './output.js';

export interface PrintOptions {
  json?: boolean;
  includeKey?: boolean;
  limit?: number;
}

function withKeys(records: Entries): Entries {
  const offsets = [0];
  const lines = Array.from({ length: records.count }, (_, index) => {
    const record = records.bytes.subarray(records.offset(index), records.offset(index + 1));
    const line = setFields(record, { logKey: records.key(index) });
    offsets.push(offsets[index] + line.length);
    return line;
  });
  return { ...records, bytes: Buffer.concat(lines), offset: (index) => offsets[index] };
}

const firstOf = (count: number, records: Entries): Entries => ({
  count,
  bytes: records.bytes.subarray(0, records.offset(count)),
  offset: (index) => records.offset(index),
  key: (index) => records.key(index),
  acceptedAt: (index) => records.acceptedAt(index),
});

/** The function resolves once the reader has taken the records, and tells whether the limit allows more. */
export function recordPrinter(
  { json, includeKey, limit = Infinity }: PrintOptions,
  vocabulary: Vocabulary,
): (records: Entries) => Promise<boolean> {
  const format = json || includeKey ? 'json' : 'pretty';
  const printer = createPrinter({ ...vocabulary, format, terminal: process.stdout.isTTY === true });
  let left = limit;
  return async (records) => {
    const shown = firstOf(Math.min(left, records.count), records);
    left -= shown.count;
    await writeAll(printer(includeKey ? withKeys(shown) : shown));
    return left > 0;
  };
}
