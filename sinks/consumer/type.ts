import type { SinkType } from '../common/type.js';
import type { ConsumerSinkOptions } from './options.js';

/** It has no code to load: each program that calls `consume` is attached in its place. See src/host/consumers. */
export const consumerSink: SinkType<ConsumerSinkOptions> = {
  descriptors: () => ({ own: 16 }),
};
