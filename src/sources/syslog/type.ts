import type { SourceType } from '../type.js';
import type { SyslogSourceOptions } from './options.js';

export const syslogSource: SourceType<SyslogSourceOptions> = {
  load: () => import('./index.js'),
  loadSampleFramer: () => import('./sample.js'),
  port: ({ listen, protocol }) => ({ ...listen, udp: protocol === 'udp' }),
};
