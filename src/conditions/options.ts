import * as z from 'zod';
import { asIs } from '../support/schema.js';
import { parseWhere } from './where.js';

/** The schema of `where`, `when` and `drop`. */
export const conditionOption = asIs(z.record(z.string(), z.unknown())).superRefine((value, context) => {
  parseWhere(value, (path, message) => context.addIssue({ code: 'custom', path, message }));
});
