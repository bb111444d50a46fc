import { brokerPlace } from '../../src/support/amqp/common.js';
import type { SinkType } from '../common/type.js';
import type { AmqpSinkOptions } from './options.js';

export const amqpSink: SinkType<AmqpSinkOptions> = {
  load: () => import('./index.js'),
  place: brokerPlace,
  descriptors: () => ({ own: 2 }),
};
