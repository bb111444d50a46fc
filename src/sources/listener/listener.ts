// What the listeners over TCP share: TLS, binding, and the limits on their connections.
import type { Server, Socket } from 'node:net';
import type { TlsOptions } from 'node:tls';
import type { ServerTls } from '../../support/net-options.js';
import { describeError, errorCode } from '../../support/text.js';
import { listenOptions } from '../../support/tls.js';
import type { SourceContext } from '../source.js';
import { bound } from './bind.js';
import { Connections, peerOf } from './connections.js';
import type { ListenerOptions } from './options.js';

const HANDSHAKE_MS = 10_000;
const DEFAULT_MAX_CONNECTIONS = 4096;
/** The memory that a connection takes where one of plain TCP takes 1. */
const MEMORY_UNITS = { tcp: 1, http: 1, tls: 5, https: 5 };

interface Listener {
  readonly connections: Connections;
  /** Frees the port. Open connections go on. */
  refuseNew(): void;
}

export async function startListener(
  server: Server,
  scheme: keyof typeof MEMORY_UNITS,
  { listen, maxConnections }: ListenerOptions,
  context: SourceContext,
): Promise<Listener> {
  const { name, report, descriptors, memory } = context;
  server.on('tlsClientError', (error: Error & { reason?: string }, socket: Socket) => {
    // Health checks connect and hang up.
    if (errorCode(error) !== 'ECONNRESET') {
      const cause = error.reason ?? describeError(error);
      report.sparingly(`${name} tls`, `source ${name}: TLS with ${peerOf(socket)} failed: ${cause}`);
    }
    socket.destroy();
  });

  await bound(server.listen(listen), scheme, listen, context);
  const connections = new Connections(server, {
    subject: `source ${name}`,
    report,
    max: maxConnections ?? DEFAULT_MAX_CONNECTIONS,
    descriptors,
    // An explicit `maxConnections` overrides the memory budget.
    memory: maxConnections ? undefined : { budget: memory.connections, units: MEMORY_UNITS[scheme] },
    resets: scheme === 'tcp' || scheme === 'tls',
  });
  return { connections, refuseNew: () => void server.close() };
}

/** Makes a server by `create`, with the source's certificate, and names the files if they will not do. */
export function secureServer<S>(create: (options: TlsOptions) => S, tls: ServerTls, baseDir: string): S {
  try {
    return create({ ...listenOptions(tls, baseDir), handshakeTimeout: HANDSHAKE_MS });
  } catch (error) {
    throw new Error(`cannot use the TLS files ${tls.cert} and ${tls.key}: ${describeError(error)}`);
  }
}
