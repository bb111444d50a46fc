// A config's `dedupe`, `throttle` and `alert`, with their state. It lasts through reloads, and so does each option
// that a reload leaves alone. The spool's owner stores that state; an app keeps its own in memory.
import { getRandomValues } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import type { QueueEdits } from '../delivery/edits.js';
import type { SelectionOptions } from '../exchange/options.js';
import { type WindowOption, windowOptionsOf } from '../exchange/windowed.js';
import { hiddenAtIntake, type IntakeEdits } from '../ingest/hiding.js';
import { keyWordNames } from '../record/key.js';
import type { Records } from '../record/records.js';
import type { Reporter } from '../support/reporter.js';
import { formatCount, KiB } from '../support/units.js';
import { AlertWriter } from './alert-writer.js';
import { Alerter, type Output } from './alerter.js';
import { Digest } from './digest.js';
import { Lags } from './lags.js';
import { Limiter } from './limiter.js';
import { type Context, type Entries, Store } from './store.js';
import { type GroupField, type Origin, Subject } from './subject.js';

export type { Origin };

/** A batch this large comes from a backlog. */
const BACKLOG_BYTES = 128 * KiB;
const SETTINGS = 'settings';

const CONSEQUENCES: Record<WindowOption, string> = {
  dedupe: 'the least used are forgotten, so some repeats may be kept',
  throttle: 'the least used are forgotten, so rare groups may get more than "max"',
  alert: 'busy groups still alert, but rare ones may be counted afresh or share a summary',
};

export type WindowsConfig = QueueEdits['top'] &
  IntakeEdits & {
    queues: Readonly<Record<string, SelectionOptions & Pick<QueueEdits, 'redact' | 'steps'>>>;
  };

/** The option that leaves a record out, if one does. A `sample` is left out too, but an alert takes its place. */
export type Verdict = WindowOption | 'sample' | 'kept';

export interface Alert {
  queue: string;
  key: string;
  /** With its newline. */
  line: string;
  /** Apps have counted all its records for their own consoles. */
  printed: boolean;
}

/** What an option's state was made under. */
interface Settings {
  queue: string;
  name: WindowOption;
  option: NonNullable<SelectionOptions[WindowOption]>;
  key: number[];
}

/** One option of one queue. */
interface Stage {
  settings: Settings;
  digest: Digest;
  counter: Limiter | Alerter;
  store: Store | undefined;
  by: GroupField[] | undefined;
  hasWarnedOfMissingFields?: true;
}

const idOf = ({ queue, name }: Pick<Settings, 'queue' | 'name'>): string => `${queue}:${name}`;

export class Windows {
  /** The queues that have any of these options, each with its stages in order. */
  readonly queues = new Map<string, Stage[]>();
  readonly #stages = new Map<string, Stage>();
  readonly #stores = new Map<string, Store>();
  readonly #writers = new Map<string, AlertWriter>();
  readonly #lags = new Lags();
  #alerters: Alerter[] = [];
  #alerts: Alert[] = [];
  #subject!: Subject;

  /** `stored` is what `takeChanges` gave in earlier runs. Without it nothing is stored. `follow` must come next. */
  constructor(
    private readonly report: Reporter,
    private readonly stored?: ReadonlyMap<string, Entries>,
  ) {
    for (const [id, entries] of stored ?? []) {
      const store = new Store(entries);
      const settings = entries.get(SETTINGS) as Settings | undefined;
      this.#stores.set(id, store);
      if (settings) this.#start(settings, store, entries);
      else store.clear();
    }
  }

  /** On the clock. No summary is due before this. */
  get nextDueAt(): number {
    return this.#alerters.reduce((at, { summaries }) => Math.min(at, summaries.nextDueAt), Infinity);
  }

