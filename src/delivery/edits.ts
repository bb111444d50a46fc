// The changes that a user can ask for on the way to a sink. The spool's copy is never changed.

import { Redactor } from '../ingest/redact/redactor.js';
import { type Clock, placeSteps, type Stepped, Steps } from '../ingest/steps/index.js';
import type { StepOptions } from '../ingest/steps/options.js';
import type { Trace } from '../ingest/steps/trace.js';
import { QUOTE } from '../json/ascii.js';
import { ByteWriter, Literal } from '../json/byte-writer.js';
import { Editor, setFields } from '../json/editor.js';
import { PLAIN_KEYING } from '../record/keying.js';
import { Levels } from '../record/levels.js';
import type { KeyOption } from '../record/options.js';
import type { Reporter } from '../support/reporter.js';
import type { RecordBatch } from './batch.js';
import type { SinkOptions } from './options.js';
import { withOwnIds } from './own-ids.js';

/** The records of a batch on which a step failed that was to hide something. They are to become dead letters. */
export interface Withheld {
  kind: 'withheld';
  indexes: number[];
  reasons: string[];
}

/** The batch that an edit gives lacks those. */
export type Withhold = (withheld: Withheld) => void;

/** The result may lie in `output`, if one is given. */
export type Edit = (batch: RecordBatch, withhold?: Withhold, output?: ByteWriter) => RecordBatch;

/** The result may lie in `output`, which the caller keeps untouched for as long as it uses the result. */
export type Presenter = (batch: RecordBatch, output: ByteWriter, withhold?: Withhold) => RecordBatch;

export interface QueueEdits {
  queue: string;
  redact: readonly string[];
  steps: readonly StepOptions[];
  /** The options at the top of the config that steps go by. */
  top: {
    key: KeyOption;
    levels: Readonly<Record<string, number>>;
    redact: readonly string[];
    baseDir: string;
  };
}

/** Undefined for a queue that has none. The queue's `redact` acts first, and both kinds act on what a step reveals. */
export function queueSteps({ queue, redact, steps, top }: QueueEdits, report: Reporter, trace?: Trace) {
  if (steps.length === 0) return undefined;
  const redactor = new Redactor(redact);
  const runner = new Steps({
    ...top,
    steps: placeSteps('', steps),
    source: PLAIN_KEYING,
    levels: new Levels(top.levels),
    redact: [...top.redact, ...redact],
    mayDrop: false,
    advise: (topic, message) => report.advise(topic, `queue ${queue}`, `queue ${queue}: ${message}`),
    trace,
  });
  return (lines: Buffer, keys: readonly string[], clock?: Clock): Stepped => {
    const stepped = runner.apply(redactor.redact(lines), keys, clock);
    if (!stepped) throw new Error('a line is no record');
    return stepped;
  };
}

/** All that a queue does to its records. `onFailures` is told how often a step failed on a batch. */
export function queueEditor(
  edits: QueueEdits,
  report: Reporter,
  onFailures?: (count: number, cause?: string) => void,
): Edit {
  const run = queueSteps(edits, report);
  if (!run) return redactor(edits.redact);
  return onlyOnce(edits, (batch, withhold, output = new ByteWriter(0)) => {
    const { indexes } = batch;
    const keys = indexes.map((index) => batch.key(index));
    const { lines, records, failed, failure, deadLetters } = run(batch.bytes, keys, (index) =>
      batch.acceptedAt(index),
    );
    onFailures?.(failed, failure);
    if (lines === batch.bytes) return batch;
    // The steps reuse their buffers, and several batches may be in flight.
    output.clear();
    output.copy(lines);
    if (deadLetters.length === 0) return batch.edited(output.written(), records && [0, ...records.ends]);
    deadLetters.sort((a, b) => a.index - b.index);
    const dead = new Set(deadLetters.map(({ index }) => index));
    withhold?.({ kind: 'withheld', indexes: [...dead], reasons: deadLetters.map(({ reason }) => reason) });
    return batch.copy(indexes.filter((index) => !dead.has(index))).edited(output.written());
  });
}

/** A replayed record may have been through the queue's steps already. It then only gets its `redact`. */
function onlyOnce({ queue, redact: paths }: QueueEdits, edit: Edit): Edit {
  const redact = redactor(paths);
  const lineOf = (batch: RecordBatch, index: number): Buffer => batch.slice(index, index + 1).bytes;
  return (batch, withhold, output) => {
    const due = batch.hasOwnIds
      ? batch.indexes.filter((index) => !batch.isEditedBy(queue, index))
      : undefined;
    if (!due || due.length === batch.count) return edit(batch, withhold, output);
    const redacted = redact(batch);
    if (due.length === 0) return redacted;
    let dead = new Set<number>();
    const edited = edit(batch.copy(due), (withheld) => {
      dead = new Set(withheld.indexes.map((index) => due[index]));
      withhold?.({ ...withheld, indexes: [...dead] });
    });
    const kept = batch.indexes.filter((index) => !dead.has(index));
    let next = 0;
    const lines = kept.map((index) =>
      batch.isEditedBy(queue, index) ? lineOf(redacted, index) : lineOf(edited, next++),
    );
    return batch.copy(kept).edited(Buffer.concat(lines));
  };
}

export function redactor(paths: readonly string[]): Edit {
  if (paths.length === 0) return (batch) => batch;
  const redactor = new Redactor(paths);
  return (batch) => {
    const lines = redactor.redact(batch.bytes);
    // The redactor reuses its buffer, and several batches may be in flight.
    return lines === batch.bytes ? batch : batch.edited(Buffer.from(lines));
  };
}

/** Makes the queue's edits, then adds the fields that the sink's options ask for. */
export function presenter(queueEdit: Edit, options: SinkOptions): Presenter {
  const { includeKey, includeId, trustId } = options;
  const edit: Edit = trustId ? (batch, withhold) => withOwnIds(queueEdit(batch, withhold)) : queueEdit;
  if (!includeKey && !includeId) return (stored, output, withhold) => edit(stored, withhold, output);
  return (stored, output, withhold) => {
    const batch = edit(stored, withhold);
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
  const { bytes, count, hasPlainIds } = batch;
  const editor = new Editor(output).begin(bytes);
  output.reserve(bytes.length);
  const idStart = new Literal(`"logId":"${hasPlainIds ? batch.idPrefix : ''}`);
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
      if (hasPlainIds) output.integer(batch.originalSequence(index));
      else output.text(batch.recordId(index));
      output.byte(QUOTE);
    }
    offsets.push(editor.shifted(end));
  }
  return batch.edited(editor.finish(), offsets);
}
