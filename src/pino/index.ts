// topiclog/pino. Importing it starts nothing.
import type { Writable } from 'node:stream';
import { DestinationStream } from './destination.js';
import { Transport } from './transport.js';
import type { Destination, DestinationOptions, TransportOptions } from './types.js';

export { ConfigError } from '../config/problems.js';
export type { Destination, DestinationOptions, TransportOptions };

/** A stream for `pino(options, stream)`. Throws `ConfigError` if the config is bad, and never afterwards. */
export function destination(options: DestinationOptions = {}): Destination {
  return new DestinationStream(options);
}

/** What pino calls for `transport: { target: 'topiclog/pino' }`. */
export function transport(options: TransportOptions = {}): Writable {
  return new Transport(options);
}

export default transport;
