// The summaries that wait for their cooldowns to end. A cooldown ends in the records' time, which stands still when
// no record comes, so each summary also has a time on the clock at which it is due.
import { MiB } from '../support/units.js';
import type { Sample, Tally } from './alert-writer.js';
import type { Context } from './store.js';
import type { Subject } from './subject.js';

const MAX_SUMMARIES = 10_000;
const MAX_SAMPLE_CHARACTERS = 4 * MiB;
/** For a cooldown's last records, which are still on their way when it ends. */
const GRACE_MS = 500;
/** A cooldown that is over by the clock gets no more records once this long has passed without one. */
const QUIET_MS = 5000;
/** How long past its time a summary waits at most for a backlog to be read. */
const MAX_HOLD_MS = 60_000;
const [SUMMARY, SAMPLE] = ['summary ', 'sample '];

/** The part that changes with each record. */
interface Progress extends Tally {
  /** The words of its group. */
  group: number[];
  /** In the records' time: that of the alert, from which the cooldown runs. */
  firedAt: number;
  /** Its cooldown has had a summary before, so its records still trickle in, and are no backlog. */
  isRepeat: boolean;
  /** On the clock. */
  openedAt: number;
  dueAt: number;
  /** Its cooldown was over by the clock when its last record came, or when this run started. */
  isLate: boolean;
  /** The origin of its last record, and whether all were printed. */
  stream: string;
  printed: boolean;
}

export interface Summary {
  readonly id: number;
  readonly sample: Sample;
  readonly progress: Progress;
}

export class Summaries {
  /** Oldest first. */
  readonly pending = new Set<Summary>();
  /** No summary is due before this. */
  nextDueAt = Infinity;
  readonly #changed = new Set<Summary>();
  readonly #startedAt = Date.now();
  /** Until then, sources may still bring the records of cooldowns that are over. */
  #catchingUpUntil = this.#startedAt + QUIET_MS;
  #characters = 0;
  #nextId = 0;

  constructor(
    private readonly cooldown: number,
    private readonly context: Context,
  ) {
    for (const [name, value] of context.stored) {
      if (!name.startsWith(SUMMARY)) continue;
      const id = Number(name.slice(SUMMARY.length));
      const sample = context.stored.get(SAMPLE + id) as Sample;
      const progress = { ...(value as Progress) };
      progress.isLate ||= progress.dueAt < this.#catchingUpUntil;
      this.#enter({ id, sample, progress });
      this.nextDueAt = Math.min(this.nextDueAt, progress.dueAt);
    }
  }

  get isFull(): boolean {
    return this.pending.size >= MAX_SUMMARIES || this.#characters >= MAX_SAMPLE_CHARACTERS;
  }

  get records(): number {
    return [...this.pending].reduce((sum, { progress }) => sum + progress.count, 0);
  }

  endOf({ progress }: Summary): number {
    return progress.firedAt + this.cooldown;
  }

  /** It has no record until `add`. */
  open(
    sample: Sample,
    start: Pick<Progress, 'kind' | 'group' | 'firedAt' | 'isRepeat' | 'openedAt'>,
  ): Summary {
    const empty = { count: 0, first: Infinity, last: -Infinity, dueAt: 0, isLate: false, stream: '' };
    const summary = { id: this.#nextId, sample, progress: { ...start, ...empty, printed: true } };
    this.#enter(summary);
    this.context.store?.set(SAMPLE + summary.id, sample);
    return summary;
  }

  add(summary: Summary, { time, now, origin, lag }: Subject): void {
    const { progress } = summary;
    progress.count++;
    progress.first = Math.min(progress.first, time);
    progress.last = Math.max(progress.last, time);
    progress.stream = origin.stream;
    progress.printed &&= origin.printed;
    const end = this.endOf(summary);
    const left = end - progress.last;
    progress.isLate = now >= end;
    // A live source takes `left` to reach the cooldown's end, whatever its clock says. A backlog gets there at once.
    const isLive = progress.isRepeat || (lag !== undefined && Math.abs(now - time - lag) < QUIET_MS);
    const dueAt = progress.isLate
      ? now + Math.max(QUIET_MS, isLive ? left + GRACE_MS : 0)
      : Math.min(isLive ? Infinity : end, now + left) + GRACE_MS;
    // Records whose time stands still must not put it off for ever.
    progress.dueAt = Math.min(dueAt, progress.openedAt + this.cooldown + QUIET_MS);
    this.nextDueAt = Math.min(this.nextDueAt, progress.dueAt);
    this.#changed.add(summary);
  }

  close(summary: Summary): void {
    this.pending.delete(summary);
    this.#changed.delete(summary);
    this.#characters -= summary.sample.json.length;
    for (const prefix of [SUMMARY, SAMPLE]) this.context.store?.delete(prefix + summary.id);
    if (this.pending.size === 0) this.nextDueAt = Infinity;
  }

  noteBacklog(now: number): void {
    this.#catchingUpUntil = now + QUIET_MS;
  }

  /** In the order of their cooldowns' ends. The caller closes them. `isEarly` adds some whose time has not come. */
  due(now: number, isEarly?: (progress: Progress) => boolean): Summary[] {
    const due: Summary[] = [];
    this.nextDueAt = Infinity;
    for (const summary of this.pending) {
      const { dueAt, isLate } = summary.progress;
      const heldUntil = Math.min(this.#catchingUpUntil, Math.max(dueAt, this.#startedAt) + MAX_HOLD_MS);
      const at = isLate ? Math.max(dueAt, heldUntil) : dueAt;
      if (at <= now || isEarly?.(summary.progress)) due.push(summary);
      else this.nextDueAt = Math.min(this.nextDueAt, at);
    }
    return due.sort((a, b) => this.endOf(a) - this.endOf(b));
  }

  save(): void {
    for (const { id, progress } of this.#changed) this.context.store?.set(SUMMARY + id, { ...progress });
    this.#changed.clear();
  }

  #enter(summary: Summary): void {
    this.pending.add(summary);
    this.#characters += summary.sample.json.length;
    this.#nextId = Math.max(this.#nextId, summary.id + 1);
  }
}
