// topiclog/winston. Importing it starts nothing.
export { ConfigError } from '../pino/index.js';
export { TopiclogTransport, type TopiclogTransportOptions } from './transport.js';
