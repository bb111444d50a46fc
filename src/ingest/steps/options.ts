// The schema of `steps`. Each type of step is one option, named as it is in types.ts.
import * as z from 'zod';
import { conditionOption } from '../../conditions/options.js';
import { listOf, section } from '../../support/schema.js';

const actions = () => ({
  drop: conditionOption.optional().describe('Discards the records that meet this condition'),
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

export type StepOptions = z.output<typeof step>;
