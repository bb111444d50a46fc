// One walk over a batch, by one step or by several that share it.
import type { FieldValues } from '../../conditions/field-values.js';
import type { Editor } from '../../json/editor.js';
import type { Records } from '../../record/records.js';
import type { LayoutTable } from './layout-table.js';

export interface Failure {
  index: number;
  /** The step's place among those of the pass. */
  step: number;
  cause: string;
}

/** In `acting`, a record that a `drop` step takes. */
export const DROPPED = -1;

export class Pass {
  readonly records: Records;
  /** Valid records, each on a line. */
  readonly bytes: Buffer;
  /** For each record, a bit for each step whose `when` it meets. */
  readonly acting: Int32Array;
  readonly dropped: number[] = [];
  readonly failures: Failure[] = [];
  /** Where each record ends after the pass, if its steps can tell. */
  newEnds: Uint32Array | undefined;
  #chosen: number[] | undefined;

  constructor(
    /** Loaded with the batch. */
    readonly values: FieldValues,
    readonly table: LayoutTable,
    /** Begun on `bytes`. Each record must stay a JSON object on one line. */
    readonly editor: Editor,
  ) {
    this.records = values.records;
    this.bytes = values.bytes;
    this.acting = new Int32Array(this.records.count);
  }

  /** The indexes of the records that meet the step's `when`, in order. */
  get chosen(): readonly number[] {
    if (!this.#chosen) {
      this.#chosen = [];
      for (let index = 0; index < this.acting.length; index++)
        if (this.acting[index] > 0) this.#chosen.push(index);
    }
    return this.#chosen;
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
    this.acting[index] = DROPPED;
    this.dropped.push(index);
  }

  /** For a record that the step has not edited, in any order. */
  fail(index: number, cause: string, step = 0): void {
    this.failures.push({ index, step, cause });
  }

  /** The records that are left in its output, with the keys that they had. Call it last: it reuses the columns. */
  recordsIn(output: Buffer): Records | undefined {
    const { newEnds, acting } = this;
    if (!newEnds) return undefined;
    const { keyOf, times } = this.records;
    let count = 0;
    for (let index = 0; index < acting.length; index++) {
      if (acting[index] === DROPPED) continue;
      newEnds[count] = newEnds[index];
      if (times) times[count] = times[index];
      keyOf[count++] = keyOf[index];
    }
    return {
      ...this.records,
      bytes: output,
      count,
      ends: newEnds.subarray(0, count),
      keyOf: keyOf.subarray(0, count),
    };
  }
}
