// A request is answered 2xx only once all its records are synced. After a 4xx none of them is stored.
import {
  createServer,
  type IncomingMessage,
  type Server,
  type ServerResponse,
  STATUS_CODES,
} from 'node:http';
import { createServer as createHttpsServer } from 'node:https';
import type { Socket } from 'node:net';
import type { Input } from '../../ingest/input.js';
import { describeError, errorCode } from '../../support/text.js';
import { Notifier, within } from '../../support/wait.js';
import { type Connections, peerOf } from '../listener/connections.js';
import { secureServer, startListener } from '../listener/listener.js';
import { otherProtocol, reportProtocol } from '../listener/protocols.js';
import type { Source, SourceContext } from '../source.js';
import { batchesOf, checkContentType } from './batches.js';
import { Body, checkBodyHeaders } from './body.js';
import type { HttpSourceOptions } from './options.js';
import { type Protocol, RequestEvents } from './protocols/protocol.js';
import { Refusal, sendJson, tryLater } from './refusal.js';
import { keyInPath, protocolOf } from './routes.js';
import { checkToken } from './token.js';

const STOP_GRACE_MS = 3000;
const FULL_CHECK_MS = 500;

const TIMEOUTS = {
  headersTimeout: 30_000,
  requestTimeout: 300_000,
  // Longer than load balancers keep an idle connection, so that they never send on one that we are closing.
  keepAliveTimeout: 75_000,
  connectionsCheckingInterval: 5000,
};

const CLIENT_ERRORS: Record<string, number> = { HPE_HEADER_OVERFLOW: 431, ERR_HTTP_REQUEST_TIMEOUT: 408 };

const PREFLIGHT = {
  'access-control-allow-methods': 'POST',
  'access-control-allow-headers': 'authorization, content-type, content-encoding',
  'access-control-max-age': '7200',
};

export default async function startHttp(options: HttpSourceOptions, context: SourceContext): Promise<Source> {
  const server: Server = options.tls
    ? secureServer((tls) => createHttpsServer({ ...tls, ...TIMEOUTS }), options.tls, context.baseDir)
    : createServer(TIMEOUTS);
  const listener = await startListener(server, options.tls ? 'https' : 'http', options, context);
  const requests = new Requests(options, context, listener.connections);
  server.on('request', (request, response) => requests.answer(request, response, false));
  server.on('checkContinue', (request, response) => requests.answer(request, response, true));
  server.on('clientError', (error, socket) => refuseClient(error, socket as Socket, context));
  return {
    async stop() {
      listener.refuseNew();
      await within(STOP_GRACE_MS, requests.finish());
      listener.connections.close();
    },
  };
}

const isJson = ({ headers }: IncomingMessage): boolean =>
  /^application\/json\b/i.test(headers['content-type'] ?? '');

/** Answers what is not HTTP as Node would, and names the protocol if it is known. */
function refuseClient(error: Error & { rawPacket?: Buffer }, socket: Socket, context: SourceContext): void {
  const other = error.rawPacket && otherProtocol(error.rawPacket, 'http');
  if (other) reportProtocol(other, socket, context);
  const status = CLIENT_ERRORS[errorCode(error) ?? ''] ?? 400;
  if (socket.writable)
    socket.write(`HTTP/1.1 ${status} ${STATUS_CODES[status]}\r\nConnection: close\r\n\r\n`);
  socket.destroy();
}

class Requests {
  readonly #answered = new Notifier();
  #unanswered = 0;
  #stopping = false;

  constructor(
    private readonly options: HttpSourceOptions,
    private readonly context: SourceContext,
    private readonly connections: Connections,
  ) {}

  /** Refuses new requests, and resolves when those under way are answered. */
  finish(): Promise<void> {
    this.#stopping = true;
    return this.#answered.until(() => this.#unanswered === 0);
  }

  async answer(request: IncomingMessage, response: ServerResponse, awaitsContinue: boolean): Promise<void> {
    const body = new Body(request, this.context.memory);
    this.connections.watch(request.socket, () => !response.writableFinished && !body.awaitsSender);
    this.#unanswered++;
    response.on('close', () => {
      this.#unanswered--;
      this.#answered.notify();
    });
    let protocol: Protocol | undefined;
    try {
      protocol = await protocolOf(request);
      const key = protocol ? undefined : keyInPath(request);
      this.#admitOrigin(request, response);
      if (request.method === 'OPTIONS') return void response.writeHead(204, PREFLIGHT).end();
      this.#admit(request, protocol);
      if (awaitsContinue) response.writeContinue();
      const synced = await this.#handOver(await this.#read(request, body, protocol), key);
      body.release();
      await Promise.all(synced);
      if (protocol) protocol.accept(response, isJson(request));
      else response.writeHead(204).end();
    } catch (error) {
      const refusal = error instanceof Refusal ? error : tryLater(describeError(error));
      this.#report(request, refusal);
      if (protocol) protocol.refuse(response, refusal, isJson(request));
      else sendJson(response, refusal.status, { error: refusal.message }, refusal.headers);
    } finally {
      body.release();
    }
  }

  /** Any web page can make a browser post to a loopback port, but it cannot hide its origin. */
  #admitOrigin({ headers: { origin } }: IncomingMessage, response: ServerResponse): void {
    if (origin === undefined) return;
    if (!this.options.origins.includes(origin)) {
      throw new Refusal(403, `a page from ${origin} may post only if the source's "origins" lists it`);
    }
    response.setHeader('access-control-allow-origin', origin).setHeader('vary', 'origin');
  }

  #admit(request: IncomingMessage, protocol: Protocol | undefined): void {
    const { token, maxBody } = this.options;
    if (request.method !== 'POST') throw new Refusal(405, 'send records with POST', { allow: 'POST' });
    if (token) checkToken(request, token);
    checkBodyHeaders(request, maxBody, protocol?.ownCoding);
    if (!protocol) checkContentType(request.headers['content-type']);
    if (this.#stopping) throw tryLater('the source is stopping');
    this.#checkRoom();
  }

  async #read(request: IncomingMessage, body: Body, protocol?: Protocol): Promise<Iterable<Input>> {
    const { name, report } = this.context;
    const bytes = await body.read(this.options.maxBody);
    if (protocol) {
      const events = new RequestEvents(this.options).read(protocol, bytes, isJson(request));
      body.note(bytes.length + events.bytes);
      return events.inputs;
    }
    const start = { origin: 'the body', subject: `source ${name}` };
    return batchesOf(bytes, request.headers['content-type'], this.options, start, report);
  }

  #checkRoom(): void {
    if (this.context.full) throw tryLater('the spool is full');
  }

  /** Gives the promises of the syncs. Once it has begun it waits for room, since a retry would repeat records. */
  async #handOver(batches: Iterable<Input>, key: string | undefined): Promise<Promise<void>[]> {
    const context = this.context;
    const ready = context.ready();
    do this.#checkRoom();
    while (!(await within(FULL_CHECK_MS, ready)));
    const synced: Promise<void>[] = [];
    for (const input of batches) {
      if (synced.length > 0) await context.ready();
      synced.push(context.accept(input, { key }));
    }
    return synced;
  }

  #report(request: IncomingMessage, { status, message }: Refusal): void {
    const { name, report } = this.context;
    if (status !== 404 && status !== 405) {
      report.sparingly(
        `${name} ${status}`,
        `source ${name}: ${status} to ${peerOf(request.socket)}: ${message}`,
      );
    }
  }
}
