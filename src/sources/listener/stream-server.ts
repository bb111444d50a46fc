// A TCP or TLS server whose connections each carry one stream of records.
import { createServer, type Socket } from 'node:net';
import { createServer as createTlsServer } from 'node:tls';
import { formatSize } from '../../support/units.js';
import { sleep } from '../../support/wait.js';
import { Pace } from '../pace.js';
import type { Source, SourceContext } from '../source.js';
import { SOCKET_BUFFER_BYTES, StopThrottle, StreamFeed, type StreamFramer } from '../stream-feed.js';
import { peerOf } from './connections.js';
import { secureServer, startListener } from './listener.js';
import type { ListenerOptions } from './options.js';
import { otherProtocol, reportProtocol } from './protocols.js';

const STOP_GRACE_MS = 1000;

/** Called when a sender connects. What it gives is called when the sender's first bytes come. */
type Welcome = (socket: Socket) => () => StreamFramer;

export async function startStreamServer(
  options: ListenerOptions & { type: string },
  context: SourceContext,
  welcome: Welcome,
): Promise<Source> {
  const { name, report } = context;
  const pace = new Pace();
  const stopThrottle = new StopThrottle();
  /** A connection has no feed until its first bytes come. A feed may outlast its socket. */
  const connections = new Map<Socket, StreamFeed | undefined>();

  function startFeed(socket: Socket, first: Buffer, framer: StreamFramer): void {
    const evict = (): void => {
      report.say(
        `source ${name}: closed ${peerOf(socket)}, which stalled ${formatSize(framer.held)} ` +
          'into a record while others waited for memory',
      );
      listener.connections.end(socket);
    };
    const feed = new StreamFeed(socket, framer, context, { first, pace, stopThrottle, evict });
    connections.set(socket, feed);
    listener.connections.watch(socket, () => feed.busy);
    void feed.closed.then(() => connections.delete(socket));
  }

  function serve(socket: Socket): void {
    if (socket.destroyed) return;
    connections.set(socket, undefined);
    // A reset is one of the ways in which a sender leaves.
    socket.on('error', () => {});
    socket.on('close', () => connections.get(socket) ?? connections.delete(socket));
    // One that may stay half open does not close by itself.
    socket.on('end', () => connections.get(socket) ?? socket.end());
    const createFramer = welcome(socket);
    socket.once('data', (first: Buffer) => {
      const protocol = otherProtocol(first, options.type);
      if (protocol) {
        reportProtocol(protocol, socket, context);
        socket.destroy();
      } else startFeed(socket, first, createFramer());
    });
  }

  /** Our half-close tells the sender to stop. What it sends until `deadline` is still read. */
  async function finish(socket: Socket, deadline: Promise<void>): Promise<void> {
    // One that waits for answers must still get them.
    if (!connections.get(socket)?.isAwaited) socket.end();
    if (!connections.get(socket)) {
      await Promise.race([
        deadline,
        new Promise((resolve) => socket.once('data', resolve).on('close', resolve)),
      ]);
    }
    await connections.get(socket)?.finish(deadline);
  }

  const server = options.tls
    ? secureServer((tls) => createTlsServer(tls, serve), options.tls, context.baseDir)
    : createServer({ highWaterMark: SOCKET_BUFFER_BYTES }, serve);
  const listener = await startListener(server, options.tls ? 'tls' : 'tcp', options, context);
  return {
    async stop() {
      listener.refuseNew();
      const finished = new AbortController();
      const deadline = sleep(STOP_GRACE_MS, finished.signal);
      await Promise.all([...connections.keys()].map((socket) => finish(socket, deadline)));
      finished.abort();
      listener.connections.close();
    },
  };
}
