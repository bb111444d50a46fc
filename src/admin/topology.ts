// The part of a config that the page may see. It is built up by name, so a new option stays out until it is added here.

import { sinkPlace, sourcePlace } from '../config/endpoints.js';
import { sourceType } from '../config/plugins.js';
import type { Config, QueueConfig } from '../config/schema.js';
import type { Endpoint, Topology } from './protocol.js';

const endpoints = <Options extends { type: string }>(
  named: Record<string, Options>,
  placeOf: (options: Options) => string,
): Endpoint[] =>
  Object.entries(named).map(([name, options]) => ({ name, type: options.type, place: placeOf(options) }));

function traitsOf({ delivery, where, sample, dedupe, throttle, alert }: QueueConfig): string[] {
  return [
    delivery !== 'each' && delivery,
    where !== undefined && 'where',
    sample !== undefined && `sample ${typeof sample === 'number' ? sample : sample.rate}`,
    dedupe !== undefined && 'dedupe',
    throttle !== undefined && 'throttle',
    alert !== undefined && 'alert',
  ].filter((trait) => trait !== false);
}

export const topologyOf = ({ sources, queues, unrouted }: Config): Topology => ({
  sources: endpoints(sources, sourcePlace),
  fileSources: Object.keys(sources).filter((name) => sourceType(sources[name]).files),
  queues: Object.entries(queues).map(([name, queue]) => ({
    name,
    bindings: queue.bindings,
    traits: traitsOf(queue),
    sinks: endpoints(queue.sinks, sinkPlace),
    retains: queue.retain !== undefined,
  })),
  unrouted,
});
