// What `status --json`, the metrics and the web console show.
import type { Delivery } from '../delivery/delivery.js';
import {
  COUNTED,
  DROP_REASONS,
  type DropReason,
  deadLettersOf,
  isSourceOwner,
  parseDestination,
  waitingRoomOf,
} from '../delivery/destinations.js';
import type { Outlet } from '../delivery/outlet.js';
import { newSourceCounts, type SourceCounts } from '../ingest/counts.js';
import { gapsIn } from '../sources/file/gaps.js';
import type { Counts } from '../spool/frame.js';
import { INBOX } from '../spool/inbox/files.js';
import { type InboxStatus, inboxStatus } from '../spool/inbox/status.js';
import { addCounts, type Ledger } from '../spool/ledger.js';
import type { Spool } from '../spool/spool.js';
import { type Deliveries, takesConsumers } from './deliveries.js';
import type { Intake } from './intake.js';
import { findHandovers, type Plan, planFor } from './plans.js';

/**
 * `waiting` is a `consumer` sink with no consumer. `removed` is a sink that has left the config while it still had
 * a backlog or dead letters.
 */
export type SinkState = 'ok' | 'waiting' | 'failing' | 'paused' | 'ended' | 'stopped' | 'removed';

/** Counts are since the spool was made, unless they say otherwise. */
export interface SinkStatus {
  state: SinkState;
  delivered: number;
  /** Records still owed, postponed ones included. The sinks of a shared or failover queue show the same backlog. */
  backlog: number;
  backlogBytes: number;
  postponed: number;
  /** How long the oldest record in the backlog has waited. */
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
}

