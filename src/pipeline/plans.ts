// From queues in the config to destinations in the spool.
import type { Config, SinkConfig } from '../config/schema.js';
import { outgoingEdits } from '../delivery/alert-edits.js';
import type { DeliveryPlan } from '../delivery/delivery.js';
import { waitingRoomOf } from '../delivery/destinations.js';
import type { Route } from '../spool/frame.js';
import type { Ledger } from '../spool/ledger.js';

export type Plan = DeliveryPlan<SinkConfig> & { queue: string };

/** Under `each` every sink is a destination, with its own cursor and limits. Otherwise the queue is one. */
export function planDeliveries({ queues, key, levels, redact, baseDir }: Config): Plan[] {
  return Object.entries(queues).flatMap(
    ([queue, { delivery: mode, steps, sinks: configs, ttl, maxSize, overflow }]) => {
      const sinks = Object.entries(configs).map(([name, options]) => ({ id: `${queue}/${name}`, options }));
      // A delivery restarts when its plan changes, which the top's `redact` is no cause for unless it has steps.
      const top = { key, levels, baseDir, redact: steps.length > 0 ? redact : [] };
      const common = { queue, mode, edits: { queue, ...outgoingEdits(queues[queue]), top } };
      if (sinks.length === 0) return [];
      if (mode !== 'each') return [{ ...common, destination: queue, sinks, ttl, maxSize, overflow }];
      return sinks.map((sink) => ({
        ...common,
        destination: sink.id,
        sinks: [sink],
        ttl: sink.options.ttl ?? ttl,
        maxSize: sink.options.maxSize ?? maxSize,
        overflow: sink.options.overflow ?? overflow,
      }));
    },
  );
}

/** Whether all its sinks are consoles, which an app writes for itself. */
export const isConsolePlan = ({ sinks }: Plan): boolean =>
  sinks.length > 0 && sinks.every(({ options }) => options.type === 'console');

/** The plan that delivers to a sink, or that is a shared or failover queue of that name. */
export function planFor(plans: readonly Plan[], name: string): Plan | undefined {
  return plans.find(({ destination, sinks }) => destination === name || sinks.some(({ id }) => id === name));
}

/** The message for a name that `planFor` does not know, or for none. */
export function unknownSink(plans: readonly Plan[], name: string | undefined): string {
  const ids = plans.flatMap(({ sinks }) => sinks.map(({ id }) => id));
  const problem = name === undefined ? 'name a sink with --to' : `there is no sink "${name}" in the config`;
  return `${problem}; there are ${ids.join(', ') || 'none'}`;
}

/**
 * When a queue's `delivery` changes, so do its destinations. This maps each former one that still has a
 * backlog to those that are now owed it.
 */
export function findHandovers(plans: readonly Plan[], ledger: Ledger): Map<string, Route> {
  const handovers = new Map<string, Route>();
  for (const { queue, mode, destination, sinks } of plans) {
    const formerNames = mode === 'each' ? [queue] : sinks.map(({ id }) => id);
    for (const from of formerNames.flatMap((name) => [waitingRoomOf(name), name])) {
      if (ledger.backlog(from).records > 0)
        handovers.set(from, [...(handovers.get(from) ?? []), destination]);
    }
  }
  return handovers;
}
