import type { SourceType } from '../type.js';
import { httpSourceOptions } from './options.js';

export const httpSource: SourceType<typeof httpSourceOptions> = {
  schema: httpSourceOptions,
  load: () => import('./index.js'),
  loadSampleFramer: () => import('./batches.js'),
  port: ({ listen }) => listen,
};
