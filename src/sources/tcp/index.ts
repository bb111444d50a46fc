import { createFramer } from '../framing/index.js';
import { peerOf } from '../listener/connections.js';
import { startStreamServer } from '../listener/stream-server.js';
import type { Source, SourceContext } from '../source.js';
import type { TcpSourceOptions } from './options.js';

export default function startTcp(options: TcpSourceOptions, context: SourceContext): Promise<Source> {
  return startStreamServer(
    options,
    context,
    (socket) => () =>
      createFramer(options, { origin: peerOf(socket), subject: `source ${context.name}` }, context.report),
  );
}
