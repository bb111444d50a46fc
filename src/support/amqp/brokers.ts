// Reaching a broker: trying each URL in turn, and declaring what must exist there.
import { hostname } from 'node:os';
import type { Channel, ChannelModel } from 'amqplib';
import type { Reporter } from '../reporter.js';
import { connectOptions } from '../tls.js';
import { Link } from './link.js';
import type { BrokerOptions } from './options.js';

const ACCESS_REFUSED = 403;
const PRECONDITION_FAILED = 406;

/** A refusal closes its channel, so each declaration gets one of its own. */
async function ask<T>(connection: ChannelModel, request: (channel: Channel) => Promise<T>): Promise<T> {
  const channel = await connection.createChannel();
  channel.on('error', () => {}); // The request rejects with the same error.
  const reply = await request(channel);
  await channel.close();
  return reply;
}

/**
 * Declares an exchange or a queue. One that an operator made with other settings, or that this user may not
 * configure, is taken as it is, and `differs` is told the broker's words for the difference.
 */
export async function declare<T>(
  connection: ChannelModel,
  create: (channel: Channel) => Promise<T>,
  find: (channel: Channel) => Promise<T>,
  differs: (difference: string) => void,
): Promise<T> {
  try {
    return await ask(connection, create);
  } catch (error) {
    const { code, message } = error as Error & { code?: number };
    if (code !== ACCESS_REFUSED && code !== PRECONDITION_FAILED) throw error;
    const found = await ask(connection, find).catch(() => Promise.reject(error));
    if (code === PRECONDITION_FAILED) differs(message.replace(/.*PRECONDITION_FAILED - |"$/g, ''));
    return found;
  }
}

export class Brokers {
  #attempts = 0;

  constructor(
    private readonly options: BrokerOptions,
    /** Starts each message, and names the connection in the broker's own lists. */
    private readonly label: string,
    private readonly context: { baseDir: string; report: Reporter },
  ) {}

  /**
   * Connects, declares the exchange and runs `prepare`, on the first broker where all that works. It starts
   * after the one that was used last, which may be cut off from its cluster. It throws with each one's cause.
   */
  async open<T>(
    prepare: (link: Link, connection: ChannelModel) => Promise<T>,
    signal: AbortSignal,
  ): Promise<T> {
    const { url: urls, timeout } = this.options;
    const causes: string[] = [];
    while (causes.length < urls.length) {
      signal.throwIfAborted();
      const link = new Link(urls[this.#attempts++ % urls.length]);
      const giveUp = (): void => link.fail('stopping');
      signal.addEventListener('abort', giveUp);
      try {
        const prepared = this.#connect(link).then((connection) => prepare(link, connection));
        return await link.answer(prepared, timeout);
      } catch (error) {
        link.fail(error);
        causes.push(`${link.address}: ${link.failure}`);
      } finally {
        signal.removeEventListener('abort', giveUp);
      }
    }
    throw new Error(`cannot use the broker at ${causes.join('; nor at ')}`);
  }

  async #connect(link: Link): Promise<ChannelModel> {
    const { exchange, tls } = this.options;
    const { label, context } = this;
    const connection = await link.connect({
      // The files are read at each connection, so a renewed certificate needs no restart.
      ...(tls && connectOptions(tls, context.baseDir)),
      clientProperties: { connection_name: `topiclog ${label} on ${hostname()}` },
    });
    await declare(
      connection,
      (channel) => channel.assertExchange(exchange, 'topic', { durable: true }),
      (channel) => channel.checkExchange(exchange),
      (difference) =>
        context.report.once(`${label} exchange`, `${label}: using the exchange as it is: ${difference}`),
    );
    return connection;
  }
}
