// Turns zod's issues into messages for someone who writes YAML.

import type * as z from 'zod';
import { formatPath, isMapping } from '../support/data.js';
import { plain } from '../support/schema.js';
import { nameOnly, type Problem, quote, suggest } from './problems.js';

const KINDS: Record<string, string> = {
  string: 'text',
  number: 'a number',
  int: 'a whole number',
  boolean: 'true or false',
  array: 'a list',
  object: 'a mapping ("name: value" lines)',
  record: 'a mapping ("name: value" lines)',
};

/** Text is never shown, since a secret in the wrong place is still a secret. */
function describe(value: unknown): string {
  if (Array.isArray(value)) return 'a list';
  if (isMapping(value)) return 'a mapping';
  return typeof value === 'string' ? 'text' : String(plain(value));
}

/** The message for an issue whose schema gives none. */
export function wording(issue: z.core.$ZodRawIssue): string | undefined {
  switch (issue.code) {
    case 'invalid_type':
      return `expected ${KINDS[issue.expected] ?? issue.expected}, not ${describe(issue.input)}`;
    case 'invalid_value':
      return `${quote(issue.input)} is not a choice; ${suggest(String(issue.input), issue.values.map(String))}`;
    case 'invalid_union': {
      const kinds = issue.errors
        .flat()
        .flatMap((each) => ('expected' in each ? KINDS[each.expected] : []) ?? []);
      return `expected ${[...new Set(kinds)].join(' or ') || 'something else'}, not ${describe(issue.input)}`;
    }
    case 'too_small':
      if (issue.origin === 'string' || issue.origin === 'array') {
        return issue.minimum === 1 ? 'it is empty; give it a value' : undefined;
      }
      return `${issue.input} is too small; make it ${issue.inclusive ? 'at least' : 'over'} ${issue.minimum}`;
    case 'too_big':
      if (issue.origin === 'string' || issue.origin === 'array') return undefined;
      return `${issue.input} is too large; make it ${issue.inclusive ? 'at most' : 'under'} ${issue.maximum}`;
    default:
      return undefined;
  }
}

/** Of a union's forms, the one that fits the value's own kind has the useful issues. */
export function narrowUnions(
  issues: readonly z.core.$ZodIssue[],
  base: PropertyKey[] = [],
): z.core.$ZodIssue[] {
  return issues.flatMap((issue) => {
    const path = [...base, ...issue.path];
    const fitting = (issue.code === 'invalid_union' ? issue.errors : []).filter((branch) =>
      branch.every((each) => each.path.length > 0 || each.code !== 'invalid_type'),
    );
    return fitting.length === 1 ? narrowUnions(fitting[0], path) : { ...issue, path };
  });
}

export function toProblem(issue: z.core.$ZodIssue): Problem {
  const { path, code } = issue;
  const value = plain(issue.input);
  if (code === 'invalid_key')
    return { path, inName: true, message: `bad name ${quote(path.at(-1))}; ${issue.issues[0]?.message}` };
  if (value === undefined && code !== 'custom') {
    const section = formatPath(path.slice(0, -1)) || 'the config';
    return { path, message: `${section} has no ${quote(path.at(-1))}; add it` };
  }
  if (value === null && code !== 'custom') {
    const option = formatPath(path.map((step) => (typeof step === 'string' ? nameOnly(step) : step)));
    return { path, message: `${option} has no value; give one, in quotes if it starts with #` };
  }
  return { path, message: `${formatPath(path) || 'the config'}: ${issue.message}` };
}
