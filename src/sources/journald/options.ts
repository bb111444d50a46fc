import * as z from 'zod';
import { fieldFormatOption } from '../../ingest/decode/options.js';
import { choice, filePath, listOf, nonEmptyText } from '../../support/schema.js';
import { sourceOptions } from '../options.js';

const unit = nonEmptyText.refine(
  (name) => /^[\w:.@\\*?[\]!-]+$/.test(name),
  "expected a unit's name or a glob, such as nginx or 'worker@*'; put several in a list",
);

export const journaldSourceOptions = z.lazy(() =>
  sourceOptions
    .unwrap()
    .extend({
      type: z.literal('journald'),
      units: listOf(unit).prefault([]).describe('Reads only these units, as names or globs'),
      directory: filePath
        .optional()
        .describe("A folder of journal files, in place of this machine's journal"),
      startAt: choice(['beginning', 'end'])
        .prefault('beginning')
        .describe('Where to start in the journal at the very first start'),
      format: fieldFormatOption.prefault('auto').describe("How an entry's MESSAGE is read"),
    })
    .refine(({ multiline }) => !multiline, {
      path: ['multiline'],
      error: 'each entry of the journal is one record',
    })
    .refine(({ encoding }) => encoding === 'utf-8', {
      path: ['encoding'],
      error: "the journal's text is UTF-8",
    }),
);

export type JournaldSourceOptions = z.output<typeof journaldSourceOptions>;
