import type { SinkType } from '../common/type.js';
import { httpSinkOptions } from './options.js';

export const httpSink: SinkType<typeof httpSinkOptions> = {
  schema: httpSinkOptions,
  load: () => import('./index.js'),
  // Any other part of a URL may be the secret, its path too.
  place: ({ url }) => new URL(url).host,
  descriptors: ({ concurrency }) => ({ own: concurrency + 1 }),
};
