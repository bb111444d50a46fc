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
    appConsolesOf(queue).length === Math.max(1, Object.keys(queue.sinks).length);
  return all.length > 0 && all.every(printsAll);
}
