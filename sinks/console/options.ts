import * as z from 'zod';
import { sinkOptions } from '../../src/delivery/options.js';
import { choice } from '../../src/support/schema.js';

export const consoleSinkOptions = z.lazy(() =>
  sinkOptions.extend({
    type: z.literal('console'),
    stream: choice(['stdout', 'stderr']).prefault('stdout').describe('Where to write'),
    format: choice(['auto', 'json', 'pretty'])
      .prefault('auto')
      .describe('auto is pretty on a terminal, and JSON anywhere else'),
  }),
);

export type ConsoleSinkOptions = z.output<typeof consoleSinkOptions>;
