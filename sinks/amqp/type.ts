import { brokerPlace } from '../../src/support/amqp/options.js';
import type { SinkType } from '../common/type.js';
import { amqpSinkOptions } from './options.js';

export const amqpSink: SinkType<typeof amqpSinkOptions> = {
  schema: amqpSinkOptions,
  load: () => import('./index.js'),
  place: brokerPlace,
  descriptors: () => ({ own: 2 }),
};
