// The `matches` test. A user's expression may backtrack for hours, so it runs under a time limit,
// and since arming that is costly, the first record that is asked about has its whole batch answered.
import { quickLength, TimeLimit } from '../support/time-limit.js';
import type { FieldValues } from './field-values.js';

const [UNDECIDED, NO, YES] = [0, 1, 2];
/** An expression without these repeats nothing, and takes time in proportion to the text. */
const REPETITION = /[*+?{]/;
const IGNORE_CASE = '(?i)';

/** Throws if `source` is no regular expression. */
export const expressionOf = (source: string): RegExp =>
  source.startsWith(IGNORE_CASE) ? new RegExp(source.slice(IGNORE_CASE.length), 'i') : new RegExp(source);

/** `textOf` gives the text to test in the current record, if it has any. */
export function matchesTest(
  source: string,
  textOf: (values: FieldValues) => string | undefined,
  ifUndecided: boolean,
): (values: FieldValues) => boolean {
  const expression = expressionOf(source);
  const matches = (values: FieldValues): boolean => {
    const text = textOf(values);
    return text !== undefined && expression.test(text);
  };
  if (!REPETITION.test(expression.source)) return matches;

  const limit = new TimeLimit();
  const quick = quickLength(expression);
  let answers = new Uint8Array(0);
  let answered: unknown;
  return (values) => {
    const { index, records } = values;
    // An app routes each record alone.
    if (records.count === 1 && (textOf(values)?.length ?? 0) <= quick) return matches(values);
    if (answered !== records) {
      answered = records;
      answers = new Uint8Array(records.count);
      const answer = (each: number): void => {
        values.index = each;
        answers[each] = matches(values) ? YES : NO;
      };
      limit.forEach(records.count, answer, values.patienceMs);
      values.index = index;
    }
    if (answers[index] !== UNDECIDED) return answers[index] === YES;
    values.undecided++;
    return ifUndecided;
  };
}
