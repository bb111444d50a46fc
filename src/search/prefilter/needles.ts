// Works out texts that a record must hold to match a query, so that the rest need not be parsed.
// Invariant: no record that matches is ruled out, however its JSON is spelled and whatever edits it then gets.
import { ORDERS } from '../../conditions/predicates.js';
import type { Condition, FieldTest } from '../../conditions/where.js';
import { numberIn } from '../../json/tokens.js';
import type { Query } from '../query.js';

/** A record holds it as it is, or has one of its characters as a `\u` escape. */
export interface Needle {
  text: string;
  ignoreCase?: boolean;
  /** Then `text` ends a field's name, and a plain number in that field must pass this. */
  passes?(value: number): boolean;
}

/** Every match holds at least one of these. */
export type Needles = readonly Needle[];

/** Whether a word, or a field of that name, can be in a record as it is shown, and not as it is stored. */
export type MayAdd = (word: string, isName: boolean) => boolean;

/** What JSON has no short escape for. A decoder may have put U+FFFD in place of other bytes. */
const UNESCAPED = /[ !#-.0-[\]-\ufffc]+/g;
const UNESCAPED_ASCII = /[ !#-.0-[\]-~]+/g;
/** Edits and decoders put these side by side anew, but make none out of two. */
const WORD = /[\w.@+-]+/g;
const MAY_BE_UNQUOTED = /^(true|false|null|-?\d[\d.eE+-]*)$/;
const MAX_NEEDLES = 16;

/**
 * Each of the results is enough by itself. Without `mayAdd`, records are shown as they are stored.
 * `isJson` says that no record is stored inside a string, as a container's are.
 */
export function needlesOf(
  { where, grep = [], ignoreCase = false }: Query,
  mayAdd?: MayAdd,
  isJson = false,
): Needles[] {
  function within(text: string, { ignoreCase = false, isName = false } = {}): Needles[] {
    const runs = text.match(mayAdd ? WORD : ignoreCase ? UNESCAPED_ASCII : UNESCAPED) ?? [];
    return runs
      .filter((run) => run.isWellFormed() && !mayAdd?.(run, isName && run === text))
      .map((text) => [{ text, ignoreCase }]);
  }

  /** 123400 may be written 123400.0, 1.234e5 or 12.34e4, but a point cuts only one half of its digits. */
  function ofNumber(text: string): Needles[] {
    const digits = /^-?([1-9]\d*?)0*$/.exec(text)?.[1] ?? '';
    const middle = digits.length >> 1;
    const halves = [digits.slice(0, middle), digits.slice(middle)].flatMap((half) => within(half));
    return halves.length === 2 ? [halves.flat()] : [];
  }

  function ofTest(test: FieldTest): Needles[] {
    const { field, operator, operand } = test;
    // Other fields, and the key, can stand in for these two.
    if (field === 'level' || field === 'time' || (operator === 'exists' && !operand)) return [];
    const steps = field.split('.');
    const names = steps.flatMap((step) => (/^\d+$/.test(step) ? [] : within(step, { isName: true })));
    const name = steps[steps.length - 1];
    const inOrder = typeof operand === 'number' && names.at(-1)?.[0].text === name && ORDERS[operator];
    const byNumber = inOrder
      ? [[{ text: `${name}"`, passes: (value: number) => inOrder(value - operand) }]]
      : [];
    const values = isForNumber(test) ? ofNumber(String(operand)) : within(spellingOf(test));
    // With its quotes, r7 is not found in r70.
    const isString =
      operator === 'eq' && values[0]?.[0].text === operand && !MAY_BE_UNQUOTED.test(`${operand}`);
    return [
      ...names,
      ...byNumber,
      ...(isJson && isString && !mayAdd?.(name, true) ? [[{ text: `"${operand}"` }]] : values),
    ];
  }

  function of(condition: Condition): Needles[] {
    if (condition.kind === 'test') return ofTest(condition);
    if (condition.kind === 'not') return [];
    const parts = condition.parts.map(of);
    if (condition.kind === 'all') return parts.flat();
    if (parts.length > MAX_NEEDLES || parts.some((choices) => choices.length === 0)) return [];
    // Those of a value come last, and are more likely to be rare than a name.
    return [-2, -1].map((place) => parts.flatMap((choices) => choices.at(place) ?? choices[0]));
  }

  return [...(where ? of(where) : []), ...grep.flatMap((text) => within(text, { ignoreCase }))];
}

/** `contains` takes an array's elements by their value. */
const isForNumber = ({ operator, operand }: FieldTest): boolean =>
  operator === 'eq'
    ? typeof operand === 'number'
    : operator === 'contains' && !Number.isNaN(numberIn(String(operand)));

/** A text that is part of every value that passes. */
function spellingOf({ operator, operand }: FieldTest): string {
  if (operator === 'matches') return literalIn(String(operand));
  return operator === 'eq' || operator === 'prefix' || operator === 'contains' ? String(operand) : '';
}

/** The longest plain text in an expression, before any group, class or escape, where it has no alternatives. */
function literalIn(expression: string): string {
  if (expression.includes('|')) return '';
  const [start] = expression.split(/[([{\\]/, 1);
  const isCut = start.length < expression.length;
  const runs = (isCut ? `${start}?` : start).replace(/.[?*]/gs, '.').split(/[.+^$?]/);
  return runs.reduce((longest, run) => (run.length > longest.length ? run : longest));
}
