// Runs a list of steps over batches of records. Each stage takes lines and gives lines, the same buffer if it
// changed nothing. A record on which a step fails goes on as it was, unless that step was to hide something.
import { placeIn } from '../../conditions/predicates.js';
import { checkedCondition } from '../../conditions/where.js';
import { Editor } from '../../json/editor.js';
import { endOfLine } from '../../json/tokens.js';
import { TIME_FIELDS, TIMES_BESIDE } from '../../record/fields.js';
import { wordRules } from '../../record/key.js';
import { KEY_FIELD } from '../../record/key-builder.js';
import { OWN_TIME_FIELDS } from '../../record/own-time.js';
import { fillPlaceholders } from '../../record/placeholders.js';
import type { Records } from '../../record/records.js';
import { Concealer } from '../concealer.js';
import type { Envelope } from '../input.js';
import { KeyReader, type KeySettings } from '../key-reader.js';
import { Redactor } from '../redact/redactor.js';
import type { StepOptions } from './options.js';
import { DROPPED, type Pass } from './pass.js';
import { type Part, Stage } from './stage.js';
import type { StepContext, StepType } from './step.js';
import type { Trace } from './trace.js';
import { nameOf, STEP_TYPES } from './types.js';

/** A step, and where it stands in the config. */
export interface PlacedStep {
  place: string;
  options: StepOptions;
}

export const placeSteps = (owner: string, steps: readonly StepOptions[] = []): PlacedStep[] =>
  steps.map((options, index) => ({ place: `${owner}steps[${index}]`, options }));

export interface StepsSettings
  extends Pick<KeySettings, 'key' | 'source' | 'notesTimes'>,
    Pick<StepContext, 'baseDir' | 'levels' | 'redact' | 'mayDrop' | 'advise'> {
  steps: readonly PlacedStep[];
  /** With one, the steps share no work. */
  trace?: Trace;
}

export interface DeadLetter {
  /** With its newline. */
  record: Buffer;
  reason: string;
}

/** When the record with this index in a batch was accepted. */
export type Clock = (index: number) => number;

export interface Stepped {
  lines: Buffer;
  /** The keys that were given, without those of the records that are gone. */
  key: Envelope['key'];
  /** The lines with their keys, but with no spans, if the last stage can tell them without another scan. */
  records: Records | undefined;
  dropped: number;
  failed: number;
  /** Why one of them failed, fit to show. */
  failure?: string;
  /** Each has its index in the batch, if keys were given one by one. */
  deadLetters: (DeadLetter & { index: number })[];
}

/** A stage, and what is done with its output. */
interface Link {
  stage: Stage;
  redactor: Redactor | undefined;
  keepsKeys: boolean;
}

const NONE: ReadonlySet<number> = new Set();

export class Steps {
  readonly #concealer: Concealer;
  readonly #stages: Stage[] = [];
  readonly #links: Link[];
  readonly #readers: KeyReader[] = [];
  readonly #keyWords: string[];
  readonly #keyFields: string[];
  #file: string | undefined;
  #clock: Clock = Date.now;
  /** Where each record that is left stood in the batch, once some are gone of those that came with their keys. */
  #origins: number[] | undefined;

