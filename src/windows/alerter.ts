// `alert`. A record near one of its group's alerts goes into that cooldown's summary; any other counts toward the
// next alert. Invariant: each record is in at most one alert or summary.
import type { AlertOption } from '../exchange/options.js';
import { formatCount } from '../support/units.js';
import type { Sample, Tally } from './alert-writer.js';
import type { Group } from './digest.js';
import { SlidingCount } from './sliding-count.js';
import type { Context } from './store.js';
import type { Subject } from './subject.js';
import { Summaries, type Summary } from './summaries.js';
import { type Moment, NONE, WindowTable } from './table.js';

/** A record from the last minute is live, and one from more than an hour before it may be of a backfill. */
const LIVE_MS = 60_000;
const BACKFILL_MS = 3_600_000;

export interface Output {
  /** The record that is being counted, as an alert would show it. */
  sample(): Sample;
  /** `printed` says that apps have counted all its records for their own consoles. */
  send(sample: Sample, tally: Tally, printed: boolean): void;
}

const nameOf = (group: ArrayLike<number>): string => `${group[0]} ${group[1]} ${group[2]} ${group[3]}`;

export class Alerter {
  readonly summaries: Summaries;
  readonly #counts: SlidingCount;
  /** A table of their own, so that a flood of groups which never alert ends no cooldown. Each counts its summaries. */
  readonly #cooldowns: WindowTable | undefined;
  readonly #byCooldown = new Map<number, Summary>();
  #others: Summary | undefined;
  readonly #latestByGroup = new Map<string, Summary>();

  constructor(
    private readonly option: AlertOption,
    private readonly context: Context,
    private readonly output: Output,
  ) {
    const { count, within, cooldown = within } = option;
    this.#counts = new SlidingCount(count, within, context);
    this.summaries = new Summaries(cooldown, context);
    if (cooldown === 0) return;
    this.#cooldowns = new WindowTable(cooldown, 'cooldown ', context, (slot) =>
      this.#byCooldown.delete(slot),
    );
    for (const summary of this.summaries.pending) {
      const { group, firedAt } = summary.progress;
      this.#index(summary, this.#cooldowns.fitting(Int32Array.from(group), firedAt));
    }
  }

  /** Tells whether the record has become a sample, so that an alert or a summary takes its place. */
  add(group: Group, subject: Subject): boolean {
    const cooldowns = this.#cooldowns;
    const slot = cooldowns?.fitting(group, subject.time) ?? NONE;
    if (cooldowns && slot !== NONE) {
      cooldowns.use(slot, subject.now);
      const summary = this.#byCooldown.get(slot) ?? this.#open(cooldowns, slot, group, subject);
      this.summaries.add(summary, subject);
      return summary.progress.count === 1;
    }
    const run = this.#counts.add(group, subject);
    if (!run) return false;
    const previous = this.#latestByGroup.size > 0 && this.#latestByGroup.get(nameOf(group));
    if (previous && this.#isOver(previous, subject)) this.#close(previous);
    this.output.send(
      this.output.sample(),
      { ...run, count: this.option.count, kind: 'alert' },
      subject.origin.printed,
    );
    cooldowns?.open(group, { time: run.last, now: subject.now });
    return true;
  }

  /** With Infinity, all that are pending. */
  sendDue(now: number): void {
    for (const summary of this.summaries.due(now)) this.#close(summary);
  }

  /**
   * For a run that no other is sure to follow. A cooldown sends only one summary early, or a job that keeps failing
   * would send one each time. Returns how many records are in those that still wait.
   */
  sendEarly(now: number): number {
    const due = this.summaries.due(now, ({ isRepeat, isLate, dueAt }) => !isRepeat || isLate || dueAt <= now);
    for (const summary of due) this.#close(summary);
    return this.summaries.records;
  }

  save(moment: Moment): void {
    this.#counts.save(moment);
    this.#cooldowns?.save(moment);
    this.summaries.save();
  }

  /** Whether this record shows that a summary's cooldown is over. One of another stream, or beside a backfill, does not. */
  #isOver(summary: Summary, { time, now, origin }: Subject): boolean {
    const end = this.summaries.endOf(summary);
    const mayBeBackfill = time > now - LIVE_MS && end < now - BACKFILL_MS;
    return end <= Math.min(time, now) && summary.progress.stream === origin.stream && !mayBeBackfill;
  }

  #open(cooldowns: WindowTable, slot: number, group: Group, subject: Subject): Summary {
    const { summaries } = this;
    for (const oldest of summaries.pending) {
      if (!summaries.isFull || summaries.endOf(oldest) > Math.min(subject.time, subject.now)) break;
      this.#close(oldest);
    }
    const { isFull } = summaries;
    if (isFull && this.#others) return this.#others;
    if (isFull) this.context.warn(`${formatCount(summaries.pending.size)} pending summaries`);
    const firedAt = cooldowns.earliest(slot);
    const summary = summaries.open(this.output.sample(), {
      kind: isFull ? 'others' : 'summary',
      group: [...group],
      firedAt,
      isRepeat: cooldowns.count(slot) > 1,
      openedAt: subject.now,
    });
    cooldowns.add(slot, firedAt);
    this.#index(summary, slot);
    return summary;
  }

  #index(summary: Summary, slot: number): void {
    if (summary.progress.kind === 'others') this.#others = summary;
    else {
      if (slot !== NONE) this.#byCooldown.set(slot, summary);
      this.#latestByGroup.set(nameOf(summary.progress.group), summary);
    }
  }

  #close(summary: Summary): void {
    const { sample, progress } = summary;
    const slot = this.#cooldowns?.fitting(Int32Array.from(progress.group), progress.firedAt) ?? NONE;
    const name = nameOf(progress.group);
    if (this.#byCooldown.get(slot) === summary) this.#byCooldown.delete(slot);
    if (this.#latestByGroup.get(name) === summary) this.#latestByGroup.delete(name);
    if (this.#others === summary) this.#others = undefined;
    this.summaries.close(summary);
    this.output.send(sample, progress, progress.printed);
  }
}
