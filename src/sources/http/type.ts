import type { SourceType } from '../type.js';
import type { HttpSourceOptions } from './options.js';

export const httpSource: SourceType<HttpSourceOptions> = {
  load: () => import('./index.js'),
  loadSampleFramer: () => import('./sample.js'),
  port: ({ listen }) => listen,
};
