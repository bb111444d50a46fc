// The library. Importing it starts nothing.
export { ConfigError } from './config/problems.js';
export type { ConfigInput as Config } from './config/schema.js';
export { type Binding, TopicExchange } from './exchange/topic-exchange.js';
export { open } from './library/open.js';
export type {
  ConsumeOptions,
  Consumer,
  Handler,
  Message,
  OpenOptions,
  Pipeline,
  QueuedMessage,
  SubscribeOptions,
  Subscription,
} from './library/types.js';
export type {
  Batch,
  BatchLimits,
  Bulk,
  BulkDelivery,
  Outcome,
  RecordOutcome,
  Sink,
  SinkContext,
  SinkFactory,
} from './sink.js';
