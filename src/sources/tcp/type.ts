import type { SourceType } from '../type.js';
import { tcpSourceOptions } from './options.js';

export const tcpSource: SourceType<typeof tcpSourceOptions> = {
  schema: tcpSourceOptions,
  load: () => import('./index.js'),
  port: ({ listen }) => listen,
};
