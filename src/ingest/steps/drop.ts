import type { StepType } from './step.js';

/** Its condition chooses the records, as `when` does. */
export const dropStep: StepType<unknown> = {
  create: () => (pass) => {
    for (const index of pass.chosen) pass.drop(index);
  },
};
