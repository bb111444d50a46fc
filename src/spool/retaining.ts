// A queue's retained records are those owed to a destination that nothing delivers. This is what every spool must
// know of them; retention.ts lets them go, and retained.ts reads them.
import { MiB } from '../support/units.js';

const PREFIX = 'retained:';

export const retainedOf = (queue: string): string => PREFIX + queue;

export const isRetained = (destination: string): boolean => destination.startsWith(PREFIX);

export const retainingQueue = (destination: string): string => destination.slice(PREFIX.length);

/** Milliseconds since acceptance, and bytes of records. */
export interface RetainLimits {
  for?: number | undefined;
  size?: number | undefined;
}

/** By name, as in a config. */
export type RetainingQueues = Readonly<Record<string, { retain?: RetainLimits | undefined }>>;

/** By destination. */
export const limitsOf = (queues: RetainingQueues): Map<string, RetainLimits> =>
  new Map(
    Object.entries(queues).flatMap(([name, { retain }]) => (retain ? [[retainedOf(name), retain]] : [])),
  );

/** Of a spool that may hold `roomBytes`, what retained records may fill. The rest takes bursts while they give way. */
export const retainableBytes = (roomBytes: number): number => roomBytes - Math.min(roomBytes / 4, 256 * MiB);

/** `room` is what gave way to other records, and `removed` what a queue held when it stopped retaining. */
export const LET_GO_REASONS = ['age', 'size', 'room', 'purged', 'removed', 'damaged'] as const;
export type LetGoReason = (typeof LET_GO_REASONS)[number];

/** The earliest and latest of some records' own times, in epoch milliseconds. */
export type TimeRange = readonly [earliest: number, latest: number];

/** Stands for times that were not noted. */
export const ANY_TIME: TimeRange = [0, Number.MAX_SAFE_INTEGER];

export const joinRanges = (a: TimeRange | undefined, b: TimeRange): TimeRange =>
  a ? [Math.min(a[0], b[0]), Math.max(a[1], b[1])] : b;

/** The times of a share of retained records. It is replaced, never changed. */
export interface ShareTimes {
  /** No record's own time lies outside it. */
  readonly own: TimeRange;
  /** When the first was accepted, and the latest time that any was. */
  readonly accepted: TimeRange;
  /** The first record's own time, once those before it have been let go. */
  readonly first?: number;
}

/** `b` is of the later records. */
export const joinTimes = (a: ShareTimes | undefined, b: ShareTimes): ShareTimes =>
  a
    ? {
        ...a,
        own: joinRanges(a.own, b.own),
        accepted: [a.accepted[0], Math.max(a.accepted[1], b.accepted[1])],
      }
    : b;
