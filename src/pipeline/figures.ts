// The states and counts of a pipeline, from which its problems are found.
import type { DropReason } from '../delivery/destinations.js';
import type { SourceCounts } from '../ingest/counts.js';
import type { InboxStatus } from '../spool/inbox/status.js';
import type { Extent } from '../spool/retention.js';
import type { ReplayStatus } from './replay/state.js';

/**
 * `waiting` is a `consumer` sink with no consumer. `removed` is a sink that has left the config while it still had
 * a backlog or dead letters.
 */
export type SinkState = 'ok' | 'waiting' | 'failing' | 'paused' | 'ended' | 'stopped' | 'removed';

/** Counts are since the spool was made, unless they say otherwise. */
export interface SinkStatus {
  state: SinkState;
  /** Whether an operator has paused it. */
  paused: boolean;
  delivered: number;
  /** Records still owed, postponed ones included. The sinks of a shared or failover queue show the same backlog. */
  backlog: number;
  backlogBytes: number;
  postponed: number;
  /** How long the oldest record in the backlog has waited. Null with no backlog, and while nothing reads it. */
  oldestAgeMs: number | null;
  /** Dead letters that are there now. */
  dead: number;
  /** All that ever became dead letters. */
  rejected: number;
  /** In a shared or failover queue, drops are counted under its first sink. */
  dropped: number;
  droppedBy: Partial<Record<DropReason, number>>;
  /** Records sent again, since the sink was started. */
  retried: number;
  /** How often one of its queue's steps failed on a record, since the sink was started. */
  failedSteps: number;
  lastError: string | null;
  /** For a `consumer` sink, how many consumers are attached. */
  consumers?: number;
}

export interface SourceStatus extends SourceCounts {
  /** Dead letters for records that were over `maxRecord`, or on which a step failed. */
  dead: number;
  /** How often a file source may have missed lines, since the spool was made, and what it said the last time. */
  gaps: number;
  lastGap: string | null;
  lastGapAt: number | null;
  /** Why it cannot read, or cannot read everything. */
  error: string | null;
}

export interface RetainedStatus extends Omit<Extent, 'cursor' | 'completeFrom'> {
  /** The queue's limits, in milliseconds and bytes. */
  for: number | null;
  size: number | null;
  /** True for a queue that no longer retains. Its records are kept for a time, and are not searched. */
  removed: boolean;
  /** What its `sample`, `dedupe` and `throttle` left out. */
  droppedBy: Partial<Record<DropReason, number>>;
}

/** Times are Unix milliseconds. */
export interface Figures {
  running: boolean;
  /** Null when nothing is running. */
  startedAt: number | null;
  /** When the config file was last applied, if that was after the start. */
  reloadedAt: number | null;
  /** Why the config file is not in force as it stands. */
  reloadError: string | null;
  spool: {
    dir: string;
    bytes: number;
    /** The part of `bytes` that retained records give up when the room is needed. */
    retainedBytes: number;
    maxSize: number;
    /** Input is held back. `fullReason` says why. */
    full: boolean;
    fullReason: string | null;
    /** Files in the `damaged` folder. */
    damaged: number;
    /** Since the start. */
    syncs: { count: number; seconds: number };
  };
  inbox: InboxStatus;
  sources: Record<string, SourceStatus>;
  /** Records that matched no binding, since the start. */
  unrouted: number;
  /** The busiest keys since the start, with their counts. */
  keys: { busiest: [string, number][]; unrouted: [string, number][] };
  sinks: Record<string, SinkStatus>;
  /** By queue. */
  retained: Record<string, RetainedStatus>;
  /** Those that are unfinished, or whose end no command has seen. */
  replays: ReplayStatus[];
}
