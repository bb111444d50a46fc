import { brokerPlace } from '../../support/amqp/options.js';
import type { SourceType } from '../type.js';
import { amqpSourceOptions } from './options.js';

export const amqpSource: SourceType<typeof amqpSourceOptions> = {
  schema: amqpSourceOptions,
  load: () => import('./index.js'),
  loadSampleFramer: () => import('./message-reader.js'),
  place: brokerPlace,
};
