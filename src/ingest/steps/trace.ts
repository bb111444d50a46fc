// What each step made of each record, for `route`, `tests:` and the console's tester.
import { DROPPED, type Pass } from './pass.js';
import type { History } from './results.js';

const linesIn = (lines: Buffer): string[] => lines.toString().split('\n').slice(0, -1);

export class Trace {
  /** One for each record of the last batch, in order. */
  histories: History[] = [];
  /** The records that are left, as they are now. */
  #living: { history: History; record: string }[] = [];

  begin(lines: Buffer): void {
    this.histories = linesIn(lines).map((read) => ({ read, steps: [] }));
    this.#living = this.histories.map((history) => ({ history, record: history.read }));
  }

  /** `pass` is the step's first, and `lines` is what came of its last. */
  note(step: string, { acting, failures }: Pass, dead: ReadonlySet<number>, lines: Buffer): void {
    const records = linesIn(lines).values();
    const causes = new Map(failures.map(({ index, cause }) => [index, cause]));
    this.#living = this.#living.flatMap(({ history, record: before }, index) => {
      const cause = causes.get(index);
      const ending = acting[index] === DROPPED ? 'dropped' : dead.has(index) && 'dead';
      const record = ending ? before : (records.next().value as string);
      if (cause !== undefined) history.steps.push({ step, outcome: ending || 'failed', cause });
      else if (record !== before) history.steps.push({ step, outcome: 'changed', record });
      else history.steps.push({ step, outcome: ending || (acting[index] === 0 ? 'skipped' : 'unchanged') });
      return ending ? [] : { history, record };
    });
  }
}