export interface Status {
  running: boolean;
  spool: {
    dir: string;
    bytes: number;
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
}

export interface StatusParts {
  dir: string;
  spool: Spool;
  plans: readonly Plan[];
  sourceNames: readonly string[];
  /** Absent when nothing is running. */
  live?: { intake: Intake; deliveries: Deliveries };
}

const TOP_KEYS = 20;

export function collectStatus({ dir, spool, plans, sourceNames, live }: StatusParts): Status {
  const { ledger, space } = spool;
  const traffic = live?.intake.traffic;
  const sinks = new Map<string, SinkStatus>();
  const queues = new Set<string>();
  const handovers = findHandovers(plans, ledger);
  for (const { queue, destination, sinks: members } of plans) {
    const delivery = live?.deliveries.get(destination);
    const inherited = [...handovers].flatMap(([from, to]) => (to.includes(destination) ? from : []));
    for (const { id, options } of members) {
      const isFirst = !queues.has(queue);
      const status = sinkStatus(ledger, { id, destination, delivery, queue, isFirst, inherited });
      if (takesConsumers(options)) status.consumers = live?.deliveries.countConsumers(id) ?? 0;
      if (delivery && status.consumers === 0)
        status.state = live?.deliveries.isPaused(id) ? 'paused' : 'waiting';
      sinks.set(id, status);
      queues.add(queue);
    }
  }
  const sourceStatus = (name: string, dead = 0): SourceStatus => {
    const { count, last } = gapsIn(ledger.checkpoints.get(name));
    return { ...(traffic?.sources.get(name) ?? newSourceCounts()), dead, gaps: count, lastGap: last };
  };
  // A source that was named on the command line is in no config, but its gaps still count.
  const withGaps = [...ledger.checkpoints.keys()].filter((name) => sourceStatus(name).gaps > 0);
  const names = [...sourceNames, ...(traffic?.sources.keys() ?? []), ...withGaps];
  const sources = new Map(names.map((name) => [name, sourceStatus(name)]));
  for (const destination of ledger.destinations) {
    const { owner } = parseDestination(destination);
    const { records } = ledger.backlog(destination);
    if (records === 0 || sinks.has(owner) || handovers.has(destination)) continue;
    if (isSourceOwner(owner)) {
      const name = owner.slice(owner.indexOf(':') + 1);
      sources.set(name, sourceStatus(name, records));
    } else if (!planFor(plans, owner)) {
      sinks.set(owner, { ...sinkStatus(ledger, { id: owner, destination: owner }), state: 'removed' });
    }
  }
  const fullReason = whyFull(spool, live?.intake.blockedBy);
  return {
    running: live !== undefined,
    spool: {
      dir,
      bytes: ledger.bytes,
      maxSize: space.limits.maxSize,
      full: fullReason !== null,
      fullReason,
      damaged: spool.damaged,
      syncs: spool.syncs,
    },
    inbox: inboxStatus(dir, ledger.checkpoints.get(INBOX)),
    sources: Object.fromEntries(sources),
    unrouted: traffic?.unrouted ?? 0,
    keys: { busiest: traffic?.keys.top(TOP_KEYS) ?? [], unrouted: traffic?.unroutedKeys.top(TOP_KEYS) ?? [] },
    sinks: Object.fromEntries(sinks),
  };
}

export function whyFull(spool: Spool, blockedBy: string | undefined): string | null {
  const { shortage } = spool.space;
  if (shortage === 'write') return `the spool cannot be written: ${spool.writeFailure}`;
  if (shortage === 'maxSize') return 'the spool has reached spool.maxSize';
  if (shortage === 'minFree') return 'the disk has less room than spool.minFree';
  return blockedBy === undefined ? null : `the backlog of ${blockedBy} has reached its maxSize`;
}

interface SinkPlace {
  id: string;
  destination: string;
  delivery?: Delivery;
  queue?: string;
  /** A queue's own drops are shown under its first sink. */
  isFirst?: boolean;
  /** The former destinations whose backlogs are yet to be handed over to this one. */
  inherited?: readonly string[];
}

function sinkStatus(ledger: Ledger, place: SinkPlace): SinkStatus {
  const { id, destination, delivery, queue, isFirst, inherited = [] } = place;
  const outlet = delivery?.group.outletOf(id);
  const postponed = ledger.backlog(waitingRoomOf(destination));
  const inLine = delivery?.backlog ?? ledger.backlog(destination);
  const owed = [inLine, postponed, ...inherited.map((from) => ledger.backlog(from))];
  // A queue's `delivery` may have changed, so what is counted under either name is the sink's.
  const [own, common] = [id, queue].map((name) =>
    name === undefined ? {} : countsOf(ledger, name, name === destination ? delivery : undefined),
  );
  const counts = addCounts(own, common);
  const drops = DROP_REASONS.map(
    (reason) => [reason, (isFirst ? counts : own)[COUNTED.dropped(reason)] ?? 0] as const,
  ).filter(([, count]) => count > 0);
  const postponedFor = delivery?.hasPostponed ? outlet?.lastPostponed : undefined;
  const oldest = delivery?.oldestAcceptedAt;
  const backlog = owed.reduce((sum, { records }) => sum + records, 0);
  // The last run's error explains the backlog that it left, and goes when that is purged or moved.
  const storedError = backlog > 0 ? ledger.lastErrors.get(id) : undefined;
  return {
    state: stateOf(outlet, postponedFor !== undefined),
    delivered: counts[COUNTED.delivered(id)] ?? 0,
    backlog,
    backlogBytes: owed.reduce((sum, { bytes }) => sum + bytes, 0),
    postponed: postponed.records,
    oldestAgeMs: oldest === undefined ? null : Math.max(0, Date.now() - oldest),
    dead: ledger.backlog(deadLettersOf(id)).records,
    rejected: counts[COUNTED.rejected(id)] ?? 0,
    dropped: drops.reduce((sum, [, count]) => sum + count, 0),
    droppedBy: Object.fromEntries(drops),
    failedSteps: delivery?.plan.sinks[0].id === id ? delivery.failedSteps : 0,
    retried: outlet?.retried ?? 0,
    lastError: (delivery ? (outlet?.lastError ?? postponedFor) : storedError) ?? null,
  };
}

function countsOf(ledger: Ledger, destination: string, delivery: Delivery | undefined): Counts {
  const turnedAway = Object.entries(ledger.turnedAway(destination));
  return [
    delivery?.progress.counts ?? ledger.cursor(destination).counts,
    ledger.cursor(waitingRoomOf(destination)).counts,
    Object.fromEntries(turnedAway.map(([reason, count]) => [COUNTED.dropped(reason as DropReason), count])),
  ].reduce(addCounts);
}

function stateOf(outlet: Outlet | undefined, postpones: boolean): SinkState {
  if (!outlet) return 'stopped';
  if (outlet.ended) return 'ended';
  if (outlet.paused) return 'paused';
  return outlet.failures > 0 || postpones ? 'failing' : 'ok';
}
