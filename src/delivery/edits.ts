// The changes that a user can ask for on the way to a sink. The spool's copy is never changed.

import { Redactor } from '../ingest/redact/redactor.js';
import { QUOTE } from '../json/ascii.js';
import { type ByteWriter, Literal } from '../json/byte-writer.js';
import { Editor, setFields } from '../json/editor.js';
import type { RecordBatch } from './batch.js';
import type { SinkOptions } from './options.js';

export type Edit = (batch: RecordBatch) => RecordBatch;

/** The result may lie in `output`, which the caller keeps untouched for as long as it uses the result. */
export type Presenter = (batch: RecordBatch, output: ByteWriter) => RecordBatch;

export function redactor(paths: readonly string[]): Edit {
  if (paths.length === 0) return (batch) => batch;
  const redactor = new Redactor(paths);
  return (batch) => {
    const lines = redactor.redact(batch.bytes);
    // The redactor reuses its buffer, and several batches may be in flight.
    return lines === batch.bytes ? batch : batch.edited(Buffer.from(lines));
  };
}

/** Redacts, then adds the fields that the sink's options ask for. */
export function presenter(redact: Edit, options: SinkOptions): Presenter {
  const { includeKey, includeId } = options;
  if (!includeKey && !includeId) return redact;
  return (stored, output) => {
    const batch = redact(stored);
    const present =
      (includeKey && batch.bytes.includes('"logKey"')) || (includeId && batch.bytes.includes('"logId"'));
    return present ? replaceFields(batch, options) : appendFields(batch, options, output);
  };
}

function replaceFields(batch: RecordBatch, { includeKey, includeId }: SinkOptions): RecordBatch {
  const records = Array.from({ length: batch.count }, (_, index) =>
    setFields(batch.bytes.subarray(batch.offset(index), batch.offset(index + 1)), {
      ...(includeKey && { logKey: batch.key(index) }),
      ...(includeId && { logId: batch.recordId(index) }),
    }),
  );
  return batch.edited(Buffer.concat(records));
}

/** For records that have neither field yet: the new ones go before each closing brace, with no scan. */
function appendFields(batch: RecordBatch, options: SinkOptions, output: ByteWriter): RecordBatch {
  const { includeKey, includeId } = options;
  const { bytes, count } = batch;
  const editor = new Editor(output).begin(bytes);
  output.reserve(bytes.length);
  const idStart = new Literal(`"logId":"${batch.idPrefix}`);
  const keyFields = new Map<string, Literal>();
  const offsets = [0];
  for (let index = 0; index < count; index++) {
    const end = batch.offset(index + 1);
    editor.appendField(end);
    if (includeKey) {
      const key = batch.key(index);
      let field = keyFields.get(key);
      if (!field) {
        field = new Literal(`"logKey":${JSON.stringify(key)}${includeId ? ',' : ''}`);
        keyFields.set(key, field);
      }
      output.literal(field);
    }
    if (includeId) {
      output.literal(idStart);
      output.integer(batch.sequence(index));
      output.byte(QUOTE);
    }
    offsets.push(editor.shifted(end));
  }
  return batch.edited(editor.finish(), offsets);
}
