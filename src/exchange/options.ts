// The options that say which records a queue takes.
import * as z from 'zod';
import { MAX_KEY_BYTES } from '../record/key.js';
import { fieldName } from '../record/options.js';
import { asIs, asNumber, listOf, section, text } from '../support/schema.js';
import { parseWhere } from './where.js';

const binding = text.refine(
  (pattern) => Buffer.byteLength(pattern) <= MAX_KEY_BYTES,
  `a binding is at most ${MAX_KEY_BYTES} bytes`,
);

const where = asIs(z.record(z.string(), z.unknown())).superRefine((value, context) => {
  parseWhere(value, (path, message) => context.addIssue({ code: 'custom', path, message }));
});

const SHARE = 'expected a share from 0 to 1, such as 0.1 for one record in ten';
const rate = asNumber(z.number(SHARE).min(0, SHARE).max(1, SHARE));

export const selectionOptions = z.strictObject({
  bindings: listOf(binding).prefault([]).describe('Key patterns: * is one word, # is zero or more'),
  where: where.optional().describe('Field conditions on top of the bindings'),
  sample: z
    .union(
      [
        rate,
        section({
          rate,
          by: fieldName.optional().describe('Records with one value here are kept or dropped together'),
        }),
      ],
      `${SHARE}, or { rate: 0.1, by: traceId }`,
    )
    .optional()
    .describe('The share of records to keep'),
});

export type SelectionOptions = z.output<typeof selectionOptions>;
