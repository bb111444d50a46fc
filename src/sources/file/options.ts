import * as z from 'zod';
import { pathPatternProblem } from '../../ingest/path-pattern.js';
import { asList, choice, filePath, listOf } from '../../support/schema.js';
import { sourceOptions } from '../options.js';

const pathPattern = filePath.superRefine((pattern, context) => {
  const problem = pathPatternProblem(pattern);
  if (problem) context.addIssue(problem);
});

export const fileSourceOptions = z.lazy(() =>
  sourceOptions.unwrap().extend({
    type: z.literal('file'),
    paths: asList(z.array(filePath).min(1)).describe('The files to read, as paths or globs'),
    exclude: listOf(filePath)
      .prefault([])
      .describe('Globs of files to leave out; one without a slash is matched against the file name'),
    pathFields: listOf(pathPattern)
      .optional()
      .describe(
        "Takes fields from the file's path, as in /var/log/{app}/*.log; the first pattern that matches counts",
      ),
    startAt: choice(['beginning', 'end'])
      .prefault('beginning')
      .describe('Where to start in the files that are there at the very first start'),
  }),
);

export type FileSourceOptions = z.output<typeof fileSourceOptions>;
