import { Masker, type MaskRule } from '../mask/masker.js';
import type { StepType } from './step.js';

export const maskStep: StepType<readonly MaskRule[]> = {
  hides: true,
  create(rules) {
    const masker = new Masker(rules);
    return (pass) => masker.mask(pass);
  },
};
