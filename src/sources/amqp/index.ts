// The AMQP source. It starts without a broker, and keeps a subscription open whenever the spool has room.
import type { ChannelModel } from 'amqplib';
import { Brokers, declare } from '../../support/amqp/brokers.js';
import { describeError } from '../../support/text.js';
import { backoffMs, deferred, sleep, within } from '../../support/wait.js';
import type { SourceContext, SourceFactory } from '../source.js';
import { MessageReader } from './message-reader.js';
import type { AmqpSourceOptions } from './options.js';
import { Subscription } from './subscription.js';

const RECONNECT_MS = { min: 200, max: 10_000 };
const FIRST_ATTEMPT_MS = 3000;
/**
 * RabbitMQ 4 discards a message that was handed back 20 times, as each death of a consumer does.
 * Its word for no limit, -1, means 0 to RabbitMQ 3, so the limit is one that cannot be reached.
 * A policy's `delivery-limit` still wins, being lower.
 */
const OUT_OF_REACH = { 'x-delivery-limit': 2 ** 31 - 1 };

/** Resolves when stopped or, under `--once`, when the queue was read (true) or could not be (false). */
async function consume(
  options: AmqpSourceOptions,
  context: SourceContext,
  stopping: AbortSignal,
  attempted: () => void,
): Promise<boolean> {
  const { report, health } = context;
  const label = `source ${context.name}`;
  const brokers = new Brokers(options, label, context);
  const reader = new MessageReader(options, `queue "${options.queue}"`, report);

  /** Gives how many messages wait in the queue. */
  async function declareQueue(connection: ChannelModel): Promise<number> {
    const { queue, queueArguments } = options;
    const { 'x-queue-type': type = 'quorum' } = queueArguments;
    const settings = { 'x-queue-type': type, ...(type === 'quorum' && OUT_OF_REACH), ...queueArguments };
    const { messageCount } = await declare(
      connection,
      (channel) => channel.assertQueue(queue, { durable: true, arguments: settings }),
      (channel) => channel.checkQueue(queue),
      (difference) =>
        report.once(
          `${label} queue`,
          `${label}: using the queue as it is, with any delivery limit that it has: ${difference}`,
        ),
    );
    return messageCount;
  }

  const subscribe = (): Promise<Subscription> =>
    brokers.open(async (link, connection) => {
      const waiting = await declareQueue(connection);
      const subscription = new Subscription(link, await connection.createChannel(), options, context);
      await subscription.start(waiting);
      return subscription;
    }, stopping);

  let failures = 0;
  let saidFailing = false;
  for (;;) {
    // `ready` also holds back a source that is still starting, which is when the first attempt is due.
    if (context.full) {
      attempted();
      await context.ready();
    }
    try {
      const subscription = await subscribe().finally(attempted);
      const { link } = subscription;
      if (saidFailing) report.say(`${label}: reading queue "${options.queue}" at ${link.address}`);
      health.recovered();
      failures = 0;
      saidFailing = false;
      const ending = await subscription.run(reader, stopping);
      if (ending === 'lost') throw new Error(`lost the broker at ${link.address}: ${link.failure}`);
      if (ending !== 'full') return true;
      report.sparingly(`${label} full`, `${label}: the spool has no room, so messages wait in the broker`);
    } catch (error) {
      if (stopping.aborted) return true;
      health.failed(describeError(error));
      const problem = `${label}: ${describeError(error)}`;
      if (report.sparingly(problem, context.once ? problem : `${problem}; trying again`)) saidFailing = true;
      if (context.once) return false;
      await sleep(backoffMs(failures++, RECONNECT_MS), stopping);
    }
  }
}

const startAmqpSource: SourceFactory<AmqpSourceOptions> = async (options, context) => {
  const stopping = new AbortController();
  const firstAttempt = deferred();
  const ended = consume(options, context, stopping.signal, firstAttempt.resolve);
  // With the broker up, the queue is bound by the time that the daemon says it is running.
  await within(FIRST_ATTEMPT_MS, firstAttempt.promise);
  return {
    ended: context.once ? ended : undefined,
    async stop() {
      stopping.abort();
      await ended;
    },
  };
};

export default startAmqpSource;
