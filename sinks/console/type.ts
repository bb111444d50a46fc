import type { SinkType } from '../common/type.js';
import type { ConsoleSinkOptions } from './options.js';

export const consoleSink: SinkType<ConsoleSinkOptions> = {
  load: () => import('./index.js'),
  stream: ({ stream }) => stream,
  descriptors: () => ({ own: 0 }),
};
