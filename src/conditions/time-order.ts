// Times compare as times, however each side writes them.
import { RecordFacts } from '../record/facts.js';
import { compareTimes, type Instant, TimeReader } from '../record/time.js';
import type { FieldValues } from './field-values.js';
import type { FieldTest } from './where.js';

const DATE = /^\d{4}-\d\d-\d\d/;

/**
 * If the test's operand is a time: what gives the sign of value − operand, or undefined for a value that is no time.
 * `time` is the record's own time, in whichever field. Any other field is compared so only by order, with a date.
 */
export function timeOrder(
  { field: name, operator, operand }: FieldTest,
  field: number,
): ((values: FieldValues) => number | undefined) | undefined {
  const isOwn = name === 'time';
  if (!isOwn && (operator === 'eq' || !DATE.test(String(operand)))) return undefined;
  const times = new TimeReader();
  const bound = new TimeReader().readTyped(String(operand));
  if (bound === undefined) return undefined;
  const facts = isOwn ? new RecordFacts({ times }) : undefined;
  const timeOf = (values: FieldValues): Instant | undefined =>
    (values.select(field) ? times.readValue(values.bytes, values) : undefined) ??
    facts?.read(values.bytes, values.index === 0 ? 0 : values.records.ends[values.index - 1]).instant();
  return (values) => {
    const time = timeOf(values);
    return time && compareTimes(time, bound);
  };
}