  /** `fields` are the router's. An `alert` that has changed sends its pending summaries. */
  follow(config: WindowsConfig, fields: readonly string[]): void {
    const subject = new Subject(fields, keyWordNames(config.key));
    this.#subject = subject;
    this.#writers.clear();
    this.queues.clear();
    for (const [queue, options] of Object.entries(config.queues)) {
      if (options.alert || this.#stages.has(idOf({ queue, name: 'alert' })))
        this.#writers.set(
          queue,
          new AlertWriter({ ...options, queue, top: config }, hiddenAtIntake(config), this.report),
        );
    }
    for (const stage of this.#stages.values()) {
      const { queue, name, option } = stage.settings;
      if (!isDeepStrictEqual(option, asStored(config.queues[queue]?.[name]))) this.#stop(stage);
    }
    for (const [queue, options] of Object.entries(config.queues)) {
      const stages = windowOptionsOf(options).map((name) => {
        const stage = this.#stages.get(idOf({ queue, name })) ?? this.#create(queue, name, options);
        const { by } = stage.settings.option;
        stage.by = by && subject.fieldsOf(by);
        return stage;
      });
      if (stages.length > 0) this.queues.set(queue, stages);
    }
    this.#alerters = [...this.#stages.values()].flatMap(({ counter }) =>
      counter instanceof Alerter ? counter : [],
    );
  }

  /** Starts on a batch. */
  load(records: Records, origin: Origin): void {
    const subject = this.#subject;
    subject.load(records, origin);
    if (this.#alerters.length === 0 || records.count === 0) return;
    subject.moveTo(records.count - 1);
    subject.lag = this.#lags.note(origin.stream, subject.time, subject.now);
    if (records.bytes.length >= BACKLOG_BYTES)
      for (const { summaries } of this.#alerters) summaries.noteBacklog(subject.now);
  }

  /** Counts one record of the batch for one of `queues`. */
  judge(stages: readonly Stage[], index: number): Verdict {
    const subject = this.#subject;
    subject.moveTo(index);
    for (let each = 0; each < stages.length; each++) {
      const { counter, digest, by, settings } = stages[each];
      const group = subject.group(digest, by);
      if (counter instanceof Alerter) return counter.add(group, subject) ? 'sample' : 'alert';
      if (counter.keeps(group, subject)) continue;
      if (settings.name === 'dedupe' && by && !subject.hasAny(by)) this.#warnOfMissingFields(stages[each]);
      return settings.name;
    }
    return 'kept';
  }

  /** Makes alerts of the summaries that are due by then; with Infinity, of all. */
  sendDue(now: number): void {
    for (const alerter of this.#alerters) if (alerter.summaries.nextDueAt <= now) alerter.sendDue(now);
  }

  /** See `Alerter.sendEarly`. */
  sendEarly(): void {
    for (const { counter, settings } of this.#stages.values()) {
      const waiting = counter instanceof Alerter ? counter.sendEarly(Date.now()) : 0;
      if (waiting === 0) continue;
      this.report.once(
        `summary waits ${settings.queue}`,
        `queue ${settings.queue}: a summary of ${formatCount(waiting, 'record')} waits in the spool, for the first run after its cooldown`,
      );
    }
  }

  /** Those made since the last call, in order. */
  takeAlerts(): Alert[] {
    const alerts = this.#alerts;
    if (alerts.length > 0) this.#alerts = [];
    return alerts;
  }

  /** For each option whose state has changed since the last call: an id, and the entries that have. */
  *takeChanges(): Generator<[string, Record<string, unknown>]> {
    for (const { counter } of this.#stages.values()) counter.save(this.#subject);
    for (const [id, store] of this.#stores) {
      const changes = store.takeChanges();
      if (changes) yield [id, changes];
    }
  }

  /** A misspelt field would otherwise make all records equal without a word. */
  #warnOfMissingFields(stage: Stage): void {
    if (stage.hasWarnedOfMissingFields) return;
    stage.hasWarnedOfMissingFields = true;
    const { queue, option } = stage.settings;
    this.report.say(
      `queue ${queue}: "dedupe" takes all records with no ${option.by?.join(' or ')} for equal, and is dropping some; check its "by", or keep them out with "where"`,
    );
  }

  #create(queue: string, name: WindowOption, options: SelectionOptions): Stage {
    const key = [...getRandomValues(new Int32Array(4))];
    const settings = { queue, name, option: asStored(options[name]) as Settings['option'], key };
    const store = this.stored && (this.#stores.get(idOf(settings)) ?? new Store());
    if (store) this.#stores.set(idOf(settings), store);
    store?.set(SETTINGS, settings);
    return this.#start(settings, store, new Map());
  }

  #start(settings: Settings, store: Store | undefined, stored: Entries): Stage {
    const { queue, name, option } = settings;
    let hasWarned = false;
    const warn = (limit: string): void => {
      if (!hasWarned)
        this.report.say(`queue ${queue}: "${name}" has reached ${limit}; ${CONSEQUENCES[name]}`);
      hasWarned = true;
    };
    const context: Context = { store, stored, warn };
    const output: Output = {
      sample: () => (this.#writers.get(queue) as AlertWriter).sampleOf(this.#subject, stage.by ?? []),
      send: (sample, tally, printed) => {
        const line = this.#writers.get(queue)?.write(sample, tally);
        if (line) this.#alerts.push({ queue, key: sample.key, line, printed });
      },
    };
    const counter =
      'count' in option
        ? new Alerter(option, context, output)
        : new Limiter('max' in option ? option.max : 1, 'max' in option ? option.per : option.for, context);
    const stage: Stage = { settings, digest: new Digest(settings.key), counter, store, by: undefined };
    this.#stages.set(idOf(settings), stage);
    return stage;
  }

  #stop({ settings, counter, store }: Stage): void {
    const { queue } = settings;
    if (counter instanceof Alerter) {
      const count = counter.summaries.records;
      if (count > 0 && !this.#writers.has(queue))
        this.report.say(
          `queue ${queue} has left the config, so no summary is sent for ${formatCount(count, 'record')}`,
        );
      counter.sendDue(Infinity);
    }
    store?.clear();
    this.#stages.delete(idOf(settings));
  }
}

/** As it is after a round trip through the spool. */
const asStored = (option: unknown): unknown => option && JSON.parse(JSON.stringify(option));
