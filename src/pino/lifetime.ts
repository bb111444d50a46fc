// The open destinations of this thread, the threads that they share, and what becomes of both at exit.
import type { Config } from '../config/schema.js';
import { DeliveryThread } from './delivery-thread.js';

export interface Member {
  readonly drainMs: number;
  /** Writes what is pending, and lets the owner finish with the inbox. */
  seal(): void;
}

const members = new Map<Member, DeliveryThread | undefined>();
/** Members that are closing. They still count at an exit, which may come before they are done. */
const leaving = new Set<Member>();
let exitedAt: number | undefined;

/** Whether the process is past its last tick. */
export const isExiting = (): boolean => exitedAt !== undefined;

/** Runs at exit, and again after each record that a later exit handler logs. All share one bound. */
export function deliverAtExit(): void {
  const isFirst = exitedAt === undefined;
  exitedAt ??= performance.now();
  const spent = performance.now() - exitedAt;
  const drains = new Map<DeliveryThread, number>();
  for (const [member, thread] of members) {
    const left = thread ? member.drainMs - spent : 0;
    // Each seal costs a file, so a late record that no one will deliver now gets none.
    if (isFirst || left > 0) member.seal();
    if (thread && left > 0) drains.set(thread, Math.max(left, drains.get(thread) ?? 0));
  }
  for (const wait of Array.from(drains, ([thread, ms]) => thread.finishAtExit(ms))) wait();
}

export function join(member: Member, config: Config, delivers: boolean): void {
  if (members.size === 0) process.on('exit', deliverAtExit);
  const shared = [...members.values()].find((each) => each?.config.fingerprint === config.fingerprint);
  members.set(member, delivers ? (shared ?? new DeliveryThread(config)) : undefined);
}

/** Delivers what the member has logged. Its thread then goes on for those who stay, if any do. */
export async function leave(member: Member): Promise<void> {
  const thread = members.get(member);
  member.seal();
  leaving.add(member);
  await thread?.finish(member.drainMs);
  leaving.delete(member);
  members.delete(member);
  if (members.size === 0) process.off('exit', deliverAtExit);
  const sharers = [...members.keys()].filter((other) => members.get(other) === thread);
  if (sharers.length === 0) await thread?.stop();
  else if (sharers.some((other) => !leaving.has(other))) thread?.resume();
}
