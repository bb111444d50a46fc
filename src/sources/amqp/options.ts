import * as z from 'zod';
import { brokerOptions, checkTls, shortString } from '../../support/amqp/options.js';
import { asIs, asNumber, asText, listOf } from '../../support/schema.js';
import { sourceOptions } from '../options.js';

export const amqpSourceOptions = z.lazy(() =>
  sourceOptions
    .unwrap()
    .extend({
      type: z.literal('amqp'),
      ...brokerOptions.unwrap().shape,
      queue: asText(shortString.min(1)).describe(
        'The durable quorum queue. Daemons that name the same one share its messages',
      ),
      bindings: listOf(asText(shortString))
        .prefault(['#'])
        .describe("The queue's key patterns on the exchange"),
      prefetch: asNumber(z.int().min(1).max(65_535))
        .prefault(1000)
        .describe('How many messages may be unacknowledged'),
      queueArguments: asIs(z.record(shortString, z.union([z.string(), z.number(), z.boolean()])))
        .prefault({})
        .describe('Arguments to declare the queue with, such as x-max-length-bytes'),
    })
    .superRefine(checkTls),
);

export type AmqpSourceOptions = z.output<typeof amqpSourceOptions>;
