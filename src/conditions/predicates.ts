// Turns a condition's tree into functions over a record's bytes. A value is decoded only when it holds escapes.
import { OPEN_BRACKET } from '../json/ascii.js';
import { numberIn } from '../json/tokens.js';
import type { Levels } from '../record/levels.js';
import type { FieldValues } from './field-values.js';
import { matchesTest } from './matches.js';
import { timeOrder } from './time-order.js';
import type { Condition, FieldTest, Operand } from './where.js';

export type Predicate = (values: FieldValues) => boolean;

/** A lower number is one of syslog's, which count downwards. */
const FIRST_RANK = 8;
const MAX_ANSWERS = 1000;
const INTEGER = /^-?\d+$/;

/** Each takes the sign of value − operand. NaN, for two that have no order, passes none. */
export const ORDERS: Readonly<Record<string, (sign: number) => boolean>> = {
  eq: (sign) => sign === 0,
  gt: (sign) => sign > 0,
  gte: (sign) => sign >= 0,
  lt: (sign) => sign < 0,
  lte: (sign) => sign <= 0,
};

/** A field's place among those that a reader is to note. It is added if it is new. */
export const placeIn = (fields: string[], field: string): number =>
  fields.includes(field) ? fields.indexOf(field) : fields.push(field) - 1;

/**
 * The fields that the condition reads are added to `fields`. Where an expression runs out of time,
 * the predicate says whether the condition might hold, and adds to the values' `undecided`.
 */
export function compile(condition: Condition, fields: string[], ifUndecided = true): Predicate {
  if (condition.kind === 'test') return compileTest(condition, placeIn(fields, condition.field), ifUndecided);
  if (condition.kind === 'not') {
    const part = compile(condition.part, fields, !ifUndecided);
    return (values) => !part(values);
  }
  const parts = condition.parts.map((part) => compile(part, fields, ifUndecided));
  const decisive = condition.kind === 'any';
  return (values) => {
    for (let index = 0; index < parts.length; index++) if (parts[index](values) === decisive) return decisive;
    return !decisive;
  };
}

function compileTest(test: FieldTest, field: number, ifUndecided: boolean): Predicate {
  if (test.operator === 'exists') return (values) => values.select(field) === test.operand;
  if (test.operator === 'matches') {
    const textOf = (values: FieldValues): string | undefined => {
      const isThere = values.select(field);
      if (test.field === 'level') return values.level();
      return isThere && values.isScalar ? values.text() : undefined;
    };
    return matchesTest(String(test.operand), textOf, ifUndecided);
  }
  if (test.field === 'level') return levelTest(test, field);
  const passes = valueTest(test);
  const plainly: Predicate = (values) => values.select(field) && passes(values);
  const inOrder = ORDERS[test.operator];
  const signOf = test.operator in ORDERS ? timeOrder(test, field) : undefined;
  if (!signOf) return plainly;
  return (values) => {
    const sign = signOf(values);
    return sign === undefined ? plainly(values) : inOrder(sign);
  };
}

function valueTest({ operator, operand }: FieldTest): Predicate {
  if (operand === null)
    return (values) => !values.isScalar && values.end - values.start === 4 && values.text() === 'null';
  const text = String(operand);
  const wanted = Buffer.from(text);
  const number = numberIn(text);
  /** Then equal bytes are equal text. */
  const isPlain = !text.includes('\\');
  switch (operator) {
    case 'eq':
      return (values) => {
        if (!values.isString) {
          return typeof operand === 'number'
            ? values.number() === operand
            : values.isScalar && values.text() === text;
        }
        const spare = values.end - values.start - 2 - wanted.length;
        if (spare < 0 || (spare === 0 && !standsAt(wanted, values, values.start + 1))) return false;
        if (spare === 0 && isPlain) return true;
        return values.hasEscapes && values.text() === text;
      };
    case 'prefix':
      return (values) => {
        const first = values.start + 1;
        if (values.isString && !values.hasEscapesBefore(first + wanted.length))
          return standsAt(wanted, values, first);
        return values.isScalar && values.text().startsWith(text);
      };
    case 'contains':
      return (values) => {
        if (values.bytes[values.start] === OPEN_BRACKET) return hasElement(JSON.parse(values.text()), text);
        if (!values.isString || values.hasEscapes) return values.isScalar && values.text().includes(text);
        for (let at = values.start + 1; at + wanted.length < values.end; at++)
          if (standsAt(wanted, values, at)) return true;
        return false;
      };
    default: {
      const inOrder = ORDERS[operator];
      if (INTEGER.test(text) && !Number.isSafeInteger(number))
        return (values) => inOrder(values.number() - number || compareIntegers(values, text));
      if (!Number.isNaN(number)) return (values) => inOrder(values.number() - number);
      return (values) => values.isString && inOrder(compareText(values.text(), text));
    }
  }
}

/** Levels are equal by name and ordered by rank, so `warn`, `WARNING` and 40 are one. */
function levelTest({ operator, operand }: FieldTest, field: number): Predicate {
  const text = String(operand);
  const number = numberIn(text);
  // Nobody means a scale that counts down by `gte: 40`.
  const rankOf = (levels: Levels): number => (levels.countsDown ? number : levels.rankOfNumber(number));
  const passes = (values: FieldValues, level: string): boolean => {
    if (operator === 'prefix') return level.startsWith(text);
    if (operator === 'contains') return level.includes(text);
    const { levels } = values;
    const wanted = levels.name(text) ?? text;
    if (operator === 'eq') return level === wanted;
    const bound = number >= FIRST_RANK ? rankOf(levels) : levels.rank(wanted);
    return ORDERS[operator]((levels.rank(level) ?? Number.NaN) - (bound ?? Number.NaN));
  };
  const isOrder = operator !== 'eq' && operator in ORDERS;
  const answers = new Map<string, boolean>();
  let answersFor: unknown;
  return (values) => {
    // A record's number between two names is compared as it is with a number, and by its name with a name.
    const comparesNumbers = values.select(field) && number >= FIRST_RANK && isOrder;
    if (comparesNumbers && values.number() >= FIRST_RANK && !values.levels.countsDown) {
      return ORDERS[operator](values.number() - number);
    }
    const level = values.level();
    if (answersFor !== values.levels || answers.size > MAX_ANSWERS) answers.clear();
    answersFor = values.levels;
    let answer = answers.get(level);
    if (answer === undefined) {
      answer = passes(values, level);
      answers.set(level, answer);
    }
    return answer;
  };
}

/** Whether `wanted` stands at `at` inside the selected string. */
function standsAt(wanted: Buffer, { bytes, end }: FieldValues, at: number): boolean {
  if (at + wanted.length >= end) return false;
  for (let index = 0; index < wanted.length; index++) if (bytes[at + index] !== wanted[index]) return false;
  return true;
}

const hasElement = (elements: Operand[], text: string): boolean =>
  elements.some((element) => typeof element !== 'object' && String(element) === text);

/** For integers that are too large for a double to tell apart. */
function compareIntegers(values: FieldValues, operand: string): number {
  const text = values.text();
  return INTEGER.test(text) ? Number(BigInt(text) - BigInt(operand)) : values.number() - Number(operand);
}

const compareText = (a: string, b: string): number => Number(a > b) - Number(a < b);
