// Puts `dedupe`, `throttle` and `alert` between the exchange and the spool. It is loaded only for a config that has
// one of them, or a spool that has their state.
// Invariant: their state, their alerts and their counts of drops go into the frame of the records that changed them,
// beside the source's checkpoint, so that a crash leaves all of these or none.
import type { Config } from '../config/schema.js';
import type { Choice } from '../exchange/router.js';
import { WINDOW_OPTIONS, WINDOW_STATE } from '../exchange/windowed.js';
import type { Receipt } from '../sources/source.js';
import type { FrameBuilder } from '../spool/frame-builder.js';
import type { Spool } from '../spool/spool.js';
import type { Reporter } from '../support/reporter.js';
import { alertRecords } from '../windows/alert-records.js';
import { Windows } from '../windows/index.js';
import { SummaryTimer } from '../windows/summary-timer.js';
import { type Admission, type Routed, turnAway } from './admission.js';

const MAX_LISTS = 10_000;

export class Windowing {
  readonly #windows: Windows;
  readonly #timer = new SummaryTimer(() => {
    this.#windows.sendDue(Date.now());
    this.#append();
  });
  /** Routes are told apart by identity, so each list of queues is made once. */
  readonly #lists = new Map<string, readonly string[]>();
  #admission!: Admission;
  #isStopped = false;

  constructor(
    private readonly spool: Spool,
    report: Reporter,
  ) {
    const stored = [...spool.ledger.checkpoints]
      .filter(([name]) => name.startsWith(WINDOW_STATE))
      .map(([name, entries]) => [name.slice(WINDOW_STATE.length), entries] as const);
    this.#windows = new Windows(report, new Map(stored));
  }

  follow(config: Config, fields: readonly string[], admission: Admission): void {
    this.#admission = admission;
    this.#lists.clear();
    this.#windows.follow(config, fields);
    this.#append();
  }

  /** As `Admission.admit`, for the records that the options keep and the alerts that they make. */
  admit(routed: Routed, frame: FrameBuilder, source: string, receipt: Receipt): () => void {
    const { printed, log, file } = receipt;
    const stream = `${source} ${log?.path ?? file ?? ''}`;
    this.#windows.load(routed.records, { stream, printed: printed !== undefined });
    for (const queue of this.#windows.queues.keys()) routed = this.#sift(queue, routed, frame, printed);
    const onSynced = [this.#admission.admit(routed, frame, printed), ...this.#store(frame)];
    return () => {
      for (const each of onSynced) each();
    };
  }

  /** Stores summaries for their sinks before they are due. */
  sendSummaries(): void {
    this.#windows.sendEarly();
    this.#append();
  }

  /** Pending summaries then stay in the spool. */
  stop(): void {
    this.#isStopped = true;
    this.#timer.cancel();
  }

  /** Gives the records that `queue` leaves out other choices. Those that its `alert` counts are still retained. */
  #sift(queue: string, routed: Routed, frame: FrameBuilder, printed: Receipt['printed']): Routed {
    const { records } = routed;
    const stages = this.#windows.queues.get(queue) ?? [];
    const sinks = this.#admission.sinksOf(queue, printed !== undefined);
    const retention = this.#admission.retentionOf(queue);
    const takes = routed.choices.map(({ queues }) => queues.includes(queue));
    if (sinks.length + retention.length === 0 || !takes.includes(true)) return routed;

    const choices = [...routed.choices];
    const choiceOf = routed.choiceOf.slice();
    const counts = new Uint32Array(3 * choices.length);
    const [whenDropped, whenCounted]: (number | undefined)[][] = [[], []];
    const drops = { dedupe: 0, throttle: 0, alert: 0, sample: 0 };
    for (let index = 0; index < records.count; index++) {
      const choice = choiceOf[index];
      const verdict = takes[choice] ? this.#windows.judge(stages, index) : 'kept';
      if (verdict !== 'kept') {
        const isCounted = verdict === 'alert' || verdict === 'sample';
        const others = isCounted ? whenCounted : whenDropped;
        others[choice] ??=
          choices.push(this.#without(queue, choices[choice], isCounted ? retention : [])) - 1;
        choiceOf[index] = others[choice];
        drops[verdict]++;
      }
      counts[choiceOf[index]]++;
    }
    for (const name of WINDOW_OPTIONS.filter((each) => drops[each] > 0))
      turnAway(name === 'alert' ? sinks : [...sinks, ...retention], { [name]: drops[name] }, frame);
    return { records, choices, choiceOf, counts: counts.subarray(0, choices.length) };
  }

  #without(queue: string, choice: Choice, instead: readonly string[]): Choice {
    const queues = choice.queues.flatMap((each) => (each === queue ? instead : each));
    return { ...choice, queues: this.#listOf(queues) };
  }

  #listOf(queues: readonly string[]): readonly string[] {
    const name = String(queues);
    if (this.#lists.size >= MAX_LISTS) this.#lists.clear();
    if (!this.#lists.has(name)) this.#lists.set(name, queues);
    return this.#lists.get(name) as readonly string[];
  }

  #append(): void {
    let onSynced: (() => void)[] = [];
    const settle = (): void => {
      for (const each of onSynced) each();
    };
    this.spool
      .append('input', (frame) => {
        onSynced = this.#store(frame);
      })
      .then(settle, settle);
  }

  /** Adds the new alerts and the changes of state. Returns what to call once the frame is synced. */
  #store(frame: FrameBuilder): (() => void)[] {
    const alerts = this.#windows.takeAlerts();
    for (const [id, checkpoints] of this.#windows.takeChanges())
      frame.change({ source: WINDOW_STATE + id, checkpoints });
    if (!this.#isStopped) this.#timer.set(this.#windows.nextDueAt);
    if (alerts.length === 0) return [];
    const routes = alerts.map(({ queue, printed }) => this.#admission.sinksOf(queue, printed));
    const records = alertRecords(alerts);
    return [this.#admission.add({ records, choiceOf: records.keyOf, keys: records.keys, routes }, frame)];
  }
}
