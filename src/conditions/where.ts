// The language of `where`, `when` and `drop`, read into a tree. Checking a config and running it both use this reading.
import { closest, distance } from 'fastest-levenshtein';
import { MAX_PATH_STEPS } from '../json/paths.js';
import { describeError } from '../support/text.js';
import { expressionOf } from './matches.js';

export type Operand = string | number | boolean | null;
type Operator = (typeof OPERATORS)[number];

export interface FieldTest {
  kind: 'test';
  field: string;
  operator: Operator;
  operand: Operand;
}

export type Condition =
  FieldTest | { kind: 'all' | 'any'; parts: Condition[] } | { kind: 'not'; part: Condition };

type Location = (string | number)[];
type Complain = (path: Location, message: string) => void;
type Read = (item: unknown, at: Location, name: string) => Condition;

const OPERATORS = ['eq', 'exists', 'gt', 'gte', 'lt', 'lte', 'prefix', 'contains', 'matches'] as const;
const TEST_NAMES = [...OPERATORS, 'in', 'not'];

const isMap = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);
const isOperand = (value: unknown): value is Operand =>
  value === null || /string|number|boolean/.test(typeof value);

/** Joins what `read` makes of each item of a list or a mapping. */
function group(kind: 'all' | 'any', items: object, path: Location, read: Read): Condition {
  const step = Array.isArray(items) ? Number : String;
  const parts = Object.entries(items).map(([name, item]) => read(item, [...path, step(name)], name));
  return parts.length === 1 ? parts[0] : { kind, parts };
}

/** Each mistake goes to `complain`, and then the tree is not to be used. */
export function parseWhere(where: unknown, complain: Complain): Condition {
  function mistake(path: Location, message: string): Condition {
    complain(path, message);
    return { kind: 'any', parts: [] };
  }

  function conditions(kind: 'all' | 'any', value: unknown, path: Location): Condition {
    if (!(isMap(value) || Array.isArray(value)) || Object.keys(value).length === 0) {
      return mistake(path, 'expected conditions on fields, such as { env: prod, status: { gte: 500 } }');
    }
    return group(kind, value, path, Array.isArray(value) ? (each, at) => conditions('all', each, at) : entry);
  }

  function entry(value: unknown, path: Location, name: string): Condition {
    if (name === 'all' || name === 'any') return conditions(name, value, path);
    if (name === 'not') return { kind: 'not', part: conditions('all', value, path) };
    const steps = name.split('.');
    if (steps.includes('*'))
      return mistake(path, 'a condition names one field: * works only in bindings and redact');
    if (steps.length > MAX_PATH_STEPS) return mistake(path, `a path has at most ${MAX_PATH_STEPS} steps`);
    return tests(name, value, path);
  }

  function tests(field: string, value: unknown, path: Location): Condition {
    if (!isMap(value)) return test(field, 'eq', value, path);
    if (Object.keys(value).length === 0)
      return mistake(path, 'expected a value, a list, or a test such as { gte: 500 }');
    return group('all', value, path, (operand, at, name) => test(field, name, operand, at));
  }

  function test(field: string, name: string, operand: unknown, path: Location): Condition {
    if (name === 'not') return { kind: 'not', part: tests(field, operand, path) };
    const operator = OPERATORS.find((each) => each === (name === 'in' ? 'eq' : name));
    if (operator === undefined) {
      const nearest = closest(name, TEST_NAMES);
      const mend =
        distance(name, nearest) <= 1 + name.length / 4
          ? `did you mean "${nearest}"?`
          : `a nested field is written "${field}.${name}"`;
      return mistake(path, `unknown test "${name}" (there are ${TEST_NAMES.join(', ')}); ${mend}`);
    }
    if (Array.isArray(operand) && /eq|prefix|contains|matches/.test(operator)) {
      if (operand.length === 0) return mistake(path, 'an empty list matches nothing');
      return group('any', operand, path, (each, at) => test(field, name, each, at));
    }
    if (operator === 'exists' && typeof operand !== 'boolean') return mistake(path, 'expected true or false');
    if (/^[gl]t/.test(operator) && !/string|number/.test(typeof operand)) {
      return mistake(path, 'expected a number, a level or a string to compare with');
    }
    if (!isOperand(operand) || (operand === null && operator !== 'eq'))
      return mistake(path, 'expected a string, a number or a boolean');
    if (operator === 'eq' && Number.isInteger(operand) && !Number.isSafeInteger(operand)) {
      return mistake(path, 'a number this large loses digits: quote it');
    }
    const problem = operator === 'matches' ? expressionProblem(String(operand)) : undefined;
    if (problem) return mistake(path, problem);
    return { kind: 'test', field, operator, operand };
  }

  return conditions('all', where, []);
}

export function expressionProblem(source: string): string | undefined {
  if (/^\/\^.*\/[a-z]*$/.test(source)) return 'write the expression without the slashes around it';
  try {
    expressionOf(source);
    return undefined;
  } catch (error) {
    return `${describeError(error)}; the syntax is JavaScript's`;
  }
}

/** For a condition that the schema has passed. */
export const checkedCondition = (where: unknown): Condition =>
  parseWhere(where, (path, message) => {
    throw new Error(`${path.join('.')}: ${message}`);
  });

export function testsIn(condition: Condition): FieldTest[] {
  if (condition.kind === 'test') return [condition];
  return condition.kind === 'not' ? testsIn(condition.part) : condition.parts.flatMap(testsIn);
}

const PHRASES: Record<Operator, string> = {
  eq: 'is',
  exists: 'exists',
  gt: '>',
  gte: '>=',
  lt: '<',
  lte: '<=',
  prefix: 'starts with',
  contains: 'contains',
  matches: 'matches',
};

/** A condition in words: `env is "prod" and (status >= 500 or err exists)`. */
export function describeCondition(condition: Condition): string {
  if (condition.kind === 'test') {
    const { field, operator, operand } = condition;
    if (operator === 'exists') return `${field} ${operand ? 'exists' : 'does not exist'}`;
    return `${field} ${PHRASES[operator]} ${JSON.stringify(operand)}`;
  }
  if (condition.kind === 'not') return `not (${describeCondition(condition.part)})`;
  return condition.parts
    .map((part) => ('parts' in part ? `(${describeCondition(part)})` : describeCondition(part)))
    .join(condition.kind === 'all' ? ' and ' : ' or ');
}
