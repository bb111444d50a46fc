// The types of steps. Apps and their delivery thread load this file, and so nothing that it imports may import zod.
import { maskStep } from './mask.js';
import { moduleStep } from './module.js';
import type { StepOptions } from './options.js';
import { parseStep } from './parse.js';
import { removeStep } from './remove.js';
import { renameStep } from './rename.js';
import { setStep } from './set.js';
import type { StepType } from './step.js';

export type StepName = Exclude<keyof StepOptions, 'when'>;

export const STEP_TYPES: { [Name in StepName]: StepType<NonNullable<StepOptions[Name]>> } = {
  parse: parseStep,
  set: setStep,
  rename: renameStep,
  remove: removeStep,
  mask: maskStep,
  // Its condition chooses the records, as `when` does, and nothing more is done to them.
  drop: {},
  module: moduleStep,
};

export const nameOf = (step: StepOptions): StepName =>
  (Object.keys(STEP_TYPES) as StepName[]).find((name) => step[name] !== undefined) as StepName;
