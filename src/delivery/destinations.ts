// The spool knows records only by destination: a sink's id, the name of a queue whose sinks share one
// cursor, or one of these. Dead letters and retained records are thus ordinary records that nothing delivers.
import { isRetained } from '../spool/retaining.js';

const DEAD = 'dead:';
const WAITING = 'waiting:';

/** Where the dead letters of a sink, or of `source:<name>`, lie. */
export const deadLettersOf = (owner: string): string => DEAD + owner;

/** Where a destination's postponed records wait. */
export const waitingRoomOf = (destination: string): string => WAITING + destination;

export const sourceOwner = (name: string): string => `source:${name}`;

export const isSourceOwner = (owner: string): boolean => owner.startsWith(sourceOwner(''));

export function parseDestination(destination: string): {
  kind: 'backlog' | 'dead' | 'retained';
  owner: string;
} {
  if (isRetained(destination)) return { kind: 'retained', owner: destination };
  if (destination.startsWith(DEAD)) return { kind: 'dead', owner: destination.slice(DEAD.length) };
  if (destination.startsWith(WAITING)) return { kind: 'backlog', owner: destination.slice(WAITING.length) };
  return { kind: 'backlog', owner: destination };
}

/** `damaged` is what could not be read back from the spool, and `purged` what the user threw away. */
export const DROP_REASONS = [
  'ttl',
  'overflow',
  'sample',
  'dedupe',
  'throttle',
  'alert',
  'purged',
  'damaged',
] as const;
export type DropReason = (typeof DROP_REASONS)[number];

/** The names under which a cursor counts the records that it has passed. */
export const COUNTED = {
  delivered: (sink: string): string => `delivered ${sink}`,
  rejected: (sink: string): string => `rejected ${sink}`,
  dropped: (reason: DropReason): string => `dropped ${reason}`,
  moved: 'moved',
};
