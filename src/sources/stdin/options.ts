import * as z from 'zod';
import { sourceOptions } from '../options.js';

export const stdinSourceOptions = z.lazy(() =>
  sourceOptions.unwrap().extend({
    type: z.literal('stdin'),
  }),
);

export type StdinSourceOptions = z.output<typeof stdinSourceOptions> & {
  /** The path of a pipe to read in its place, such as the shell gives for `<(command)`. Only `run` sets it. */
  pipe?: string;
};
