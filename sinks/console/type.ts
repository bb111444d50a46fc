import type { SinkType } from '../common/type.js';
import { consoleSinkOptions } from './options.js';

export const consoleSink: SinkType<typeof consoleSinkOptions> = {
  schema: consoleSinkOptions,
  load: () => import('./index.js'),
  stream: ({ stream }) => stream,
  descriptors: () => ({ own: 0 }),
};
