// How a connection's requests travel. Node's own client serves all but tunnels: undici's would cost 25 MiB.
import { Agent, type IncomingHttpHeaders, type IncomingMessage, request } from 'node:http';
import type { Socket } from 'node:net';

/** An idle connection is closed after this long, before a firewall or the server forgets it. */
const IDLE_MS = 4000;

export interface Response {
  statusCode: number;
  headers: IncomingHttpHeaders;
  body: AsyncIterable<Buffer>;
}

export interface Transport {
  post(path: string, headers: Record<string, string>, body: Buffer): Promise<Response>;
  destroy(): void | Promise<void>;
}

/** Speaks HTTP over the sockets that `connect` gives, one at a time. */
export function plainTransport(connect: () => Promise<Socket>): Transport {
  const createConnection = (_: unknown, connected: (error: unknown, socket?: Socket) => void): void =>
    void connect().then((socket) => connected(null, socket), connected);
  const agent = Object.assign(new Agent({ keepAlive: true, timeout: IDLE_MS }), { createConnection });
  return {
    async post(path, headers, body) {
      const answer = await new Promise<IncomingMessage>((resolve, reject) => {
        request({ agent, method: 'POST', path, headers }, resolve).on('error', reject).end(body);
      });
      return { statusCode: answer.statusCode ?? 0, headers: answer.headers, body: answer };
    },
    destroy: () => agent.destroy(),
  };
}
