import * as querystring from 'node:querystring';
import { type ChannelModel, connect, credentials, type SocketOptions } from 'amqplib';
import { describeError } from '../text.js';
import { formatDuration } from '../units.js';
import { Notifier, within } from '../wait.js';

/** The broker's own default of 60 would leave a dead peer unnoticed for up to three minutes. */
const HEARTBEAT_SECONDS = '15';
const CLOSE_WITHIN_MS = 2000;

/** amqplib would decode a percent-encoded password as Latin-1, and knows no `auth_mechanism`. */
function login({ username, password, searchParams }: URL): SocketOptions['credentials'] {
  if (searchParams.get('auth_mechanism')?.toLowerCase() === 'external') return credentials.external();
  if (!username && !password) return undefined;
  return credentials.plain(querystring.unescape(username), querystring.unescape(password));
}

/** One connection to one broker. It never reconnects: after any failure, its user opens another. */
export class Link {
  /** `host:port`, which is safe to show. */
  readonly address: string;
  /** Notifies when `failure` or `blocked` changes. Its user may notify too, and so wait for everything at once. */
  readonly changed = new Notifier();
  /** Why the link ended. */
  failure: string | undefined;
  /** Why the broker takes no messages for now. */
  blocked: string | undefined;
  readonly #url: URL;
  readonly #socket = new AbortController();
  #connection: ChannelModel | undefined;

  constructor(url: string) {
    this.#url = new URL(url);
    this.address = `${this.#url.hostname}:${this.#url.port || (this.#url.protocol === 'amqps:' ? 5671 : 5672)}`;
    if (!this.#url.searchParams.has('heartbeat')) this.#url.searchParams.set('heartbeat', HEARTBEAT_SECONDS);
  }

  async connect(options: SocketOptions): Promise<ChannelModel> {
    const socket = { ...options, noDelay: true, credentials: login(this.#url), signal: this.#socket.signal };
    this.#connection = (await connect(this.#url.href, socket))
      .on('error', (error) => this.fail(error))
      .on('close', (error) => this.fail(error ?? 'the connection was closed'))
      .on('blocked', (reason) => this.#setBlocked(reason))
      .on('unblocked', () => this.#setBlocked(undefined));
    return this.#connection;
  }

  #setBlocked(reason: string | undefined): void {
    this.blocked = reason;
    this.changed.notify();
  }

  /** Drops the connection. The first cause is the one that is kept. */
  fail(cause: unknown): void {
    this.failure ??= describeError(cause);
    this.#socket.abort();
    this.changed.notify();
  }

  /** Waits for the broker's answer, and drops the connection if none comes in time. */
  async answer<T>(request: Promise<T>, timeoutMs: number): Promise<T> {
    if (!(await within(timeoutMs, request))) this.fail(`no answer in ${formatDuration(timeoutMs)}`);
    return request;
  }

  async close(): Promise<void> {
    // An error here means that the connection is gone already.
    if (this.#connection) await within(CLOSE_WITHIN_MS, this.#connection.close()).catch(() => {});
    this.fail('the connection was closed');
  }
}
