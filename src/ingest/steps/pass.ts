// One step's walk over a batch.
import type { Editor } from '../../json/editor.js';
import type { Records } from '../../record/records.js';

export class Pass {
  /** Valid records, each on a line. */
  readonly bytes: Buffer;
  readonly dropped: number[] = [];
  /** Why the step failed, by record. */
  readonly failures = new Map<number, string>();

  constructor(
    readonly records: Records,
    /** The indexes of the records that meet the step's `when`, in order. */
    readonly chosen: readonly number[],
    /** Begun on `bytes`. Each record must stay a JSON object on one line. */
    readonly editor: Editor,
  ) {
    this.bytes = records.bytes;
  }

  start(index: number): number {
    return index === 0 ? 0 : this.records.ends[index - 1];
  }

  /** The offset of the record's newline. */
  end(index: number): number {
    return this.records.ends[index] - 1;
  }

  /** This is an edit, and like any other must come in order. */
  drop(index: number): void {
    this.editor.replace(this.start(index), this.end(index) + 1);
    this.dropped.push(index);
  }

  /** For a record that the step has not edited, in any order. `cause` must not quote the record. */
  fail(index: number, cause: string): void {
    this.failures.set(index, cause);
  }
}
