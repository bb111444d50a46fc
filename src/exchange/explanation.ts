// Why a record goes where it goes, in words.
import type { FieldValues } from '../conditions/field-values.js';
import { compile } from '../conditions/predicates.js';
import { type Condition, describeCondition, testsIn } from '../conditions/where.js';
import { sampleHash } from './sample.js';
import type { Selector, Selectors } from './selectors.js';
import type { Binding } from './topic-exchange.js';

const MAX_SHOWN_BYTES = 80;

export interface Explanation {
  key: string;
  /**
   * The queues that take it. `sample` is its chance of being kept, where that is left to chance. `through` describes
   * the options whose answer depends on other records.
   */
  queues: { name: string; bindings: string[]; sample?: number; through?: string[] }[];
  /** The queues whose bindings match but which do not take it. */
  rejected: { name: string; bindings: string[]; reason: string }[];
  /** It matched no queue and fell to the `unrouted` one. */
  unrouted: boolean;
}

/** Explains the record at which `values` stands. `matches` are the bindings that its key matches. */
export function explainRecord(
  values: FieldValues,
  matches: readonly Binding<Selector>[],
  { fields, unrouted }: Selectors,
): Explanation {
  const queues: Explanation['queues'] = [];
  const rejected: Explanation['rejected'] = [];
  const offer = ({ name, rate, by, through }: Selector, bindings: string[]): void => {
    const hash = sampleHash(by, values);
    const taken = { name, bindings, ...(through.length > 0 && { through }) };
    if (hash === undefined && rate < 1) queues.push({ ...taken, sample: rate });
    else if ((hash ?? 0) < rate) queues.push(taken);
    else rejected.push({ name, bindings, reason: `its ${fields[by]} is not in the sample of ${rate}` });
  };

  let unmatched = true;
  for (const queue of new Set(matches.map(({ target }) => target))) {
    const bindings = matches.filter(({ target }) => target === queue).map(({ pattern }) => pattern);
    const reason = queue.where && whyNot(queue.where, values, fields);
    if (reason === undefined) offer(queue, bindings);
    else rejected.push({ name: queue.name, bindings, reason });
    unmatched &&= reason !== undefined;
  }
  const isUnrouted = unmatched && unrouted !== undefined;
  if (isUnrouted) offer(unrouted, []);
  return { key: values.key, queues, rejected, unrouted: isUnrouted };
}

/** The first condition that fails, with what the record holds instead. */
function whyNot(condition: Condition, values: FieldValues, fields: readonly string[]): string | undefined {
  if (condition.kind === 'all')
    return condition.parts.map((part) => whyNot(part, values, fields)).find(Boolean);
  if (compile(condition, [...fields])(values)) return undefined;
  const held = [...new Set(testsIn(condition).map(({ field }) => field))].map((field) => {
    values.select(fields.indexOf(field));
    const { bytes, start, end } = values;
    const shown =
      field === 'level'
        ? values.level()
        : bytes.toString('utf8', start, Math.min(end, start + MAX_SHOWN_BYTES));
    return `${field} is ${shown || 'missing'}`;
  });
  return `needs ${describeCondition(condition)}, but ${held.join(', ')}`;
}
