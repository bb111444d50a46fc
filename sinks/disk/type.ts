import { placeholderProblem } from '../common/names.js';
import type { SinkType } from '../common/type.js';
import type { DiskSinkOptions } from './options.js';
import { MAX_OPEN_FILES } from './paths.js';

export const diskSink: SinkType<DiskSinkOptions> = {
  load: () => import('./index.js'),
  file: ({ path }) => path,
  descriptors({ path, rotate }) {
    const rotating = rotate ? 3 : 0;
    return path.includes('{') ? { own: 8 + rotating, pooled: MAX_OPEN_FILES } : { own: 2 + rotating };
  },
  error: ({ path }, keyWords) => ({ option: 'path', message: placeholderProblem('path', path, keyWords) }),
};
