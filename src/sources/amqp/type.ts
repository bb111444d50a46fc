import { brokerPlace } from '../../support/amqp/common.js';
import type { SourceType } from '../type.js';
import type { AmqpSourceOptions } from './options.js';

export const amqpSource: SourceType<AmqpSourceOptions> = {
  load: () => import('./index.js'),
  loadSampleFramer: () => import('./message-reader.js'),
  place: brokerPlace,
};
