// The options that say which records a queue takes.
import * as z from 'zod';
import { conditionOption } from '../conditions/options.js';
import { MAX_KEY_BYTES } from '../record/key.js';
import { fieldName } from '../record/options.js';
import { DAY_MS } from '../record/placeholders.js';
import { asNumber, duration, listOf, section, text } from '../support/schema.js';

const binding = text.refine(
  (pattern) => Buffer.byteLength(pattern) <= MAX_KEY_BYTES,
  `a binding is at most ${MAX_KEY_BYTES} bytes`,
);

const SHARE = 'expected a share from 0 to 1, such as 0.1 for one record in ten';
const rate = asNumber(z.number(SHARE).min(0, SHARE).max(1, SHARE));

const MAX_ALERT_COUNT = 100_000;

/** A window's extent is stored as 32 bits of milliseconds. */
const span = duration.refine((ms) => ms <= 30 * DAY_MS, 'expected at most 30d');
const window = span.refine((ms) => ms > 0, 'expected at least 1ms');
const groupFields = listOf(
  fieldName
    .refine((name) => !name.split('.').includes('*'), 'name one field: * works only in bindings and redact')
    .refine(
      (name) => !name.includes(','),
      'this is one name, commas included; put several in a list, as in [a, b]',
    ),
);
const by = groupFields.prefault([]).describe('Each combination of values in these fields is counted apart');

const dedupe = section({
  by: groupFields
    .refine((names) => names.length > 0, 'name a field, or leave "by" out to compare whole records')
    .optional()
    .describe('The fields that make records equal; by default all but the time'),
  for: window.prefault('1m').describe('How long after a record its repeats are dropped'),
});

const throttle = section({
  max: asNumber(z.int().min(1).max(1e9)).describe('The most records to keep of each group in a window'),
  per: window.prefault('1s').describe("The window's length"),
  by,
});

const alert = section({
  count: asNumber(z.int().min(1).max(MAX_ALERT_COUNT)).prefault(1).describe('How many records make an alert'),
  within: window.prefault('1m').describe('How close together they must be'),
  cooldown: span.optional().describe('How long later records go into one summary; by default as "within"'),
  by,
});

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
  dedupe: dedupe.optional().describe('Keeps the first of equal records in a window'),
  throttle: throttle.optional().describe('Keeps at most so many records of each group'),
  alert: alert.optional().describe('Gives the sinks one record in place of many'),
});

export type AlertOption = z.output<typeof alert>;
export type SelectionOptions = z.output<typeof selectionOptions>;
