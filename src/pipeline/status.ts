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
import { newSourceCounts } from '../ingest/counts.js';
import { gapsIn } from '../sources/gaps.js';
import type { SourceHealth } from '../sources/health.js';
import type { Counts } from '../spool/frame.js';
import { INBOX } from '../spool/inbox/files.js';
import { type InboxStatus, inboxStatus } from '../spool/inbox/status.js';
import { addCounts, type Ledger } from '../spool/ledger.js';
import { retainingQueue } from '../spool/retaining.js';
import type { Spool } from '../spool/spool.js';
import { Incident } from '../support/incident.js';
import { type Deliveries, takesConsumers } from './deliveries.js';
import type { Figures, SinkState, SinkStatus, SourceStatus } from './figures.js';
import type { Intake } from './intake.js';
import { findHandovers, type Plan, planFor } from './plans.js';
import { findProblems, type Incidents, type Problem } from './problems.js';
import { replayStatus, storedReplays } from './replay/state.js';

export type { SinkState, SinkStatus };

export interface Status extends Figures {
  problems: Problem[];
}

/** What is remembered from the start of a pipeline to its stop. */
export class Run {
  readonly startedAt = Date.now();
  reloadedAt: number | null = null;
  reloadError: string | null = null;
  readonly inboxOverflow = new Incident();
  #overflowed: number | undefined;

  /** Apps count their own overflow, so its growth shows only from one status to the next. */
  seeInbox({ overflowed }: InboxStatus): void {
    this.inboxOverflow.note(overflowed - (this.#overflowed ?? overflowed), "they went to the apps' stderr");
    this.#overflowed = Math.max(overflowed, this.#overflowed ?? 0);
  }
}

interface Live {
  run: Run;
  intake: Intake;
  deliveries: Deliveries;
  health: ReadonlyMap<string, SourceHealth>;
}

export interface StatusParts {
  dir: string;
  spool: Spool;
  plans: readonly Plan[];
  sourceNames: readonly string[];
  /** Absent when nothing is running. */
  live?: Live;
}

const TOP_KEYS = 20;

export function collectStatus(parts: StatusParts): Status {
  const { live, plans } = parts;
  const figures = collectFigures(parts);
  live?.run.seeInbox(figures.inbox);
  return { ...figures, problems: findProblems(figures, live && incidentsOf(live, plans)) };
}

function incidentsOf({ run, intake, deliveries, health }: Live, plans: readonly Plan[]): Incidents {
  // What befalls a shared or failover queue is told under its first sink.
  const destinations = new Map(plans.map(({ sinks, destination }) => [sinks[0].id, destination]));
  return {
    pipeline: { discarded: intake.discarded.ongoing, inboxOverflow: run.inboxOverflow },
    ofSource: (name) => ({ stepFailures: intake.stepFailures.get(name), losses: health.get(name)?.losses }),
    ofSink(id) {
      const destination = destinations.get(id) ?? '';
      const delivery = deliveries.get(destination);
      const drops = [delivery?.drops, intake.dropsOf(destination)].filter((each) => each !== undefined);
      return { stepFailures: delivery?.stepFailures, drops };
    },
  };
}

function collectFigures({ dir, spool, plans, sourceNames, live }: StatusParts): Figures {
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
      if (delivery && status.consumers === 0) status.state = status.paused ? 'paused' : 'waiting';
      sinks.set(id, status);
      queues.add(queue);
    }
  }
  const sourceStatus = (name: string, dead = 0): SourceStatus => {
    const { count, last, at } = gapsIn(ledger.checkpoints.get(name));
    const error = live?.health.get(name)?.error ?? null;
    return {
      ...(traffic?.sources.get(name) ?? newSourceCounts()),
      dead,
      gaps: count,
      lastGap: last,
      lastGapAt: at,
      error,
    };
  };
  // A source that was named on the command line is in no config, but its gaps still count.
  const withGaps = [...ledger.checkpoints.keys()].filter((name) => sourceStatus(name).gaps > 0);
  const failing = [...(live?.health ?? [])].flatMap(([name, { error }]) => (error === null ? [] : name));
  const names = [...sourceNames, ...(traffic?.sources.keys() ?? []), ...withGaps, ...failing];
  const sources = new Map(names.map((name) => [name, sourceStatus(name)]));
  for (const destination of ledger.destinations) {
    const { kind, owner } = parseDestination(destination);
    const { records } = ledger.backlog(destination);
    if (records === 0 || kind === 'retained' || sinks.has(owner) || handovers.has(destination)) continue;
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
    startedAt: live?.run.startedAt ?? null,
    reloadedAt: live?.run.reloadedAt ?? null,
    reloadError: live?.run.reloadError ?? null,
    spool: {
      dir,
      bytes: ledger.bytes,
      retainedBytes: space.retainedBytes,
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
    retained: retainedFigures(spool),
    replays: storedReplays(ledger).map(replayStatus),
  };
}

export function retainedFigures({ retention }: Spool): Figures['retained'] {
  const figures: Figures['retained'] = {};
  if (!retention) return figures;
  for (const destination of new Set([...retention.limits.keys(), ...retention.ledger.retaining])) {
    const { cursor: _, completeFrom: __, ...extent } = retention.extent(destination);
    const limits = retention.limits.get(destination);
    const asked = { for: limits?.for ?? null, size: limits?.size ?? null, removed: !limits };
    const droppedBy = retention.ledger.turnedAway(destination);
    figures[retainingQueue(destination)] = { ...extent, ...asked, droppedBy };
  }
  return figures;
}

export function whyFull(spool: Spool, blockedBy: string | undefined): string | null {
  const shortage = spool.space.lastingShortage;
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
    paused: ledger.paused.has(id),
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
