import type { SourceType } from '../type.js';
import { fileSourceOptions } from './options.js';

export const fileSource: SourceType<typeof fileSourceOptions> = {
  schema: fileSourceOptions,
  load: () => import('./index.js'),
  place: ({ paths }) => paths.join(', '),
  files: (options) => options,
};
