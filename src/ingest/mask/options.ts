// The schema of the `mask` step.
import * as z from 'zod';
import { expressionProblem } from '../../conditions/where.js';
import { choice, nonEmptyText, oneOrListOf, section } from '../../support/schema.js';
import type { KindName } from './kinds.js';

const KIND_NAMES = ['email', 'card', 'bearer', 'jwt', 'ip'] as const satisfies KindName[];

const pattern = nonEmptyText.superRefine((source, context) => {
  const problem = /^\/.*[\\[(+].*\/[gimsu]*$/.test(source)
    ? 'write the expression without the slashes around it, or start it with \\/'
    : expressionProblem(source);
  if (problem) context.addIssue(problem);
});

export const maskOption = z.lazy(() =>
  oneOrListOf(
    z.union([
      // As a string first, so that the union reports a mapping's own problems and not that it is no name.
      z
        .string()
        .meta({ enum: [...KIND_NAMES] })
        .pipe(choice(KIND_NAMES)),
      section({ pattern: pattern.describe('A regular expression; all that it matches is hidden') }),
    ]),
  ),
);
