// A condition as one types it after `--where`. It is turned into the mapping that a config would hold, so that
// both have one meaning.
import { parseDocument } from 'yaml';
import { type Condition, type Operand, parseWhere } from './where.js';

const { raw } = String;
const QUOTED = raw`"(?:\\.|[^"\\])*"|'[^']*'`;
const FIELD = raw`${QUOTED}|[^\s"'=!<>~^*{]+`;
const EXISTS = new RegExp(raw`^(!?)\s*(${FIELD})$`);
const TEST = new RegExp(raw`^(${FIELD})\s*(==|=~|!~|[!<>^*]=|[=<>~])\s*(.*)$`, 's');
/** Else half of it would be taken for the start of the value. */
const FOREIGN_OPERATOR = new RegExp(raw`^(?:${FIELD})\s*(?:=>|=<\s*\d|<>|[!=]==|~=)`);
const IS_QUOTED = new RegExp(`^(?:${QUOTED})$`, 's');
const IS_YAML = /^\{|^[^\s"'=!<>~]+:\s/;
const JOINS_TESTS = /\s(and|or|&&|\|\|)\s+[\w.@]+\s*(!=|[=<>~])/i;
/** As in `status=500 env=prod` or `status>=500 err`. Taken for text, such a value would silently match nothing. */
const NUMBER_AND_MORE = /^(==?|!=)\s*-?[\d.]+[\s,]+[\w.@]+\s*(!=|[=<>~])|^[<>]=?\s*-?[\d.]+[\s,]+\D/;
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?(e[+-]?\d+)?$/i;
const WORDS: Readonly<Record<string, Operand>> = { true: true, false: false, null: null };

const TESTS: Readonly<Record<string, (value: string) => unknown>> = {
  '=': (value) => ({ eq: equalTo(value) }),
  '!=': (value) => ({ not: { eq: equalTo(value) } }),
  '>': (value) => ({ gt: bound(value) }),
  '>=': (value) => ({ gte: bound(value) }),
  '<': (value) => ({ lt: bound(value) }),
  '<=': (value) => ({ lte: bound(value) }),
  '^=': (value) => ({ prefix: unquoted(value) }),
  '*=': (value) => ({ contains: unquoted(value) }),
  '~': (value) => ({ matches: expression(value) }),
  '!~': (value) => ({ not: { matches: expression(value) } }),
};
const SPELLINGS: Readonly<Record<string, string>> = { '==': '=', '=~': '~' };

function unquoted(text: string): string {
  if (!IS_QUOTED.test(text)) return text;
  return text.startsWith("'") ? text.slice(1, -1) : text.slice(1, -1).replace(/\\(["\\])/g, '$1');
}

/** Its backslashes are its own. */
const expression = (text: string): string => (IS_QUOTED.test(text) ? text.slice(1, -1) : text);

/** Undefined also for an integer that would lose digits, which is compared as it is written. */
function numberOf(text: string): number | undefined {
  const number = NUMBER.test(text) ? Number(text) : Number.NaN;
  return Math.abs(number) <= Number.MAX_SAFE_INTEGER ? number : undefined;
}

function equalTo(text: string): Operand | Operand[] {
  if (Object.hasOwn(WORDS, text)) return WORDS[text];
  const number = numberOf(text);
  if (number === undefined) return unquoted(text);
  // 1.10 may be a version as well as a price.
  return String(number) === text ? number : [text, number];
}

function bound(text: string): Operand {
  if (text === '') throw new Error('there is nothing to compare with');
  return numberOf(text) ?? unquoted(text);
}

function fromYaml(text: string): unknown {
  const document = parseDocument(text, { intAsBigInt: true, prettyErrors: false });
  const [problem] = [...document.errors, ...document.warnings];
  if (problem) throw new Error(`this is not valid YAML: ${problem.message}`);
  return document.toJS({
    reviver: (_, value) => (typeof value === 'bigint' ? (numberOf(`${value}`) ?? `${value}`) : value),
  });
}

function testOn(field: string, test: unknown): unknown {
  const name = unquoted(field);
  if (/^(all|any|not)$/.test(name)) throw new Error(`"${name}" joins conditions, and cannot name a field`);
  if (field === name && /^\$?\.|\[\d*\]/.test(name))
    throw new Error('a field is written as in req.id or items.0, with no leading dot or brackets');
  return { [name]: test };
}

function mappingOf(text: string): unknown {
  if (IS_YAML.test(text)) return fromYaml(text);
  const [, negation, name] = EXISTS.exec(text) ?? [];
  if (name !== undefined && !/^[^"']*:/.test(name)) return testOn(name, { exists: negation === '' });
  const [, field, operator, value] = TEST.exec(text) ?? [];
  if (field === undefined || FOREIGN_OPERATOR.test(text))
    throw new Error(
      `expected a field, one of ${Object.keys(TESTS).join(' ')} and a value, as in status>=500`,
    );
  if (!IS_QUOTED.test(value) && (JOINS_TESTS.test(value) || NUMBER_AND_MORE.test(operator + value)))
    throw new Error(
      'give each condition by itself, or write { any: [{ a: 1 }, { b: 2 }] }; or quote the value',
    );
  return testOn(field, TESTS[SPELLINGS[operator] ?? operator](value));
}

/** Throws an error that says what is wrong. */
export const parseWhereText = (text: string): Condition =>
  parseWhere(mappingOf(text.trim()), (_, message) => {
    throw new Error(message);
  });
