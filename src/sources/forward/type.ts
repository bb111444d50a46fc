import type { SourceType } from '../type.js';
import type { ForwardSourceOptions } from './options.js';

export const forwardSource: SourceType<ForwardSourceOptions> = {
  load: () => import('./index.js'),
  loadSampleFramer: () => import('./sample.js'),
  port: ({ listen }) => listen,
};
