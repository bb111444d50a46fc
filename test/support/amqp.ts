// What the AMQP tests share: a broker for the file, a plain client, and the sink and source on their contracts.

import { once } from 'node:events';
import { type AddressInfo, connect as connectSocket, createServer, type Socket } from 'node:net';
import { connect, type GetMessage, type Options } from 'amqplib';
import { afterAll, beforeAll, onTestFinished } from 'vitest';
import createSink from '../../sinks/amqp/index.js';
import { amqpSinkOptions } from '../../sinks/amqp/options.js';
import type { Outcome, SinkContext } from '../../src/sink.js';
import startSource from '../../src/sources/amqp/index.js';
import { amqpSourceOptions } from '../../src/sources/amqp/options.js';
import { SourceHealth } from '../../src/sources/health.js';
import { Notifier } from '../../src/support/wait.js';
import { batchOf, contextOf } from '../sinks/batches.js';
import { recordingReporter } from './index.js';
import { type BrokerOptions, startBroker } from './rabbitmq.js';

/** One broker for the whole test file. It is filled in before the first test. */
export function useBroker(options?: () => Promise<BrokerOptions>) {
  const broker = {} as Awaited<ReturnType<typeof startBroker>>;
  beforeAll(async () => void Object.assign(broker, await startBroker(await options?.())));
  afterAll(() => broker.stop?.());
  return broker;
}

let names = 0;
/** A name for an exchange and a queue that no other test uses. */
export const freshName = () => `logs${names++}`;

/** An AMQP client that knows nothing of topiclog. */
export async function plainClient(url: string) {
  const connection = (await connect(url, { noDelay: true })).on('error', () => {});
  onTestFinished(() => connection.close().catch(() => {}));
  const channel = await connection.createConfirmChannel();
  return {
    channel,
    async bind(exchange: string, queue: string, binding: string, options?: Options.AssertQueue) {
      await channel.assertExchange(exchange, 'topic');
      await channel.assertQueue(queue, options);
      await channel.bindQueue(queue, exchange, binding);
    },
    async publish(exchange: string, key: string, bodies: (string | Buffer)[], options?: Options.Publish) {
      for (const body of bodies)
        channel.publish(exchange, key, Buffer.from(body), { persistent: true, ...options });
      await channel.waitForConfirms();
    },
    async takeAll(queue: string) {
      const messages: GetMessage[] = [];
      for (let next = await channel.get(queue); next; next = await channel.get(queue)) messages.push(next);
      channel.ackAll();
      return messages;
    },
    depth: async (queue: string) => (await channel.checkQueue(queue)).messageCount,
  };
}

/** Stands between a client and the broker, to cut the connection or swallow the broker's answers. */
export async function startRelay(brokerPort: number) {
  const pairs: [client: Socket, broker: Socket][] = [];
  const server = createServer((client) => {
    const broker = connectSocket(brokerPort, '127.0.0.1');
    client
      .on('error', () => {})
      .pipe(broker.on('error', () => {}))
      .pipe(client);
    pairs.push([client, broker]);
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  const cut = () => {
    for (const socket of pairs.splice(0).flat()) socket.destroy();
  };
  onTestFinished(() => {
    cut();
    server.close();
  });
  return {
    url: `amqp://127.0.0.1:${(server.address() as AddressInfo).port}`,
    cut,
    mute() {
      for (const [client, broker] of pairs) broker.unpipe(client);
    },
  };
}

export async function openSink(options: object, context: Partial<SinkContext> = {}) {
  const { messages, report } = recordingReporter();
  const settings = amqpSinkOptions.parse({ type: 'amqp', ...options });
  const sink = await createSink(settings, contextOf({ report, ...context }));
  onTestFinished(() => sink.close?.());
  const stopping = new AbortController();
  const deliver = async (...records: [key: string, json: string][]) => {
    const [key, lines] = [records.map(([each]) => each), records.map(([, json]) => json)];
    return (await sink.deliver(batchOf(lines, { key }), stopping.signal)) as Outcome;
  };
  return { deliver, messages, stopping };
}

/** A source in front of a spool whose fullness and syncs the test controls. */
export async function openSource(options: object, { once = false, syncing = true } = {}) {
  const { messages, report } = recordingReporter();
  const changed = new Notifier();
  const state = { full: false, syncing, stopped: false };
  const lines: string[] = [];
  const keys: unknown[] = [];
  const source = await startSource(amqpSourceOptions.parse({ type: 'amqp', ...options }), {
    name: 'fleet',
    baseDir: '.',
    report,
    once,
    checkpoints: new Map(),
    health: new SourceHealth(),
    formerCheckpoints: new Map(),
    isOwnOutput: () => false,
    get full() {
      return state.full;
    },
    ready: () => changed.until(() => !state.full || state.stopped),
    accept({ bytes }, receipt) {
      lines.push(...String(bytes).split('\n').slice(0, -1));
      keys.push(...(receipt?.key ?? []));
      return changed.until(() => state.syncing);
    },
  });
  const set = (change: Partial<typeof state>) => {
    Object.assign(state, change);
    changed.notify();
  };
  const stop = () => {
    set({ stopped: true });
    return source.stop();
  };
  onTestFinished(() => {
    set({ syncing: true });
    return stop();
  });
  return { lines, keys, messages, set, stop, ended: source.ended };
}
