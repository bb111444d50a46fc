// One kept-alive connection, carrying one request at a time. Redirects are never followed.
// Invariant: once `post` settles, nothing reads the body's bytes any more, so the caller may reuse them.
import { once } from 'node:events';
import type { IncomingHttpHeaders } from 'node:http';
import { connect, isIP, type Socket } from 'node:net';
import { type ConnectionOptions, connect as connectSecurely } from 'node:tls';
import { promisify } from 'node:util';
import { formatDuration } from '../../src/support/units.js';
import { deferred, MAX_TIMER_MS } from '../../src/support/wait.js';
import { closedByPeer, RequestTimeout } from './failures.js';
import type { Target } from './target.js';
import { plainTransport, type Transport } from './transport.js';
import { endpointOf } from './url.js';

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
  body: Buffer;
}

type Tunnelling = typeof import('./tunnel.js') | undefined;

/** A proxy is asked for a tunnel only for https, since many allow one only to port 443. */
export async function loadTunnelling({ url, proxy }: Target): Promise<Tunnelling> {
  if (!proxy || url.protocol === 'http:') return undefined;
  // The first undici to load sets the global dispatcher. This loads Node's own, so an app's `fetch` keeps that one.
  new Headers();
  return import('./tunnel.js');
}

export class Connection {
  #transport: Transport | undefined;
  /** The socket that requests are written to. */
  #socket: Socket | undefined;
  /** The TCP socket under it. Without TLS the two are the same. */
  #tcp: Socket | undefined;

  constructor(
    private readonly target: Target,
    private readonly tls: ConnectionOptions,
    private readonly tunnel: Tunnelling,
  ) {}

  async post(request: Request, signal: AbortSignal): Promise<Answer> {
    signal.throwIfAborted();
    const aborted = deferred<never>();
    const abort = (error: Error): void => {
      aborted.reject(error);
      // After a plain close the kernel would go on sending the body, and keep a slow link from the next request.
      if (this.#tcp?.readyState === 'open') this.#tcp.resetAndDestroy();
      void this.close();
    };
    const stop = (): void => abort(new Error('stopped before the answer came'));
    const timeOut = (): void => {
      const Failure = this.#tcp?.connecting ? Error : RequestTimeout;
      abort(new Failure(`no whole answer within ${formatDuration(request.timeoutMs)}`));
    };
    const deadline = setTimeout(timeOut, Math.min(request.timeoutMs, MAX_TIMER_MS));
    signal.addEventListener('abort', stop);
    const wasOpen = this.#socket?.destroyed === false;
    const attempt = (): Promise<Answer> => Promise.race([aborted.promise, this.#exchange(request)]);
    try {
      // A server or proxy may close an idle connection just as it is used again, which is no failure.
      return await attempt().catch((error) =>
        wasOpen && closedByPeer(error) ? attempt() : Promise.reject(error),
      );
    } finally {
      clearTimeout(deadline);
      signal.removeEventListener('abort', stop);
    }
  }

  /** A later `post` connects again. */
  async close(): Promise<void> {
    const destroyed = this.#transport?.destroy();
    this.#transport = undefined;
    this.#tcp?.destroy();
    await destroyed;
  }

  #createTransport(): Transport {
    const { url, proxy } = this.target;
    if (!proxy) return plainTransport(() => this.#connect(url, this.tls));
    const connectToProxy = (): Promise<Socket> => this.#connect(proxy.url);
    if (!this.tunnel) return plainTransport(connectToProxy);
    const opened = (socket: Socket): void => {
      this.#socket = socket;
    };
    return this.tunnel.tunnelTransport({ origin: url.origin, proxy, tls: this.tls, connectToProxy, opened });
  }

  /** A client's own connector would hide the TCP socket under TLS, and only that one can be reset. */
  async #connect(url: URL, tls?: ConnectionOptions): Promise<Socket> {
    const { host, port } = endpointOf(url);
    const socket = connect({ host, port, noDelay: true }).on('error', () => {});
    this.#socket = this.#tcp = socket;
    await once(socket, 'connect');
    if (url.protocol === 'http:') return socket;
    const secure = connectSecurely({ host, servername: isIP(host) ? undefined : host, ...tls, socket });
    this.#socket = secure.on('error', () => {});
    await once(secure, 'secureConnect');
    return secure;
  }

  async #exchange({ headers, body, maxAnswerBytes }: Request): Promise<Answer> {
    const { protocol, origin, host, pathname, search } = this.target.url;
    const forwarder = protocol === 'http:' ? this.target.proxy : undefined;
    this.#transport ??= this.#createTransport();
    const path = (forwarder ? origin : '') + pathname + search;
    const response = await this.#transport.post(path, { host, ...forwarder?.headers, ...headers }, body);
    const chunks: Buffer[] = [];
    let room = maxAnswerBytes;
    for await (const chunk of response.body) {
      chunks.push(chunk.subarray(0, room));
      room -= chunk.length;
      if (room < 0) break;
    }
    if (this.#socket?.writableLength) await finishSending(this.#socket, response.statusCode);
    return { status: response.statusCode, headers: response.headers, body: Buffer.concat(chunks) };
  }
}

/** A server may answer before it has read the body. A success counts only once the whole body has left. */
async function finishSending(socket: Socket, status: number): Promise<void> {
  if (status >= 300) socket.destroy();
  else await promisify(socket.write).call(socket, '');
}
