// The options that say how records get their keys, and what is changed in them.
import * as z from 'zod';
import { ANY, MAX_PATH_STEPS, parsePath } from '../json/paths.js';

const word = z.union([z.string(), z.number(), z.boolean()]).transform(String);

const TOO_DEEP = `a path has at most ${MAX_PATH_STEPS} steps`;

export const fieldName = z
  .string()
  .min(1)
  .refine((name) => name.split('.').length <= MAX_PATH_STEPS, TOO_DEEP);

const redactPath = z
  .string()
  .min(1)
  .superRefine((text, context) => {
    const steps = parsePath(text);
    if (steps === undefined) {
      context.addIssue(
        `${JSON.stringify(text)} is not a path such as user.password, *.token or cards[*].number`,
      );
    } else if (steps.some((step) => step !== ANY && step.includes('*'))) {
      context.addIssue(
        `in ${JSON.stringify(text)}, * must be a whole step: it stands for any one field, as in *.token`,
      );
    } else if (steps.length > MAX_PATH_STEPS) context.addIssue(TOO_DEEP);
  });

export const keyOption = z
  .record(
    z.string(),
    z.strictObject({
      fields: z
        .array(fieldName)
        .optional()
        .describe('The first of these fields that has a value gives the word'),
      default: word.optional().describe('The word when no field gives one'),
    }),
  )
  .describe('Changes a word of the key (system, level, type) or appends one');

export const levelsOption = z.record(z.string(), z.number()).describe('Adds or renumbers level names');

export const redactOption = z.array(redactPath).describe('Field paths whose values become [Redacted]');

/** What every source takes. */
export const keyingOptions = z.strictObject({
  defaults: z.record(z.string(), word).default({}).describe('Words for records whose fields give none'),
  addFields: z.record(z.string(), z.json()).default({}).describe('Fields to add to each record'),
  trustKey: z.boolean().default(false).describe("Takes a record's top-level logKey field as its key"),
  levels: levelsOption.default({}),
  key: keyOption.default({}),
});

export type KeyingOptions = z.output<typeof keyingOptions>;
export type KeyOption = z.output<typeof keyOption>;
