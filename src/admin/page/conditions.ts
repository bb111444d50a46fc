// Conditions as one text, and the condition that a click on a value adds to it. The daemon reads each as `--where` does.
import { MAX_PATH_STEPS } from '../../json/paths.js';
import type { Field } from './layout.js';

const { raw } = String;
const QUOTED = raw`(?<!\w)(?:"(?:\\.|[^"\\])*"|'[^']*')`;
const TEST_FOLLOWS = raw`(?=[\w@][\w@.-]*\s*(?:[!^*]=|!~|[=<>~]))`;
/** After `or` the text stays whole, so that the daemon says how to write that. */
const BLANK = raw`(?<![\s=<>~:|]|\sor)\s+(?:(?:and|&&)\s+)?`;
const MARKS = new RegExp(raw`${QUOTED}|([{}])|(,\s+|,$|(?:,|${BLANK})${TEST_FOLLOWS})`, 'gi');
const PLAIN_NAME = /^[\w@][\w@.-]*$/;
const PLAIN_TEXT = /^(?!(true|false|null)$)[a-z/][\w./@:-]*$/i;
/** A field of one line cannot hold these, nor can an address, but YAML has escapes for them. */
const NEEDS_ESCAPE = /[\p{Cc}\p{Cs}]/u;

export const CONDITIONS_EXAMPLE = 'status>=500, req.id=r7';

/** Outside quotes and braces, a comma and a blank part conditions. Before a test such as `a=1`, either will do. */
export function conditionsIn(text: string): string[] {
  const conditions: string[] = [];
  let [start, depth] = [0, 0];
  for (const { 1: brace, 2: gap, index } of text.matchAll(MARKS)) {
    if (brace) depth += brace === '{' ? 1 : -1;
    if (!gap || depth > 0) continue;
    conditions.push(text.slice(start, index));
    start = index + gap.length;
  }
  return [...conditions, text.slice(start)].map((each) => each.trim()).filter(Boolean);
}

const quotedUnless = (plain: RegExp, text: string): string =>
  plain.test(text) ? text : `"${text.replace(/["\\]/g, '\\$&')}"`;

/** That a record has this value, and that it has not. Undefined for a field that no condition can name. */
export function conditionsOn({ path, json }: Field): [only: string, except: string] | undefined {
  const text: string | undefined = json.startsWith('"') ? JSON.parse(json) : undefined;
  // A tag is wanted wherever it stands in its list.
  const isTag = text !== undefined && typeof path.at(-1) === 'number';
  const name = (isTag ? path.slice(0, -1) : path).join('.');
  const steps = name.split('.');
  if (/^(all|any|not)$/.test(name) || steps.includes('*') || steps.length > MAX_PATH_STEPS) return undefined;

  const isExact = text === undefined && !(Math.abs(Number(json)) > Number.MAX_SAFE_INTEGER);
  const operand = isExact ? json : JSON.stringify(text ?? json);
  const mapping = `{${JSON.stringify(name)}: ${isTag ? `{contains: ${operand}}` : operand}}`;
  if (NEEDS_ESCAPE.test(`${name} ${text}`)) return [mapping, `{not: ${mapping}}`];
  const field = quotedUnless(PLAIN_NAME, name);
  const value = text === undefined ? json : quotedUnless(PLAIN_TEXT, text);
  return isTag ? [`${field}*=${value}`, `{not: ${mapping}}`] : [`${field}=${value}`, `${field}!=${value}`];
}

export const withCondition = (text: string, added: string): string =>
  [...new Set([...conditionsIn(text), added])].join(', ');
