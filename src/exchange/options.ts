// The options that say which records a queue takes.
import * as z from 'zod';
import { conditionOption } from '../conditions/options.js';
import { MAX_KEY_BYTES } from '../record/key.js';
import { fieldName } from '../record/options.js';
import { asNumber, listOf, section, text } from '../support/schema.js';

const binding = text.refine(
  (pattern) => Buffer.byteLength(pattern) <= MAX_KEY_BYTES,
  `a binding is at most ${MAX_KEY_BYTES} bytes`,
);

const SHARE = 'expected a share from 0 to 1, such as 0.1 for one record in ten';
const rate = asNumber(z.number(SHARE).min(0, SHARE).max(1, SHARE));

export const selectionOptions = z.strictObject({
  bindings: listOf(binding).prefault([]).describe('Key patterns: * is one word, # is zero or more'),
  where: conditionOption.optional().describe('Field conditions on top of the bindings'),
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
