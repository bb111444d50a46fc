// A query as people type it into one field. Each term becomes an argument of `topiclog search`, which the daemon reads.
import type { QueryText } from '../../search/query.js';

const { raw } = String;
const MAX_NESTING = 8;
const QUOTED = raw`"(?:\\.|[^"\\])*"|'[^']*'`;
const NAME = raw`[\p{L}\d_@$.][\p{L}\d_@$.[\]-]*`;
const OPERATOR = '==|=~|!~|[!<>^*]=|[=<>~]';
/** A comma ends a word only before a blank, the end or a test, so that `1,000` and `\d{1,3}` stay whole. */
const WORD = raw`(?:[^\s,]|,(?!\s|$|${NAME}(?:${OPERATOR})))+`;
/** As in `level:error`, but not in an IP address, a URL, a time of day or `app.js:12:5`. */
const COLON = raw`:(?<!(?:^|[\s,])\d[\w.-]*:)(?![\s/:]|\d+:\d|$)`;
const bracesOf = (depth: number): string =>
  raw`\{(?:${QUOTED}|[^{}"']${depth > 1 ? `|${bracesOf(depth - 1)}` : ''})*\}`;
const TERM = new RegExp(
  [
    raw`(?<condition>${bracesOf(MAX_NESTING)}|\{.*|!(?:${QUOTED}|${NAME})(?![^\s,]))`,
    raw`(?<field>${QUOTED}|${NAME})(?::?\s*(?<operator>${OPERATOR})\s*|${COLON})(?<value>${QUOTED}|${WORD})?`,
    `(?<phrase>${QUOTED})`,
    `(?!,)${WORD}`,
  ].join('|'),
  'gu',
);
/** It has a wildcard, or a level where a key has one. */
const PATTERN = /\*|(^|\.)#(\.|$)|^[^.]+\.(trace|debug|info|warn|error|fatal)\.[^.]+$/;

export interface TypedQuery extends QueryText {
  patterns: string[];
  where: string[];
  grep: string[];
}

const unquoted = (text: string): string =>
  text.replace(/^'(.*)'$|^"(.*)"$/, (_, single, double) => single ?? double.replace(/\\(["\\])/g, '$1'));

export function queryIn(text: string): TypedQuery {
  const [patterns, where, grep]: string[][] = [[], [], []];
  for (const { 0: term, groups = {} } of text.matchAll(TERM)) {
    const { condition, field, operator, value = '', phrase } = groups;
    if (condition) where.push(condition);
    else if (operator) where.push(field + operator + value);
    else if (field === 'key') patterns.push(unquoted(value));
    else if (field) where.push(value === '*' ? field : `${field}=${value}`);
    else if (phrase) grep.push(unquoted(phrase));
    else if (PATTERN.test(term)) patterns.push(term);
    else if (!/^(and|&&)$/i.test(term)) grep.push(term);
  }
  return { patterns, where, grep, ignoreCase: grep.length > 0 };
}

/** For words that are operators in other query languages. */
export function warningsOn({ grep }: TypedQuery): string[] {
  const word = grep.find((each) => /^(or|OR|NOT|\|\|)$/.test(each));
  const advice = 'all terms must match; write { any: [{ a: 1 }, { b: 2 }] } for either, or a!=1 to exclude';
  return word ? [`"${word}" is searched for as text, and ${advice}`] : [];
}

export const withCondition = (text: string, added: string): string =>
  queryIn(text).where.includes(added) ? text : `${text} ${added}`.trim();
