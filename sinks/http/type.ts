import type { SinkType } from '../common/type.js';
import type { HttpSinkOptions } from './options.js';

export const httpSink: SinkType<HttpSinkOptions> = {
  load: () => import('./index.js'),
  // Any other part of a URL may be the secret, its path too.
  place: ({ url }) => new URL(url).host,
  descriptors: ({ concurrency }) => ({ own: concurrency + 1 }),
};
