// Each queue's `where` and `sample`, made ready to run.

import { compile, type Predicate, placeIn } from '../conditions/predicates.js';
import { type Condition, checkedCondition } from '../conditions/where.js';
import type { SelectionOptions } from './options.js';
import { describeWindows, windowFieldsOf } from './windowed.js';

export interface Selector {
  readonly name: string;
  /** Its place in the config. The extra selector for `unrouted` comes last. */
  readonly order: number;
  readonly bindings: readonly string[];
  readonly where: Condition | undefined;
  readonly passes: Predicate | undefined;
  readonly rate: number;
  /** The place of the sample's field among the fields, or -1. */
  readonly by: number;
  /** Its `dedupe`, `throttle` and `alert`, in words. They act after routing. */
  readonly through: string[];
}

export interface Selectors {
  queues: Selector[];
  /** Takes what is unmatched for the `unrouted` queue: that queue's sample applies, but not its condition. */
  unrouted: Selector | undefined;
  /** The fields that the conditions, samples and windows read. */
  fields: string[];
}

export function selectorsOf(
  options: Readonly<Record<string, SelectionOptions>>,
  unrouted?: string,
): Selectors {
  const fields: string[] = [];
  const queues = Object.entries(options).map(([name, { bindings, where, sample = 1 }], order): Selector => {
    const condition = where && checkedCondition(where);
    const { rate, by } = typeof sample === 'number' ? { rate: sample, by: undefined } : sample;
    const passes = condition && compile(condition, fields);
    return {
      name,
      order,
      bindings,
      where: condition,
      passes,
      rate,
      by: by === undefined ? -1 : placeIn(fields, by),
      through: describeWindows(options[name]),
    };
  });
  for (const field of Object.values(options).flatMap(windowFieldsOf)) placeIn(fields, field);
  const rest = queues.find(({ name }) => name === unrouted);
  const forUnmatched = rest && { ...rest, order: queues.length, where: undefined, passes: undefined };
  return { queues, fields, unrouted: forUnmatched };
}
