import * as z from 'zod';
import { formatOption } from '../ingest/decode/options.js';
import { stepsOption } from '../ingest/steps/options.js';
import { keyingOptions } from '../record/options.js';
import { choice, duration, nonEmptyText, section, size, text } from '../support/schema.js';
import { describeError } from '../support/text.js';
import { MiB } from '../support/units.js';

/** The `maxRecord` and `maxBody` options. What they limit is held in memory, in one piece. */
export const heldSize = size.refine(
  (bytes) => bytes >= 16 && bytes <= 256 * MiB,
  'expected a size from 16B to 256MiB',
);

/** Gives the encoding's standard name, whichever of its labels was written. */
const encoding = text.transform((label, context) => {
  try {
    return new TextDecoder(label).encoding;
  } catch {
    context.addIssue(
      `${JSON.stringify(label)} is not a known encoding, such as utf-8, utf-16le, windows-1252 or shift_jis`,
    );
    return z.NEVER;
  }
});

const regularExpression = nonEmptyText.superRefine((source, context) => {
  try {
    new RegExp(source);
  } catch (error) {
    context.addIssue(`${describeError(error)}; the syntax is JavaScript's, with no flags such as (?i)`);
  }
  if (/^\/\^.*\/[a-z]*$/.test(source)) context.addIssue('write the expression without the slashes around it');
});

const multiline = section({
  start: regularExpression.describe("A regular expression that matches a record's first line, or stacktrace"),
  timeout: duration.prefault('1s').describe('How long the last record waits for more lines'),
});

/** How a stream of bytes is cut into records. */
export const framingOptions = z.lazy(() =>
  z.strictObject({
    format: formatOption.prefault('auto'),
    encoding: encoding.prefault('utf-8').describe("The input's character encoding, where it has no BOM"),
    multiline: z
      .union([
        z
          .string()
          .meta({ enum: ['stacktrace'] })
          .pipe(choice(['stacktrace']))
          .transform((start) => multiline.parse({ start })),
        multiline,
      ])
      .optional()
      .describe('Joins lines, such as those of a stack trace, into one record'),
    maxRecord: heldSize.prefault('16MiB').describe('A larger record is refused'),
  }),
);

/** Each source type's schema extends this. */
export const sourceOptions = z.lazy(() =>
  keyingOptions.extend({ ...framingOptions.unwrap().shape, steps: stepsOption.prefault([]) }),
);

export type MultilineOptions = z.output<typeof multiline>;
export type FramingOptions = z.output<typeof framingOptions>;
export type SourceOptions = z.output<typeof sourceOptions>;
