// The open destinations of this thread, the threads that they share, and what becomes of both at exit.
import type { Config } from '../config/schema.js';
import { DeliveryThread } from './delivery-thread.js';

export interface OpenDestination {
  readonly drainMs: number;
  /** Writes what is pending, and lets the owner finish with the inbox. */
  seal(): void;
}

const destinations = new Map<OpenDestination, DeliveryThread | undefined>();
/** Destinations that are closing. They still count at an exit, which may come before they are done. */
const closing = new Set<OpenDestination>();
let exitedAt: number | undefined;

/** Whether the process is past its last tick. */
export const isExiting = (): boolean => exitedAt !== undefined;

/** Runs at exit, and again after each record that a later exit handler logs. All share one bound. */
export function deliverAtExit(): void {
  const isFirst = exitedAt === undefined;
  exitedAt ??= performance.now();
  const spent = performance.now() - exitedAt;
  const drains = new Map<DeliveryThread, number>();
  for (const [destination, thread] of destinations) {
    const left = thread ? destination.drainMs - spent : 0;
    // Each seal costs a file, so a late record that no one will deliver now gets none.
    if (isFirst || left > 0) destination.seal();
    if (thread && left > 0) drains.set(thread, Math.max(left, drains.get(thread) ?? 0));
  }
  for (const wait of Array.from(drains, ([thread, ms]) => thread.finishAtExit(ms))) wait();
}

export function register(destination: OpenDestination, config: Config, delivers: boolean): void {
  if (destinations.size === 0) process.on('exit', deliverAtExit);
  const shared = [...destinations.values()].find((each) => each?.config.fingerprint === config.fingerprint);
  destinations.set(destination, delivers ? (shared ?? new DeliveryThread(config)) : undefined);
}

/** Delivers what the destination has logged. Its thread then goes on if other destinations share it. */
export async function unregister(destination: OpenDestination): Promise<void> {
  const thread = destinations.get(destination);
  destination.seal();
  closing.add(destination);
  await thread?.finish(destination.drainMs);
  closing.delete(destination);
  destinations.delete(destination);
  if (destinations.size === 0) process.off('exit', deliverAtExit);
  const sharers = [...destinations.keys()].filter((other) => destinations.get(other) === thread);
  if (sharers.length === 0) await thread?.stop();
  else if (sharers.some((other) => !closing.has(other))) thread?.resume();
}
