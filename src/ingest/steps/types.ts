// The types of steps. Apps and their delivery thread load this file, and so nothing that it imports may import zod.
import { dropStep } from './drop.js';
import type { StepOptions } from './options.js';
import type { StepType } from './step.js';

export type StepName = Exclude<keyof StepOptions, 'when'>;

export const STEP_TYPES: { [Name in StepName]: StepType<NonNullable<StepOptions[Name]>> } = {
  drop: dropStep,
};

export const nameOf = (step: StepOptions): StepName =>
  (Object.keys(STEP_TYPES) as StepName[]).find((name) => step[name] !== undefined) as StepName;
