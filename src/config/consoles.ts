// Which console sinks an app writes for itself, rather than leaving them to the spool's owner.
import type { Config, QueueConfig, SinkConfig } from './schema.js';

export type ConsoleConfig = Extract<SinkConfig, { type: 'console' }>;

const isConsole = (sink: SinkConfig): sink is ConsoleConfig => sink.type === 'console';

/** By name. A console that shares its records with other types of sink depends on their health, which only the owner knows. */
export function appConsolesOf({ sinks, delivery }: QueueConfig): [string, ConsoleConfig][] {
  const all = Object.entries(sinks);
  const consoles = all.filter((entry): entry is [string, ConsoleConfig] => isConsole(entry[1]));
  return delivery === 'each' || consoles.length === all.length ? consoles : [];
}

/** Whether an app that prints its own records has nothing left to store. */
export function onlyPrints({ queues }: Pick<Config, 'queues'>): boolean {
  const all = Object.values(queues);
  const printsAll = (queue: QueueConfig): boolean =>
    !queue.retain && appConsolesOf(queue).length === Math.max(1, Object.keys(queue.sinks).length);
  return all.length > 0 && all.every(printsAll);
}

/** Whether a queue takes every record, and nothing changes one on its way there. Any option not named here might. */
export function takesAllAsIs({ redact, steps }: Config, queue: QueueConfig): boolean {
  const {
    bindings,
    sinks: _sinks,
    delivery,
    ttl: _ttl,
    maxSize: _maxSize,
    overflow: _overflow,
    retain: _retain,
    ...others
  } = queue;
  const isUnset = (value: unknown): boolean =>
    value === undefined || (Array.isArray(value) && value.length === 0);
  return (
    bindings.includes('#') && delivery === 'each' && [redact, steps, ...Object.values(others)].every(isUnset)
  );
}
