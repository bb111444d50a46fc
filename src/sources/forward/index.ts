import { peerOf } from '../listener/connections.js';
import { startStreamServer } from '../listener/stream-server.js';
import type { Source, SourceContext } from '../source.js';
import { ForwardFramer } from './framer.js';
import { Handshake } from './handshake.js';
import type { ForwardSourceOptions } from './options.js';

export default function startForward(options: ForwardSourceOptions, context: SourceContext): Promise<Source> {
  const { name, report } = context;
  return startStreamServer(options, context, (socket) => {
    const address = peerOf(socket);
    const handshake = options.token ? new Handshake(options.token) : undefined;
    // A sender may finish writing and then wait for its acks.
    socket.allowHalfOpen = true;
    if (handshake) socket.write(handshake.helo);
    const complain = (problem: string): void =>
      void report.sparingly(`${name} ${problem.slice(0, 24)}`, `source ${name}: ${address}: ${problem}`);
    return () => new ForwardFramer(options, { socket, address, handshake, complain });
  });
}
