// The way in: input becomes keyed records, which are routed and go into the spool with their source's checkpoints.
import { isDeepStrictEqual } from 'node:util';
import type { Config } from '../config/schema.js';
import { deadLettersOf, sourceOwner } from '../delivery/destinations.js';
import { type Choice, Router } from '../exchange/router.js';
import { hasWindows, WINDOW_STATE } from '../exchange/windowed.js';
import { Ingest, type IngestOptions } from '../ingest/index.js';
import type { Input } from '../ingest/input.js';
import type { DeadLetter } from '../ingest/steps/index.js';
import type { Records } from '../record/records.js';
import type { Receipt } from '../sources/source.js';
import type { FrameBuilder } from '../spool/frame-builder.js';
import { countDone, type StepNote } from '../spool/inbox/step-notes.js';
import type { Spool } from '../spool/spool.js';
import { Incident } from '../support/incident.js';
import type { Reporter } from '../support/reporter.js';
import { Admission, type Routed } from './admission.js';
import { DiscardedKeys } from './discarded-keys.js';
import type { Plan } from './plans.js';
import { Subscription } from './subscription.js';
import { Traffic } from './traffic.js';
import type { Windowing } from './windowing.js';

/** Of one batch's keys, only so many are counted by name, so that a new key on each record costs little. */
const MAX_KEYS_COUNTED = 200;
const SLOW_WHERE = `a regular expression in a queue's "where" takes too long on some records, so the queue takes them untested`;

/** All that depends on the config. A reload replaces it in one step, between two batches. */
interface Routing {
  config: Config;
  router: Router;
  admission: Admission;
  /** By source. Several sources may share one object of options. */
  ingests: Map<string, WeakMap<IngestOptions, Ingest>>;
}

export class Intake {
  readonly traffic = new Traffic();
  readonly discarded: DiscardedKeys;
  /** By source. */
  readonly stepFailures = new Map<string, Incident>();
  readonly #subscriptions = new Set<Subscription>();
  #routing: Routing;
  /** Loaded by `prepare`, and made with the first config that follows. */
  #windowingClass: typeof Windowing | undefined;
  #windowing: Windowing | undefined;

  constructor(
    config: Config,
    plans: readonly Plan[],
    private readonly spool: Spool,
    private readonly report: Reporter,
  ) {
    this.discarded = new DiscardedKeys(report);
    this.#routing = this.#compile(config, plans);
  }

  get blockedBy(): string | undefined {
    return this.#routing.admission.blockedBy;
  }

  /** Whether a source should read on. */
  get wantsInput(): boolean {
    const { admission } = this.#routing;
    return this.spool.wantsInput && admission.blockedBy === undefined && !admission.awaitsSync;
  }

  /** Loads what a config needs beyond plain routing. `follow` or `start` comes next. */
  async prepare({ queues }: Config): Promise<void> {
    const hasState = [...this.spool.ledger.checkpoints].some(
      ([name, entries]) => name.startsWith(WINDOW_STATE) && entries.size > 0,
    );
    if (hasState || hasWindows(queues)) this.#windowingClass ??= (await import('./windowing.js')).Windowing;
  }

  /** Takes up the windows and the pending summaries of the last run. */
  start(): void {
    const { config, router, admission } = this.#routing;
    this.#windowing ??= this.#windowingClass && new this.#windowingClass(this.spool, this.report);
    this.#windowing?.follow(config, router.fields, admission);
  }

  /** No summary becomes due after this. */
  stop(): void {
    this.#windowing?.stop();
  }

  /** Stores every pending summary of an `alert` for its sinks, due or not. */
  sendSummaries(): void {
    this.#windowing?.sendSummaries();
  }

  follow(config: Config, plans: readonly Plan[]): void {
    const before = this.#routing.config;
    this.#routing = this.#compile(config, plans);
    this.start();
    this.discarded.follow(config);
    for (const source of this.stepFailures.keys()) {
      const [was, is] = [before, config].map(({ steps, sources }) => [steps, sources[source]?.steps]);
      if (!isDeepStrictEqual(was, is)) this.stepFailures.delete(source);
    }
  }

  /** Of new records, by `drop-newest`. */
  dropsOf(destination: string): Incident | undefined {
    return this.#routing.admission.dropsOf(destination);
  }

