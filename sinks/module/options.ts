import * as z from 'zod';
import { sinkOptions } from '../../src/delivery/options.js';
import { asIs, filePath } from '../../src/support/schema.js';

export const moduleSinkOptions = z.lazy(() =>
  sinkOptions.extend({
    type: z.literal('module'),
    module: filePath.describe('A path or package whose default export is a sink'),
    options: asIs(z.unknown()).optional().describe('Handed to the sink'),
  }),
);

export type ModuleSinkOptions = z.output<typeof moduleSinkOptions>;
