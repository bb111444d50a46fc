// A consumer in its own process empties a durable queue: ours behind a daemon, and RabbitMQ's through amqplib.
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { type ConfirmChannel, connect } from 'amqplib';
import { startBroker } from '../support/rabbitmq.js';
import {
  type Contender,
  compare,
  figure,
  launch,
  ROOT,
  scaled,
  startDaemon,
  topiclog,
  wanted,
  writeConfig,
} from './harness.js';
import { type Input, standard, writeInput } from './job.js';

const QUEUE = 'bench';
const PREFETCHES = [100, 1000];

/** The app times itself, from its call of `consume` until its last acknowledgement is taken. */
async function runConsumer(dir: string, { records }: Input, options: object) {
  const args = [join(ROOT, 'test/bench/apps/consuming.js'), JSON.stringify({ count: records, ...options })];
  const app = launch(process.execPath, args, dir, ['ignore', 'pipe']);
  const [output, { peakMiB }] = await Promise.all([
    text(app.child.stdout as NodeJS.ReadableStream),
    app.finish(),
  ]);
  const { seconds, calls, distinct } = JSON.parse(output);
  if (calls !== records || distinct !== records)
    throw new Error(`of ${records} records, ${distinct} came, in ${calls} calls`);
  return { seconds, peakMiB };
}

const ours = (input: Input, prefetch: number): Contender => ({
  name: 'topiclog',
  ...input,
  async run(dir) {
    writeConfig(dir, { queues: { [QUEUE]: { bindings: ['#'], sinks: { app: { type: 'consumer' } } } } });
    await topiclog(['run', '--once', input.path], dir).finish(75);
    const daemon = await startDaemon(dir);
    const measured = await runConsumer(dir, input, { prefetch });
    await daemon.stop();
    const { stdout } = topiclog(['status', '--json'], dir, ['ignore', 'pipe']).child;
    const { backlog } = JSON.parse(await text(stdout as NodeJS.ReadableStream)).sinks[`${QUEUE}/app`];
    if (backlog > 0) throw new Error(`topiclog left ${backlog} records`);
    return measured;
  },
});

/** A classic queue, which is RabbitMQ's faster kind. */
const theirs = (input: Input, prefetch: number, url: string, channel: ConfirmChannel): Contender => ({
  name: 'amqplib',
  ...input,
  async run(dir) {
    await channel.assertQueue(QUEUE, { durable: true });
    for (const line of readFileSync(input.path, 'utf8').trimEnd().split('\n'))
      if (!channel.sendToQueue(QUEUE, Buffer.from(line), { persistent: true })) await once(channel, 'drain');
    await channel.waitForConfirms();
    const measured = await runConsumer(dir, input, { prefetch, url });
    const { messageCount } = await channel.deleteQueue(QUEUE);
    if (messageCount > 0) throw new Error(`amqplib left ${messageCount} messages`);
    return measured;
  },
});

export default async function consume() {
  const titleOf = (prefetch: number) => `consume with prefetch ${prefetch}, from a backlog`;
  const prefetches = PREFETCHES.filter((prefetch) => wanted(titleOf(prefetch)));
  if (prefetches.length === 0) return;
  // Each gets an input that lasts it a second or more.
  const [large, small] = [500_000, 50_000].map((records) => writeInput(scaled(records), standard, () => []));
  const { url, stop } = await startBroker({ schedulers: availableParallelism() });
  try {
    const connection = await connect(url);
    const channel = await connection.createConfirmChannel();
    for (const prefetch of prefetches) {
      const { topiclog: own, amqplib } = await compare(titleOf(prefetch), { records: 0, rounds: 3 }, [
        ours(large, prefetch),
        theirs(small, prefetch, url, channel),
      ]);
      figure(`consume with prefetch ${prefetch}, times amqplib`, own.rate / amqplib.rate, { atLeast: 10 });
    }
    await connection.close();
  } finally {
    await stop();
  }
}