  constructor(private readonly settings: StepsSettings) {
    const { key, source, redact, steps } = settings;
    const rules = wordRules(key, source);
    this.#keyWords = rules.map(({ name }) => name);
    this.#keyFields = [KEY_FIELD, ...rules.flatMap((rule) => [...rule.fields, ...rule.fallbackFields])];
    this.#concealer = new Concealer(
      redact,
      steps.map(({ options }) => options),
    );
    for (const step of steps) this.#add(step);
    this.#links = this.#stages.map((stage) => {
      stage.prepare((fields, watcher) => {
        const reader = new KeyReader({ ...settings, fields, watcher });
        this.#readers.push(reader);
        return reader;
      });
      const reveals = redact.length > 0 && stage.parts.some((part) => part.reveals);
      const keepsKeys = !stage.writes([...this.#keyFields, ...(settings.notesTimes ? OWN_TIME_FIELDS : [])]);
      return { stage, redactor: reveals ? new Redactor(redact) : undefined, keepsKeys };
    });
    this.setFile(undefined);
  }

  /** Names the file that the next batches come from. `fill` replaces the placeholders in default words. */
  setFile(file: string | undefined, fill = (text: string): string => fillPlaceholders(text, file)): void {
    this.#file = file;
    for (const { builder } of this.#readers) builder.setDefaults(fill);
  }

  /** Undefined, with nothing done, if some line is no record. The result lasts until the next call. */
  apply(lines: Buffer, key: Envelope['key'], clock: Clock = Date.now): Stepped | undefined {
    const { trace } = this.settings;
    this.#clock = clock;
    this.#origins = undefined;
    trace?.begin(lines);
    let first: Pass | undefined;
    const stepped: Stepped = { lines, key, records: undefined, dropped: 0, failed: 0, deadLetters: [] };
    for (let index = 0; index < this.#links.length; index++) {
      const link = this.#links[index];
      const pass = link.stage.run(stepped.lines, stepped.key);
      if (!pass) return undefined;
      const dead = this.#finish(link, pass, stepped);
      if (!trace) continue;
      first ??= pass;
      const [{ label }] = link.stage.parts;
      if (label === this.#links[index + 1]?.stage.parts[0].label) continue;
      trace.note(label, first, dead, stepped.lines);
      first = undefined;
    }
    if (stepped.deadLetters.length > 0) this.#conceal(stepped.deadLetters);
    return stepped;
  }

  /** All at once, so that they share one time limit. */
  #conceal(deadLetters: readonly DeadLetter[]): void {
    const lines = this.#concealer.records(Buffer.concat(deadLetters.map(({ record }) => record)));
    let start = 0;
    for (const letter of deadLetters) {
      letter.record = lines.subarray(start, endOfLine(lines, start) + 1);
      start += letter.record.length;
    }
  }

  #add({ place, options }: PlacedStep): void {
    const name = nameOf(options);
    const { create, reshape, hides = false, reveals = false }: StepType<unknown> = STEP_TYPES[name];
    const conditions = [options.when, options.drop].filter((each) => each !== undefined);
    const when = conditions.length > 0 ? checkedCondition(conditions) : undefined;
    const part = { label: `${place} (${name})`, hides, reveals };
    if (create) {
      const stage = new Stage();
      const step = create(options[name], this.#contextIn(stage, part.label));
      stage.add({ ...part, when, step, reveals: reveals && !reshape });
      this.#stages.push(stage);
      if (!reshape) return;
    }
    this.#join((stage, reads) => ({
      ...part,
      when: create ? undefined : when,
      reshape: reshape?.(options[name], this.#contextIn(stage, part.label, reads)),
    }));
  }

  /** Builds a part in a stage of its own, to learn what it reads, and again in the last stage if it can share that. */
  #join(build: (stage: Stage, reads: string[]) => Part): void {
    const [own, last, reads] = [new Stage(), this.#stages.at(-1), [] as string[]];
    const part = build(own, reads);
    own.add(part);
    reads.push(...own.fields, ...(part.reshape?.reads ?? []));
    if (own.fields.includes('time')) reads.push(...TIME_FIELDS, ...Object.values(TIMES_BESIDE));
    if (own.fields.includes('level')) reads.push(...this.#keyFields);
    if (last?.canTake(reads) && !this.settings.trace) last.add(build(last, []));
    else this.#stages.push(own);
  }

  #contextIn(stage: Stage, label: string, reads: string[] = []): StepContext {
    const { advise } = this.settings;
    return {
      ...this.settings,
      keyWords: this.#keyWords,
      advise: (topic, message) => advise(`${label} ${topic}`, `${label}: ${message}`),
      file: () => this.#file,
      acceptedAt: (index) => this.#clock(this.#origins?.[index] ?? index),
      want: (field) => placeIn(stage.fields, field),
      wantKey: () => void reads.push(...this.#keyFields),
    };
  }

  /** Gives the records that have become dead letters. */
  #finish({ stage, redactor, keepsKeys }: Link, pass: Pass, stepped: Stepped): ReadonlySet<number> {
    const edited = stage.editor.finish();
    const dead = pass.failures.length > 0 ? this.#settleFailures(stage, pass, stepped) : NONE;
    const living = dead.size > 0 ? withoutDead(edited, pass, dead) : edited;
    stepped.lines = redactor && living !== pass.bytes ? redactor.redact(living) : living;
    stepped.dropped += pass.dropped.length;
    if (typeof stepped.key === 'object' && pass.dropped.length + dead.size > 0) {
      const isLeft = (_: unknown, index: number): boolean =>
        pass.acting[index] !== DROPPED && !dead.has(index);
      this.#origins = (this.#origins ?? [...stepped.key.keys()]).filter(isLeft);
      stepped.key = stepped.key.filter(isLeft);
    }
    if (stepped.lines === pass.bytes) stepped.records = pass.records;
    else stepped.records = keepsKeys && stepped.lines === edited ? pass.recordsIn(edited) : undefined;
    return dead;
  }

  #settleFailures({ parts }: Stage, pass: Pass, stepped: Stepped): Set<number> {
    const dead = new Set<number>();
    const reported = new Set<number>();
    stepped.failed += pass.failures.length;
    for (const { index, step, cause } of pass.failures) {
      const { label, hides } = parts[step];
      const reason = `${label} failed: ${cause}`;
      const fate = hides ? 'become dead letters' : 'go on as they were';
      // A module's error may quote the record.
      if (!reported.has(step)) {
        stepped.failure = `${label} failed: ${this.#concealer.message(cause)}`;
        this.settings.advise(label, `${stepped.failure}; such records ${fate}, and are counted`);
      }
      reported.add(step);
      if (!hides || dead.has(index) || pass.acting[index] === DROPPED) continue;
      dead.add(index);
      const record = Buffer.from(pass.bytes.subarray(pass.start(index), pass.end(index) + 1));
      stepped.deadLetters.push({ record, reason, index: this.#origins?.[index] ?? index });
    }
    return dead;
  }
}

/** `lines` has one for each record of the pass that it did not drop. */
function withoutDead(lines: Buffer, { acting }: Pass, dead: ReadonlySet<number>): Buffer {
  const editor = new Editor().begin(lines);
  for (let index = 0, start = 0; index < acting.length; index++) {
    if (acting[index] === DROPPED) continue;
    const next = endOfLine(lines, start) + 1;
    if (dead.has(index)) editor.replace(start, next);
    start = next;
  }
  return editor.finish();
}
