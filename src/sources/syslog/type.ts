import type { SourceType } from '../type.js';
import { syslogSourceOptions } from './options.js';

export const syslogSource: SourceType<typeof syslogSourceOptions> = {
  schema: syslogSourceOptions,
  load: () => import('./index.js'),
  loadSampleFramer: () => import('./sample.js'),
  port: ({ listen, protocol }) => ({ ...listen, udp: protocol === 'udp' }),
};
