// The options that say how records get their keys, and what is changed in them.
import * as z from 'zod';
import { ANY_DEPTH, MAX_PATH_STEPS, parsePath } from '../json/paths.js';
import { asIs, asNamed, asNumber, asText, flag, listOf, nonEmptyText, section } from '../support/schema.js';
import { EPOCH_UNITS } from './epoch.js';
import { formatProblem } from './time-format.js';
import { zoneNamed } from './zone.js';

const word = asText(z.union([z.string(), z.number(), z.boolean()])).transform(String);

const TOO_DEEP = `a path has at most ${MAX_PATH_STEPS} steps`;

export const fieldName = nonEmptyText.refine((name) => name.split('.').length <= MAX_PATH_STEPS, TOO_DEEP);

function redactPathProblem(path: string): string | undefined {
  const steps = parsePath(path);
  const shown = JSON.stringify(path);
  const unquoted = path.replace(/\["[^"]+"\]|\['[^']+'\]/g, '[0]');
  if (/^\$[.[]/.test(path))
    return `${shown} is JSONPath; leave out the "$.", or write ["$"] for a field of that name`;
  if (unquoted.includes(','))
    return `${shown} is one path, commas included; put several in a list, as in [a, b]`;
  if (steps === undefined) return `${shown} is not a path such as user.password, *.token or cards[*].number`;
  if (steps.some((step) => typeof step === 'string' && step.includes('*')))
    return `in ${shown}, * must be a whole step: *.token is one level down, and **.token is at any depth`;
  if (steps.every((step) => step === ANY_DEPTH))
    return `${shown} is the whole record; name a field, as in **.token`;
  return steps.length > MAX_PATH_STEPS ? TOO_DEEP : undefined;
}

const redactPath = nonEmptyText.superRefine((path, context) => {
  const problem = redactPathProblem(path);
  if (problem) context.addIssue(problem);
});

export const keyOption = asNamed(
  z.record(
    z.string(),
    section({
      fields: listOf(fieldName)
        .optional()
        .describe('The first of these fields that has a value gives the word'),
      default: word.optional().describe('The word when no field gives one'),
    }),
  ),
).describe('Changes a word of the key (system, level, type) or appends one');

export const levelsOption = z
  .record(z.string(), asNumber(z.number()))
  .describe('Adds or renumbers level names');

export const redactOption = listOf(redactPath).describe('Field paths whose values become [Redacted]');

const timeOption = section({
  field: fieldName.optional().describe("The field that holds a record's time"),
  format: nonEmptyText
    .superRefine((format, context) => {
      const problem = EPOCH_UNITS.has(format) ? undefined : formatProblem(format);
      if (problem) context.addIssue(problem);
    })
    .optional()
    .describe('A strftime format, or s, ms, us or ns since the epoch'),
  zone: nonEmptyText
    .refine(
      zoneNamed,
      'expected an IANA time zone such as Europe/Paris or UTC, or an offset such as "+02:00"',
    )
    .optional()
    .describe("The zone of times that show none; by default the machine's"),
});

/** What every source takes. */
export const keyingOptions = z.strictObject({
  defaults: z.record(z.string(), word).prefault({}).describe('Words for records whose fields give none'),
  addFields: asIs(z.record(z.string(), z.json())).prefault({}).describe('Fields to add to each record'),
  trustKey: flag.prefault(false).describe("Takes a record's top-level logKey field as its key"),
  levels: levelsOption.prefault({}),
  key: keyOption.prefault({}),
  time: timeOption.optional().describe('Where and how records show their time'),
});

export type KeyingOptions = z.output<typeof keyingOptions>;
export type KeyOption = z.output<typeof keyOption>;