  /** See `SourceContext.accept`. */
  accept(source: string, options: IngestOptions, input: Input, receipt: Receipt = {}): Promise<void> {
    const ingest = this.#ingestFor(source, options);
    const deadLetters: DeadLetter[] = [];
    for (const oversized of input.oversized ?? []) {
      deadLetters.push({ record: ingest.deadLetterOf(oversized), reason: oversized.reason });
      this.report.sparingly(`oversized ${source}`, `${oversized.reason}; its start is kept as a dead letter`);
    }
    if (receipt.note) this.#takeNote(receipt.note, source, deadLetters);
    const records = input.bytes.length > 0 ? ingest.read(input, receipt) : undefined;
    const routed = records?.count ? this.#route(records) : undefined;
    if (records) for (const each of ingest.deadLetters) deadLetters.push(each);
    let onSynced: (() => void) | undefined;
    const synced = this.spool.append('input', (frame) => {
      onSynced =
        routed &&
        (this.#windowing?.admit(routed, frame, source, receipt) ??
          this.#routing.admission.admit(routed, frame, receipt.printed));
      for (const { record, reason } of deadLetters) this.#deadLetter(source, record, reason, frame);
      if (receipt.checkpoints) frame.change({ source, checkpoints: receipt.checkpoints });
    });
    synced.then(onSynced, onSynced ?? (() => {}));
    return synced;
  }

  subscribe(patterns: readonly string[], maxBytes: number, latest?: number): Subscription {
    const onClose = (): void => void this.#subscriptions.delete(subscription);
    const subscription = new Subscription(patterns, maxBytes, onClose, latest);
    this.#subscriptions.add(subscription);
    return subscription;
  }

  endSubscriptions(): void {
    for (const subscription of this.#subscriptions) subscription.close();
  }

  #takeNote(note: StepNote, source: string, deadLetters: DeadLetter[]): void {
    const counts = this.traffic.countsOf(source);
    counts.received += note.dropped + note.deadLetters.length;
    counts.dropped += note.dropped;
    counts.failed += note.failed;
    this.#stepFailuresOf(source).note(note.failed, note.messages.at(-1));
    for (const letter of note.deadLetters) deadLetters.push(letter);
    for (const message of note.messages) this.report.once(message, message);
  }

  #stepFailuresOf(source: string): Incident {
    const incident = this.stepFailures.get(source) ?? new Incident();
    this.stepFailures.set(source, incident);
    return incident;
  }

  #compile(config: Config, plans: readonly Plan[]): Routing {
    const admission = new Admission(plans, this.spool, this.report, config.queues);
    return { config, router: new Router(config), admission, ingests: new Map() };
  }

  #ingestFor(source: string, options: IngestOptions): Ingest {
    const { config, router } = this.#routing;
    const ingests = this.#routing.ingests.get(source) ?? new WeakMap<IngestOptions, Ingest>();
    this.#routing.ingests.set(source, ingests);
    const ingest =
      ingests.get(options) ??
      new Ingest({
        ...config,
        source: options,
        skipSteps: countDone(config.steps, options.stepsDone),
        origin: `source ${source}`,
        fields: router.fields,
        notesTimes: hasWindows(config.queues) || Object.values(config.queues).some(({ retain }) => retain),
        report: this.report,
        counts: this.traffic.countsOf(source),
        stepFailures: this.#stepFailuresOf(source),
      });
    ingests.set(options, ingest);
    return ingest;
  }

  #route(records: Records): Routed {
    const { router } = this.#routing;
    const { choices, choiceOf, undecided } = router.route(records);
    if (undecided > 0) this.report.sparingly('slow where', SLOW_WHERE);
    const counts = new Uint32Array(choices.length);
    for (let index = 0; index < records.count; index++) counts[choiceOf[index]]++;
    choices.forEach((choice, index) => {
      if (counts[index] > 0) this.#count(choice, counts[index], index < MAX_KEYS_COUNTED);
    });
    for (const subscription of this.#subscriptions) subscription.offer(records);
    return { records, choices, choiceOf, counts };
  }

  #count({ key, unmatched, queues }: Choice, count: number, byName: boolean): void {
    const { traffic } = this;
    if (byName) traffic.keys.add(key, count);
    if (!unmatched) return;
    traffic.unrouted += count;
    if (byName) traffic.unroutedKeys.add(key, count);
    if (queues.length === 0 && !this.#routing.config.unrouted) this.discarded.add(key, count);
  }

  #deadLetter(source: string, record: Buffer, reason: string, frame: FrameBuilder): void {
    frame.add(record, 0, record.length, frame.label('', [deadLettersOf(sourceOwner(source))], { reason }));
  }
}
