import type { SourceType } from '../type.js';
import { stdinSourceOptions } from './options.js';

export const stdinSource: SourceType<typeof stdinSourceOptions> = {
  schema: stdinSourceOptions,
  load: () => import('./index.js'),
  readsStdin: true,
};
