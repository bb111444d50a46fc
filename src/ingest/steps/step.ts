// What a type of step is. To add one, give it a file, a line in types.ts and an option in options.ts.
import type { FieldValues } from '../../conditions/field-values.js';
import type { ByteWriter } from '../../json/byte-writer.js';
import type { Path } from '../../json/paths.js';
import type { RecordTree } from '../../json/tree.js';
import type { Levels } from '../../record/levels.js';
import type { TimeOption } from '../../record/time.js';
import type { Advise } from '../input.js';
import type { Pass } from './pass.js';

/** Edits a batch. It is synchronous, since steps also run inside an app's log call. */
export type Step = (pass: Pass) => void;

/** Writes JSON that differs from record to record. `values` stands at the record, as it was before its pass. */
export type Filler = (output: ByteWriter, values: FieldValues) => void;

export type Tree = RecordTree<Filler>;

/**
 * A change that depends on a record's names and nesting, and never on its values. So it is worked out once for
 * each layout, and neighbouring steps of this kind share one pass.
 */
export interface Reshape {
  /** The fields that it may add, change or remove. */
  writes: readonly Path['steps'][];
  /** The fields whose surroundings it looks at, if those are not `writes`. */
  enters?: readonly Path['steps'][];
  /** The fields that must be as its pass found them. */
  reads?: readonly string[];
  apply(record: Tree): void;
}

export interface StepContext {
  /** Where relative paths start. */
  baseDir: string;
  levels: Levels;
  /** The options of the source that the records come from. */
  source: { time?: TimeOption };
  /** The names of the key's words. */
  keyWords: readonly string[];
  redact: readonly string[];
  /** A queue's steps may not. */
  mayDrop: boolean;
  advise: Advise;
  /** It runs on an app's own thread, where the app's code is not cut off, and a time limit would cost each call dearly. */
  inLogCall?: boolean;
  /** The file that the batch comes from. */
  file(): string | undefined;
  /** When the record with this index in the pass was accepted. */
  acceptedAt(index: number): number;
  /** Has the pass note where a field stands, and gives what `FieldValues.select` calls it. */
  want(field: string): number;
  /** Has the pass key each record as it would be keyed if this were the last step. */
  wantKey(): void;
}

/** A type has `create`, or `reshape`, or both in that order. `when` then applies to the first. */
export interface StepType<Options> {
  create?(options: Options, context: StepContext): Step;
  reshape?(options: Options, context: StepContext): Reshape;
  /** It takes secrets out, so a record on which it fails becomes a dead letter. */
  hides?: boolean;
  /** It can bring forth a field that `redact` names, so its output is redacted again. */
  reveals?: boolean;
}
