import type { SinkType } from '../common/type.js';
import { diskSinkOptions, MAX_OPEN_FILES } from './options.js';
import { pathProblem } from './paths.js';

export const diskSink: SinkType<typeof diskSinkOptions> = {
  schema: diskSinkOptions,
  load: () => import('./index.js'),
  file: ({ path }) => path,
  descriptors({ path, rotate }) {
    const rotating = rotate ? 3 : 0;
    return path.includes('{') ? { own: 8 + rotating, pooled: MAX_OPEN_FILES } : { own: 2 + rotating };
  },
  error: ({ path }, keyWords) => ({ option: 'path', message: pathProblem(path, keyWords) }),
};
