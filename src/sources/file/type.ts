import type { SourceType } from '../type.js';
import type { FileSourceOptions } from './options.js';

export const fileSource: SourceType<FileSourceOptions> = {
  load: () => import('./index.js'),
  place: ({ paths }) => paths.join(', '),
  files: (options) => options,
};
