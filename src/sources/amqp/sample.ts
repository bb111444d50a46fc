import type { Message } from 'amqplib';
import type { SampleFramer } from '../type.js';
import { MessageReader } from './message-reader.js';
import type { AmqpSourceOptions } from './options.js';

export const frameSample: SampleFramer<AmqpSourceOptions> = (options, bytes, report) => {
  const message = { content: bytes, properties: {}, fields: { exchange: '' } } as Message;
  return new MessageReader(options, 'the input', report).read([message]).input;
};
