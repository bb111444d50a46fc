import { startStreamServer } from '../listener/stream-server.js';
import type { Source, SourceContext } from '../source.js';
import type { SyslogSourceOptions } from './options.js';
import { SyslogFramer } from './tcp-framer.js';
import { startUdp } from './udp.js';

export default function startSyslog(options: SyslogSourceOptions, context: SourceContext): Promise<Source> {
  if (options.protocol === 'udp') return startUdp(options, context);
  return startStreamServer(
    options,
    context,
    (socket) => () => new SyslogFramer(options, socket.remoteAddress ?? 'unknown'),
  );
}
