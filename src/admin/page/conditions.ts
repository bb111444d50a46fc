// The conditions that a click on a value adds to a query, as `--where` writes them.
import { MAX_PATH_STEPS } from '../../json/paths.js';
import type { Field } from './layout.js';

const PLAIN_NAME = /^[\w@][\w@.-]*$/;
const PLAIN_TEXT = /^(?!(true|false|null)$)[a-z/][\w./@:-]*$/i;
/** A field of one line cannot hold these, nor can an address, but YAML has escapes for them. */
const NEEDS_ESCAPE = /[\p{Cc}\p{Cs}]/u;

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
