// The schema of `steps`. Each type of step is one option, named as it is in types.ts.
import * as z from 'zod';
import { conditionOption } from '../../conditions/options.js';
import { fieldName, redactOption } from '../../record/options.js';
import { isMapping } from '../../support/data.js';
import { filePath, keepingDigits, listOf, section } from '../../support/schema.js';
import { layersOf } from '../decode/format.js';
import { fieldFormatOption } from '../decode/options.js';
import { maskOption } from '../mask/options.js';

/** A path as other tools write it would be taken for a name. */
const oneField = fieldName.superRefine((name, context) => {
  if (/(^|\.)(\*\*?)?(\.|$)|\[(\d+|\*|["'].*)\]|^\$\./.test(name))
    context.addIssue(`${JSON.stringify(name)} is not one field's name, such as user, req.id or items.0`);
});

const byField = <Value extends z.ZodType>(value: Value) =>
  z.record(z.string(), value).superRefine((entries, context) => {
    if (Object.keys(entries).length === 0) context.addIssue('name at least one field');
    if (isMapping(entries.when))
      context.addIssue({
        code: 'custom',
        path: ['when'],
        message: 'this would set a field; put "when" beside "set", not inside it',
      });
    for (const name of Object.keys(entries)) {
      for (const { message } of oneField.safeParse(name).error?.issues ?? [])
        context.addIssue({ code: 'custom', path: [name], message });
    }
  });

const actions = () => ({
  parse: section({
    field: oneField.prefault('msg').describe('The field that holds the text'),
    format: fieldFormatOption.refine(
      (format) => layersOf(format).length > 0,
      'name a format, such as json or logfmt',
    ),
    into: oneField.optional().describe('The field that gets the result; else its fields join the record'),
  })
    .optional()
    .describe("Reads a field's text into fields"),
  set: keepingDigits(byField(z.json())).optional().describe('Fields and the values that they get'),
  rename: byField(oneField).optional().describe('Fields and their new names'),
  remove: redactOption.optional().describe('The paths of fields to take out'),
  mask: maskOption.optional().describe('The kinds of secret, and the patterns, to hide inside any string'),
  drop: conditionOption.optional().describe('Discards the records that meet this condition'),
  module: filePath.optional().describe('A path or package whose default export changes a record'),
});

function stepOf<Actions extends z.ZodRawShape>(shape: Actions) {
  const names = Object.keys(shape);
  const when = conditionOption.optional().describe('The step acts only on records that meet this condition');
  return section({ ...shape, when }).superRefine((step: Record<string, unknown>, context) => {
    const given = names.filter((name) => step[name] !== undefined);
    if (given.length === 0) context.addIssue(`a step needs one of ${names.join(', ')}`);
    if (given.length > 1)
      context.addIssue(`a step does one thing; start each of ${given.join(' and ')} with a "-" of its own`);
  });
}

const step = z.lazy(() => stepOf(actions()));

export const stepsOption = listOf(step).describe('Changes to each record, in order');

export const queueStepsOption = stepsOption
  .superRefine((steps, context) => {
    const message = 'a queue cannot drop records; leave them out with where: { not: … }';
    for (const [index, { drop }] of steps.entries())
      if (drop) context.addIssue({ code: 'custom', path: [index, 'drop'], message });
  })
  .describe("Changes to each record on its way to this queue's sinks, in order");

export type StepOptions = z.output<typeof step>;
