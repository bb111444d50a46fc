import type { ChannelModel } from 'amqplib';
import { type Client, declare } from '../../support/amqp/brokers.js';
import type { AmqpSourceOptions } from './options.js';

/**
 * RabbitMQ 4 discards a message that was handed back 20 times, as each death of a consumer does.
 * Its word for no limit, -1, means 0 to RabbitMQ 3, so the limit is one that cannot be reached.
 * A policy's `delivery-limit` still wins, being lower.
 */
const OUT_OF_REACH = { 'x-delivery-limit': 2 ** 31 - 1 };

/** Declares the queue, and returns how many messages wait in it. */
export async function declareQueue(
  connection: ChannelModel,
  { queue, queueArguments }: AmqpSourceOptions,
  { label, report }: Client,
): Promise<number> {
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
