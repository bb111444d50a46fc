import type { SourceType } from '../type.js';
import type { TcpSourceOptions } from './options.js';

export const tcpSource: SourceType<TcpSourceOptions> = {
  load: () => import('./index.js'),
  port: ({ listen }) => listen,
};
