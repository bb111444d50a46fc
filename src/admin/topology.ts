// The part of a config that the page may see. It is built up by name, so a new option stays out until it is added here.

import { placeOf } from '../config/endpoints.js';
import type { Config, QueueConfig, SinkConfig, SourceConfig } from '../config/schema.js';
import type { Endpoint, Topology } from './protocol.js';

const endpoints = (named: Record<string, SourceConfig | SinkConfig>): Endpoint[] =>
  Object.entries(named).map(([name, options]) => ({ name, type: options.type, place: placeOf(options) }));

function traitsOf({ delivery, where, sample }: QueueConfig): string[] {
  return [
    delivery !== 'each' && delivery,
    where !== undefined && 'where',
    sample !== undefined && `sample ${typeof sample === 'number' ? sample : sample.rate}`,
  ].filter((trait) => trait !== false);
}

export const topologyOf = ({ sources, queues, unrouted }: Config): Topology => ({
  sources: endpoints(sources),
  queues: Object.entries(queues).map(([name, queue]) => ({
    name,
    bindings: queue.bindings,
    traits: traitsOf(queue),
    sinks: endpoints(queue.sinks),
  })),
  unrouted,
});
