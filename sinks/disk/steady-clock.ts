// Time for rotation and retention. The wall clock may jump, so time is counted by the system's uptime, also
// from one run to the next, and a jump is believed only once it has lasted.
import { readFileSync } from 'node:fs';
import { uptime } from 'node:os';

/** Clocks that differ by no more than this agree. */
export const TOLERANCE_MS = 1000;
const BELIEVE_AFTER_MS = 10 * 60_000;

export interface ClockState {
  readonly boot: string;
  readonly uptime: number;
  /** Time that is known to have passed, from any origin. It leaves out the time that the machine was off. */
  readonly elapsed: number;
  /** The time of day is `elapsed` plus this. */
  readonly offset: number;
  /** The `elapsed` since which the wall clock has disagreed. */
  readonly jumpedAt?: number;
}

let bootId: string | undefined;
let anchor = { wall: -Infinity, uptime: 0 };

/** Empty where the system has none. A reboot then shows only by a lower uptime. */
function readBootId(): string {
  try {
    return readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim();
  } catch {
    return '';
  }
}

/** `performance.now` is cheap but stops while the machine sleeps, so the system is asked when it falls out of step. */
function uptimeMs(): number {
  const running = performance.now();
  const wall = Date.now() - running;
  if (Math.abs(wall - anchor.wall) > TOLERANCE_MS) anchor = { wall, uptime: uptime() * 1000 - running };
  return Math.round(anchor.uptime + running);
}

export class SteadyClock {
  /** How far the wall clock moved since the last run beyond what the uptime shows, if there was a reboot. */
  readonly downtime: number = 0;
  #state: ClockState;

  constructor(stored: ClockState | undefined) {
    bootId ??= readBootId();
    const fresh = { boot: bootId, uptime: uptimeMs() };
    if (!stored) {
      this.#state = { ...fresh, elapsed: 0, offset: Date.now() };
    } else if (stored.boot === fresh.boot && stored.uptime <= fresh.uptime + TOLERANCE_MS) {
      this.#state = stored;
    } else {
      const passed = Date.now() - stored.offset - stored.elapsed;
      // The spool may have moved to a machine that has been up for longer than it was stopped.
      const known = Math.max(0, Math.min(passed, fresh.uptime));
      this.downtime = passed - known;
      const offset = stored.offset + Math.max(0, this.downtime);
      this.#state = { ...fresh, elapsed: stored.elapsed + known, offset };
    }
  }

  /** As of this moment. */
  get state(): ClockState {
    const before = this.#state;
    const uptime = uptimeMs();
    const elapsed = before.elapsed + uptime - before.uptime;
    const wallOffset = Date.now() - elapsed;
    const jumpedAt =
      Math.abs(wallOffset - before.offset) > TOLERANCE_MS ? (before.jumpedAt ?? elapsed) : undefined;
    this.#state =
      jumpedAt !== undefined && elapsed - jumpedAt >= BELIEVE_AFTER_MS
        ? { boot: before.boot, uptime, elapsed, offset: wallOffset }
        : { ...before, uptime, elapsed, jumpedAt };
    return this.#state;
  }

  /** Whether the wall clock has made a jump that is not believed yet. */
  get hasJumped(): boolean {
    return this.state.jumpedAt !== undefined;
  }

  /** The time of day, in epoch milliseconds. */
  now(): number {
    const { elapsed, offset, jumpedAt } = this.state;
    return jumpedAt === undefined ? Date.now() : elapsed + offset;
  }

  /** A function that makes a recent reading of the wall clock, such as a record's, fit this clock. */
  corrector(): (time: number) => number {
    const now = this.now();
    return this.hasJumped ? () => now : (time) => Math.min(time, now);
  }
}
