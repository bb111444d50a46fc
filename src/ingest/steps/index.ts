// Runs a list of steps over batches of records. Each step takes lines and gives lines, the same buffer if it
// changed nothing. A record on which a step fails goes on as it was, unless that step was to hide something.
import { FieldValues } from '../../conditions/field-values.js';
import { compile, type Predicate } from '../../conditions/predicates.js';
import { checkedCondition } from '../../conditions/where.js';
import { Editor } from '../../json/editor.js';
import { endOfLine } from '../../json/tokens.js';
import type { Advise, Envelope } from '../input.js';
import type { KeyReader } from '../key-reader.js';
import { Redactor } from '../redact/redactor.js';
import type { StepOptions } from './options.js';
import { Pass } from './pass.js';
import type { Step, StepContext, StepType } from './step.js';
import { nameOf, STEP_TYPES } from './types.js';

/** A step, and where it stands in the config. */
export interface PlacedStep {
  place: string;
  options: StepOptions;
}

export const placeSteps = (owner: string, steps: readonly StepOptions[] = []): PlacedStep[] =>
  steps.map((options, index) => ({ place: `${owner}steps[${index}]`, options }));

export interface StepsSettings extends StepContext {
  steps: readonly PlacedStep[];
  redact: readonly string[];
  /** Makes a reader that keys records as their source would, and notes these fields. */
  readerOf(fields: readonly string[]): KeyReader;
  advise: Advise;
}

export interface DeadLetter {
  /** With its newline. */
  record: Buffer;
  reason: string;
}

export interface Stepped {
  lines: Buffer;
  /** The keys that were given, without those of the records that are gone. */
  key: Envelope['key'];
  dropped: number;
  failed: number;
  deadLetters: DeadLetter[];
}

interface Stage {
  label: string;
  type: StepType<unknown>;
  step: Step;
  reader: KeyReader;
  values: FieldValues;
  meets: Predicate | undefined;
  editor: Editor;
  redactor: Redactor | undefined;
}

const TOO_SLOW = 'a regular expression in its condition took too long';

export class Steps {
  readonly #stages: Stage[];

  constructor(private readonly settings: StepsSettings) {
    this.#stages = settings.steps.map((step) => this.#stageOf(step));
  }

  /** Undefined, with nothing done, if some line is no record. The result lasts until the next call. */
  apply(lines: Buffer, key: Envelope['key']): Stepped | undefined {
    const stepped: Stepped = { lines, key, dropped: 0, failed: 0, deadLetters: [] };
    for (const stage of this.#stages) {
      const pass = this.#begin(stage, stepped);
      if (!pass) return undefined;
      stage.step(pass);
      this.#finish(stage, pass, stepped);
    }
    return stepped;
  }

  #stageOf({ place, options }: PlacedStep): Stage {
    const { readerOf, redact } = this.settings;
    const name = nameOf(options);
    const type: StepType<unknown> = STEP_TYPES[name];
    const conditions = [options.when, options.drop].filter((each) => each !== undefined);
    const fields: string[] = [];
    const meets = conditions.length > 0 ? compile(checkedCondition(conditions), fields) : undefined;
    return {
      label: `${place} (${name})`,
      type,
      step: type.create(options[name], this.settings),
      reader: readerOf(fields),
      values: new FieldValues(fields.length),
      meets,
      editor: new Editor(),
      redactor: type.reveals ? new Redactor(redact) : undefined,
    };
  }

  #begin({ reader, values, meets, editor }: Stage, { lines, key }: Stepped): Pass | undefined {
    const records = reader.read(lines, key);
    if (!records) return undefined;
    const chosen: number[] = [];
    const pass = new Pass(records, chosen, editor.begin(lines));
    values.load(records);
    for (let index = 0; index < records.count; index++) {
      values.index = index;
      values.undecided = 0;
      if (meets && !meets(values)) continue;
      if (values.undecided > 0) pass.fail(index, TOO_SLOW);
      else chosen.push(index);
    }
    return pass;
  }

  #finish({ label, type, editor, redactor }: Stage, pass: Pass, stepped: Stepped): void {
    const { bytes, dropped, failures } = pass;
    stepped.lines = editor.finish();
    stepped.dropped += dropped.length;
    stepped.failed += failures.size;
    const [cause] = failures.values();
    const fate = type.hides ? 'become dead letters' : 'go on as they were';
    if (cause)
      this.settings.advise(label, `${label} failed: ${cause}; such records ${fate}, and are counted`);

    const dead = type.hides ? [...failures.keys()].sort((a, b) => a - b) : [];
    for (const index of dead) {
      const record = Buffer.from(bytes.subarray(pass.start(index), pass.end(index) + 1));
      stepped.deadLetters.push({ record, reason: `${label} failed: ${failures.get(index)}` });
    }
    if (dead.length > 0) stepped.lines = withoutLines(stepped.lines, dead);
    if (typeof stepped.key === 'object') {
      const gone = new Set([...dropped, ...dead]);
      stepped.key = stepped.key.filter((_, index) => !gone.has(index));
    }
    if (redactor && stepped.lines !== bytes) stepped.lines = redactor.redact(stepped.lines);
  }
}

function withoutLines(lines: Buffer, indexes: readonly number[]): Buffer {
  const editor = new Editor().begin(lines);
  for (let start = 0, index = 0, taken = 0; taken < indexes.length; index++) {
    const next = endOfLine(lines, start) + 1;
    if (index === indexes[taken]) {
      editor.replace(start, next);
      taken++;
    }
    start = next;
  }
  return editor.finish();
}
