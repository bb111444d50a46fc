// A mock HTTP collector on loopback, stopped after the test.
import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import { createServer as createSecureServer, type ServerOptions } from 'node:https';
import type { AddressInfo } from 'node:net';
import { gunzipSync } from 'node:zlib';
import { onTestFinished } from 'vitest';

export interface Received {
  path: string;
  headers: IncomingHttpHeaders;
  /** With any gzip undone. */
  bytes: Buffer;
  text: string;
  lines: string[];
  at: number;
  /** What it was answered, once it has been. */
  status?: number;
}

/** A status, or a whole answer whose body is text or JSON. `hang` never answers and `reset` hangs up. */
export type Reply =
  number | { status: number; headers?: Record<string, string>; body?: unknown } | 'hang' | 'reset';

export type Responder = (request: Received, index: number) => Reply | Promise<Reply>;

interface ListenOptions {
  port?: number;
  tls?: ServerOptions;
}

/** A bare server, for tests that misbehave in ways that a `Reply` cannot. Gives its origin. */
export async function startServer(
  handle: (request: IncomingMessage, response: ServerResponse) => void,
  { port = 0, tls }: ListenOptions = {},
) {
  const server = (tls ? createSecureServer(tls, handle) : createServer(handle)).listen(port, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => server.close().closeAllConnections());
  return `${tls ? 'https' : 'http'}://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Assign to the result's `respond` to change its answers. */
export async function startCollector(respond: Responder = () => 200, options: ListenOptions = {}) {
  const requests: Received[] = [];
  const origin = await startServer((request, response) => {
    const chunks: Buffer[] = [];
    request.on('data', (chunk) => chunks.push(chunk));
    request.on('end', async () => {
      const { headers, url: path = '' } = request;
      const sent = Buffer.concat(chunks);
      const bytes = headers['content-encoding'] === 'gzip' ? gunzipSync(sent) : sent;
      const text = bytes.toString();
      const lines = text.split('\n').filter(Boolean);
      const received: Received = { path, headers, bytes, text, lines, at: Date.now() };
      const reply = await collector.respond(received, requests.push(received) - 1);
      if (reply === 'hang') return;
      if (reply === 'reset') return void request.socket.destroy();
      const answer = typeof reply === 'number' ? { status: reply } : reply;
      received.status = answer.status;
      response.writeHead(answer.status, answer.headers);
      response.end(
        typeof answer.body === 'string' || answer.body instanceof Uint8Array
          ? answer.body
          : JSON.stringify(answer.body),
      );
    });
  }, options);
  const collector = {
    origin,
    url: `${origin}/logs`,
    requests,
    respond,
    /** The lines of every request that was answered with 2xx. */
    accepted: () => requests.filter(({ status = 500 }) => status < 300).flatMap(({ lines }) => lines),
  };
  return collector;
}
