// One kept-alive connection, carrying one request at a time. Redirects are never followed.
// Invariant: once `post` settles, nothing reads the body's bytes any more, so their owner may reuse them.
import { once } from 'node:events';
import type { IncomingHttpHeaders } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { type ConnectionOptions, connect as connectSecurely } from 'node:tls';
import Client from 'undici/lib/dispatcher/client.js';
import { errorCode } from '../../src/support/text.js';
import { formatDuration } from '../../src/support/units.js';
import { MAX_TIMER_MS } from '../../src/support/wait.js';
import { type HttpProxy, openTunnel } from './proxy.js';
import type { Target } from './target.js';
import { endpointOf } from './url.js';

const CLOSED_BY_PEER = ['UND_ERR_SOCKET', 'ECONNRESET', 'EPIPE'];

/** The request was on its way when its time ran out. */
export class RequestTimeout extends Error {}

export const closedByPeer = (error: unknown): boolean => CLOSED_BY_PEER.includes(errorCode(error) ?? '');

export interface Request {
  headers: Record<string, string>;
  body: Buffer;
  timeoutMs: number;
  /** The rest of a longer answer is not read. */
  maxAnswerBytes: number;
}

export interface Answer {
  status: number;
  headers: IncomingHttpHeaders;
  body: string;
}

export class Connection {
  readonly #url: URL;
  readonly #proxy: HttpProxy | undefined;
  readonly #tls: ConnectionOptions;
  readonly #client: Client;
  #socket: Socket | undefined;
  /** What `#socket` runs over. The same socket, without TLS. */
  #tcp: Socket | undefined;

  constructor({ url, proxy }: Target, tls: ConnectionOptions) {
    this.#url = url;
    this.#proxy = proxy;
    this.#tls = tls;
    this.#client = new Client(url.origin, {
      // Our one deadline covers the whole request; these would only measure gaps.
      headersTimeout: 0,
      bodyTimeout: 0,
      connect: (_, connected) => {
        this.#connect().then(
          (socket) => connected(null, socket),
          (error) => connected(error, null),
        );
      },
    });
  }

  async post(request: Request, signal: AbortSignal): Promise<Answer> {
    signal.throwIfAborted();
    let abandoned = false;
    let giveUp: (error: Error) => void = () => {};
    const givenUp = new Promise<never>((_, reject) => {
      giveUp = (error) => {
        abandoned = true;
        this.#abandon(error);
        reject(error);
      };
    });
    const stop = (): void => giveUp(new Error('stopped before the answer came'));
    const timeOut = (): void => {
      const Failure = this.#tcp?.connecting ? Error : RequestTimeout;
      giveUp(new Failure(`no whole answer within ${formatDuration(request.timeoutMs)}`));
    };
    const deadline = setTimeout(timeOut, Math.min(request.timeoutMs, MAX_TIMER_MS));
    signal.addEventListener('abort', stop);
    try {
      const answer = await Promise.race([this.#exchangeOrRedial(request, () => abandoned), givenUp]);
      if (this.#socket?.writableLength) await Promise.race([this.#finishSending(answer), givenUp]);
      return answer;
    } finally {
      clearTimeout(deadline);
      signal.removeEventListener('abort', stop);
    }
  }

  async close(): Promise<void> {
    await this.#client.destroy();
  }

  /** After a plain close the kernel would go on sending the body, and keep a slow link from the next request. */
  #abandon(error: Error): void {
    if (this.#tcp?.readyState === 'open') this.#tcp.resetAndDestroy();
    this.#socket?.destroy(error);
  }

  /** A proxy forwards plain requests itself, since many allow a tunnel only to port 443. */
  async #connect(): Promise<Socket> {
    const { host, port } = endpointOf(this.#proxy?.url ?? this.#url);
    this.#tcp = connect({ host, port, noDelay: true });
    let socket = await this.#use(this.#tcp, 'connect');
    if (this.#proxy?.url.protocol === 'https:') socket = await this.#secure(socket, this.#proxy.url, {});
    if (this.#url.protocol === 'http:') return socket;
    if (this.#proxy) await openTunnel(socket, this.#proxy, this.#url);
    return this.#secure(socket, this.#url, this.#tls);
  }

  #secure(socket: Socket, url: URL, tls: ConnectionOptions): Promise<Socket> {
    const { host } = endpointOf(url);
    const servername = isIP(host) ? undefined : host;
    return this.#use(connectSecurely({ host, servername, ...tls, socket }), 'secureConnect');
  }

  async #use(socket: Socket, readyEvent: string): Promise<Socket> {
    // An error between two steps has no other listener. The next step fails on the closed socket.
    this.#socket = socket.on('error', () => {});
    await once(socket, readyEvent);
    return socket;
  }

  /** A server or proxy may close an idle connection just as we use it again, which is no failure of theirs. */
  #exchangeOrRedial(request: Request, abandoned: () => boolean): Promise<Answer> {
    const wasOpen = this.#socket?.destroyed === false;
    return this.#exchange(request).catch((error) => {
      if (!wasOpen || !closedByPeer(error) || abandoned()) throw error;
      return this.#exchange(request);
    });
  }

  #exchange({ headers, body, maxAnswerBytes }: Request): Promise<Answer> {
    const { protocol, origin, pathname, search } = this.#url;
    const forwarder = protocol === 'http:' ? this.#proxy : undefined;
    const path = (forwarder ? origin : '') + pathname + search;
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let room = maxAnswerBytes;
      let head: Omit<Answer, 'body'>;
      const finish = (): void => resolve({ ...head, body: Buffer.concat(chunks).toString() });
      this.#client.dispatch(
        { method: 'POST', path, headers: { ...forwarder?.headers, ...headers }, body },
        {
          // undici tells its two kinds of handler apart by this method.
          onRequestStart() {},
          onResponseStart(_, status, headers) {
            head = { status, headers };
          },
          onResponseData(controller, chunk) {
            chunks.push(chunk.subarray(0, room));
            room -= chunk.length;
            if (room >= 0) return;
            finish();
            controller.abort(new Error('the answer is too long'));
          },
          onResponseEnd: finish,
          onResponseError: (_, error) => reject(error),
        },
      );
    });
  }

  /** A server may answer before it has read the body. Its yes counts only once the whole body has left. */
  async #finishSending({ status }: Answer): Promise<void> {
    if (status >= 300) return void this.#socket?.destroy();
    await new Promise<void>((resolve, reject) => {
      this.#socket?.write('', (error) => (error ? reject(error) : resolve()));
    });
  }
}
