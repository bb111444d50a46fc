import * as z from 'zod';
import { sinkOptions } from '../../src/delivery/options.js';
import { MAX_PACK_BYTES } from '../../src/support/amqp/common.js';
import { brokerOptions, checkTls } from '../../src/support/amqp/options.js';
import { choice, duration, flag, section, size } from '../../src/support/schema.js';
import { formatSize } from '../../src/support/units.js';

const packLimits = z.lazy(() =>
  section({
    size: size
      .refine((bytes) => bytes <= MAX_PACK_BYTES, `a pack holds at most ${formatSize(MAX_PACK_BYTES)}`)
      .prefault('256KiB')
      .describe('The most in one message, before compression'),
    wait: duration.prefault('200ms').describe('How long records wait for others to share their message'),
  }),
);

export const amqpSinkOptions = z.lazy(() =>
  sinkOptions
    .extend({
      type: z.literal('amqp'),
      ...brokerOptions.unwrap().shape,
      returned: choice(['wait', 'discard'])
        .prefault('wait')
        .describe("What becomes of a record that none of the broker's queues is bound for"),
      pack: z
        .union([flag, packLimits], 'expected true, false, or { size, wait }')
        .prefault(false)
        .transform((value) => (value === true ? packLimits.parse({}) : value))
        .describe('Sends the records of one key as one gzipped NDJSON message'),
    })
    .superRefine(checkTls),
);

export type AmqpSinkOptions = z.output<typeof amqpSinkOptions>;
