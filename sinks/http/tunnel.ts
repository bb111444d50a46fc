// HTTPS through a proxy's CONNECT tunnel.
import { STATUS_CODES } from 'node:http';
import type { Socket } from 'node:net';
import type { ConnectionOptions } from 'node:tls';
import { type buildConnector, Client, ProxyAgent } from 'undici';
import { describeError } from '../../src/support/text.js';
import type { HttpProxy } from './proxy.js';
import type { Transport } from './transport.js';

/** One deadline covers the whole request. undici's own would only measure gaps. */
const NO_TIMEOUTS = { headersTimeout: 0, bodyTimeout: 0 };

interface Tunnel {
  origin: string;
  proxy: HttpProxy;
  tls: ConnectionOptions;
  connectToProxy(): Promise<Socket>;
  /** Gets the socket that requests are written to. */
  opened(socket: Socket): void;
}

export function tunnelTransport({ origin, proxy, tls, connectToProxy, opened }: Tunnel): Transport {
  const agent = new ProxyAgent({
    uri: proxy.url.origin,
    headers: proxy.headers,
    requestTls: { ...tls, timeout: 0 } as buildConnector.BuildOptions,
    clientFactory: () =>
      new Client(proxy.url.origin, {
        ...NO_TIMEOUTS,
        connect: (_, connected) =>
          connectToProxy().then(
            (socket) => connected(null, socket),
            (error) => connected(error, null),
          ),
      }),
    factory: (_, { connect: tunnel }: Client.Options) =>
      new Client(origin, {
        ...NO_TIMEOUTS,
        connect: (options, connected) =>
          (tunnel as buildConnector.connector)(options, (error, socket) => {
            if (error) return connected(explain(error), null);
            opened(socket);
            connected(null, socket);
          }),
      }),
  });
  return {
    post: (path, headers, body) => agent.request({ method: 'POST', origin, path, headers, body }),
    destroy: () => agent.destroy(),
  };
}

function explain(error: Error): Error {
  const [, status] = /^Proxy response \((\d+)\)/.exec(describeError(error)) ?? [];
  if (!status) return error;
  const advice = status === '407' ? ' (check the credentials in HTTPS_PROXY)' : '';
  return new Error(`the tunnel was refused with ${status} ${STATUS_CODES[status] ?? ''}${advice}`);
}
