// The `format` option, of a source and of a `parse` step.
import * as z from 'zod';
import { expressionOf } from '../../conditions/matches.js';
import { choice, nonEmptyText, section } from '../../support/schema.js';
import { describeError } from '../../support/text.js';
import { FORMAT_NAMES, isContainer, layersOf } from './format.js';

/** Other tools' ways to write a pattern. Some are valid here too, and would match nothing. */
const DIALECTS: [RegExp, string][] = [
  [/\(\?P<|\(\?'/, 'JavaScript names a group as (?<name>…), with no P or quotes'],
  [
    /%\{[\w@[?+]/,
    'grok and dissect patterns are not supported; write %{IP:client} as (?<client>\\S+), or use a preset such as nginx',
  ],
  [
    /\(\?<[\w@-]*[.@-][\w.@-]*>/,
    "a group's name is letters, digits and _; a rename step can give it another",
  ],
  [/^\/.*\(\?<.*\/[a-z]*$/, 'write the expression without the slashes around it'],
];
const NO_GROUP = 'it has no named group, so it would give no field; write each field as (?<name>\\S+)';

const groupsOf = (pattern: string): string[] =>
  Object.keys(new RegExp(`|${expressionOf(pattern).source}`).exec('')?.groups ?? {});

function patternProblem(pattern: string): string | undefined {
  try {
    return (
      DIALECTS.find(([syntax]) => syntax.test(pattern))?.[1] ?? (groupsOf(pattern)[0] ? undefined : NO_GROUP)
    );
  } catch (error) {
    return `${describeError(error)}; the syntax is JavaScript's, and the only flag is (?i) at the start`;
  }
}

const patternOption = section({
  pattern: nonEmptyText.describe('A regular expression whose named groups are the fields'),
  types: z
    .record(z.string(), choice(['string', 'number', 'boolean']))
    .optional()
    .describe('The groups that are not strings'),
}).superRefine(({ pattern, types = {} }, context) => {
  const problem = patternProblem(pattern);
  if (problem) return context.addIssue({ code: 'custom', path: ['pattern'], message: problem });
  const groups = groupsOf(pattern);
  const message = `the pattern has no such group; it has ${groups.join(', ')}`;
  for (const name of Object.keys(types))
    if (!groups.includes(name)) context.addIssue({ code: 'custom', path: ['types', name], message });
});

// As a string first, so that the union reports a mapping's own problems and not that it is no name.
const name = z
  .string()
  .meta({ enum: [...FORMAT_NAMES] })
  .pipe(choice(FORMAT_NAMES));

const list = z
  .array(z.union([name, patternOption]))
  .min(1)
  .superRefine((layers, context) => {
    layers.forEach((layer, index) => {
      if (index > 0 && isContainer(layer))
        context.addIssue({
          code: 'custom',
          path: [index],
          message: `formats are listed outermost first, so ${layer} must be the first`,
        });
    });
  });

const anyFormat = z
  .union([name, patternOption, list])
  .describe('How a line gets its fields: a name, a pattern, or a list of them, outermost first');

/** A source's. */
export const formatOption = anyFormat.refine((format) => {
  const [outer, inner] = layersOf(format).filter((layer) => !isContainer(layer));
  return outer !== 'json' || inner === undefined;
}, 'a JSON line is a record as it is; to read one of its fields, add a step such as { parse: { field: msg, format: nginx } }');

/** For text that no container runtime wrote. */
export const fieldFormatOption = anyFormat.refine(
  (format) => !layersOf(format).some(isContainer),
  "docker and cri are for a container's log file, as the first format of the source that reads it",
);
