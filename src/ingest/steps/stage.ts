// Steps that share one scan and one copy of a batch: a single step of any type, or a run of reshapes and drops.
// Invariant: no step of a stage reads a field that an earlier one may write, so all can read the stage's input.
import { FieldValues } from '../../conditions/field-values.js';
import { compile, type Predicate } from '../../conditions/predicates.js';
import type { Condition } from '../../conditions/where.js';
import { Editor } from '../../json/editor.js';
import { ANY_DEPTH, type Path } from '../../json/paths.js';
import type { Envelope } from '../input.js';
import type { KeyReader, Watcher } from '../key-reader.js';
import { LayoutTable } from './layout-table.js';
import { DROPPED, Pass } from './pass.js';
import { Reshaper } from './reshaper.js';
import type { Reshape, Step } from './step.js';

/** Each takes one bit of a small integer. */
const MAX_STEPS = 30;
const TOO_SLOW = 'a regular expression in its condition took too long';

export type ReaderOf = (fields: readonly string[], watcher?: Watcher) => KeyReader;

/** A step, or one of the two halves of a step that has both. With neither `step` nor `reshape`, it drops. */
export interface Part {
  label: string;
  hides: boolean;
  reveals: boolean;
  when?: Condition;
  step?: Step;
  reshape?: Reshape;
}

const isName = (step: Path['steps'][number]): boolean => typeof step === 'string' && !/^\d+$/.test(step);

/** Whether one value may be, hold or lie inside the other. A wildcard may take a dotted name, and elements shift. */
function overlap(written: Path['steps'], read: string): boolean {
  const words = read.split('.');
  const differsAt = written.findIndex((step, at) => at < words.length && step !== words[at]);
  return differsAt === -1 || !isName(written[differsAt]);
}

export class Stage {
  readonly parts: Part[] = [];
  /** The fields whose places its scan notes. */
  readonly fields: string[] = [];
  readonly editor = new Editor();
  readonly #conditions: (Predicate | undefined)[] = [];
  readonly #table = new LayoutTable();
  #runner!: { reader: KeyReader; values: FieldValues; step: Step };

  /** Whether it may write any of these fields. */
  writes(fields: readonly string[]): boolean {
    return this.#written.some((path) => fields.some((field) => overlap(path, field)));
  }

  canTake(reads: readonly string[]): boolean {
    return this.parts.length < MAX_STEPS && !this.parts[0]?.step && !this.writes(reads);
  }

  add(part: Part): void {
    this.parts.push(part);
    this.#conditions.push(part.when && compile(part.when, this.fields));
  }

  /** Call it once all the steps are added. */
  prepare(readerOf: ReaderOf): void {
    const table = this.#table;
    const reshapes = this.parts.map(({ reshape }) => reshape);
    const reshaper = new Reshaper(reshapes);
    const paths = reshapes.flatMap((reshape) => reshape?.enters ?? reshape?.writes ?? []);
    this.#runner = {
      reader: readerOf(this.fields, { paths, note: (index, scanner) => table.note(index, scanner) }),
      values: new FieldValues(this.fields.length),
      step: this.parts[0].step ?? ((pass) => reshaper.apply(pass)),
    };
  }

  /** Undefined, with nothing done, if some line is no record. */
  run(lines: Buffer, key: Envelope['key']): Pass | undefined {
    const { reader, values, step } = this.#runner;
    const records = reader.read(lines, key);
    if (!records) return undefined;
    values.load(records);
    const pass = new Pass(values, this.#table, this.editor.begin(lines));
    for (const place of this.parts.keys()) this.#choose(pass, place);
    step(pass);
    return pass;
  }

  get #written(): Path['steps'][] {
    return this.parts.flatMap(({ step, reshape }) => (step ? [[ANY_DEPTH]] : (reshape?.writes ?? [])));
  }

  /** Marks the records on which one step acts. */
  #choose(pass: Pass, place: number): void {
    const { acting, values } = pass;
    const { step, reshape } = this.parts[place];
    const meets = this.#conditions[place];
    const mark = step || reshape ? 1 << place : DROPPED;
    for (let index = 0; index < acting.length; index++) {
      if (meets !== undefined) {
        values.index = index;
        values.undecided = 0;
        if (acting[index] === DROPPED || !meets(values)) continue;
        if (values.undecided > 0) {
          pass.fail(index, TOO_SLOW, place);
          continue;
        }
      }
      acting[index] |= mark;
    }
  }
}
