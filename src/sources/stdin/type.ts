import type { SourceType } from '../type.js';
import type { StdinSourceOptions } from './options.js';

export const stdinSource: SourceType<StdinSourceOptions> = {
  load: () => import('./index.js'),
  readsStdin: true,
};
