// A TCP or TLS server whose connections each carry one stream of records, with no acknowledgements.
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

const STOP_GRACE_MS = 1000;

/** A page can make its path so long that the rest of the request line is not among the first bytes. */
const HTTP_OPENING = /^[A-Z]+ \S+ HTTP\/1\.[01]\r\n(?:.+\r\n)*?host:|^POST \/\S{1000}/i;

/** Recognises a client that speaks TLS or HTTP, as a web page would, by its first bytes. */
function wrongProtocol(first: Buffer): string | undefined {
  if (first[0] === 0x16 && first[1] === 0x03) return 'TLS, and the source has no "tls"';
  const isHttp = HTTP_OPENING.test(first.toString('latin1'));
  return isHttp ? 'HTTP, which needs a source of type "http"' : undefined;
}

export async function startStreamServer(
  options: ListenerOptions,
  context: SourceContext,
  framerFor: (socket: Socket) => StreamFramer,
): Promise<Source> {
  const { name, report } = context;
  const pace = new Pace();
  const stopThrottle = new StopThrottle();
  /** A connection has no feed until its first bytes come. A feed may outlast its socket. */
  const connections = new Map<Socket, StreamFeed | undefined>();

  function startFeed(socket: Socket, first: Buffer): void {
    const framer = framerFor(socket);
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
    socket.once('data', (first: Buffer) => {
      const protocol = wrongProtocol(first);
      if (protocol) {
        const message = `source ${name}: closed ${peerOf(socket)}: it speaks ${protocol}`;
        report.sparingly(`${name} protocol`, message);
        socket.destroy();
      } else startFeed(socket, first);
    });
  }

  /** Our half-close tells the sender to stop. What it sends until `deadline` is still read. */
  async function finish(socket: Socket, deadline: Promise<void>): Promise<void> {
    socket.end();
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
