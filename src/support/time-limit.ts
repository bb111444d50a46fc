// Runs a user's regular expression under a time limit. JavaScript's engine backtracks, so one line can take it hours.
// Arming the limit costs as much as a thousand ordinary matches, so it is armed once for a batch.
import { type Context, createContext, Script } from 'node:vm';
import { errorCode } from './text.js';

const ITEM_MS = 200;
const BATCH_MS = 2000;
/** After a batch that ran out of time, all items are skipped for this long, so that other input gets its turn. */
const SUSPEND_MS = 10_000;
const QUICK_STEPS = 2e7;

const { raw } = String;
const CLASS = raw`\[(?:\\.|[^\]\\])*\]`;
const REPEAT = raw`(?:[*+]|\{\d+(?:,\d*)?\})`;
const RUN = raw`(\\[dswDSW]|${CLASS})${REPEAT}`;
const SEPARATOR = raw`(\\\W|[ ,:;=@_-])`;
/** A list such as `(\d+\.){3}` or `(/\w+)+`; an escape; a class; or the mark of a special group. */
const TOKEN = raw`\((?:\?:)?(?:${RUN}${SEPARATOR}|${SEPARATOR}${RUN})\)${REPEAT}|\\[^1-9k]|${CLASS}|(?<=\()\?`;

let runner: { script: Script; context: Context } | undefined;

/** Calls `task`, and throws if it is still running after `ms`. */
export function interruptAfter(ms: number, task: () => void): void {
  runner ??= { script: new Script('task()'), context: createContext() };
  runner.context.task = task;
  try {
    runner.script.runInContext(runner.context, { timeout: ms });
  } finally {
    runner.context.task = undefined;
  }
}

export const isTimeout = (error: unknown): boolean => errorCode(error) === 'ERR_SCRIPT_EXECUTION_TIMEOUT';

export function cpuMs(): number {
  const { user, system } = process.cpuUsage();
  return (user + system) / 1000;
}

/**
 * The longest text on which an expression is certain to be quick, so that a small batch can do without the limit.
 * Each repetition can multiply the steps by the text's length, and each choice by two. A repeated group has no bound,
 * except for a list whose items cannot hold its separator: that splits a text in one way only, and is one repetition.
 */
export function quickLength({ source, flags }: RegExp): number {
  const syntax = source.replace(new RegExp(TOKEN, 'g'), (_, itemBefore, after, before, itemAfter) => {
    const [item, separator] = [itemBefore ?? itemAfter, after ?? before];
    if (item === undefined) return '.';
    return new RegExp(item, flags).test(separator.at(-1)) ? '(.*)*' : '.*';
  });
  if (/\)[*+{]/.test(syntax)) return 0;
  const repetitions = syntax.match(/[*+\\]|\{\d+,/g)?.length ?? 0;
  const choices = syntax.match(/[|?]/g)?.length ?? 0;
  return (QUICK_STEPS / 2 ** choices) ** (1 / (repetitions + 1));
}

export class TimeLimit {
  #suspendedUntil = 0;

  /**
   * Calls `visit` for each index below `count`, and tells how many it gave up on. A visit can be cut off at any
   * point and started again, so it must have no effect but to store its result, as its last step.
   */
  forEach(count: number, visit: (index: number) => void, batchMs = BATCH_MS): number {
    if (count === 0 || performance.now() < this.#suspendedUntil) return count;
    let [index, skipped, spentMs] = [0, 0, 0];
    while (index < count && spentMs < batchMs) {
      const [first, startMs] = [index, cpuMs()];
      try {
        interruptAfter(ITEM_MS, () => {
          for (; index < count; index++) visit(index);
        });
      } catch (error) {
        const overflowed = error instanceof RangeError;
        if (!overflowed && !isTimeout(error)) throw error;
        // Time also runs out while the process is stopped or starved, which is no fault of the item.
        const usedMs = cpuMs() - startMs;
        spentMs += usedMs;
        if (overflowed || (index === first && (usedMs > ITEM_MS / 10 || spentMs > ITEM_MS * 2))) {
          index++;
          skipped++;
        }
      }
    }
    if (index < count) this.#suspendedUntil = performance.now() + SUSPEND_MS;
    return skipped + count - index;
  }
}
