// What an operator can do to stored records: list, replay and purge dead letters; move and purge backlogs.
import type { Config } from '../config/schema.js';
import {
  deadLettersOf,
  isSourceOwner,
  parseDestination,
  sourceOwner,
  waitingRoomOf,
} from '../delivery/destinations.js';
import type { Amend } from '../delivery/progress.js';
import { moveBacklog, purgeBacklog, readBacklog } from '../delivery/transfer.js';
import { Concealer } from '../ingest/concealer.js';
import { isRetained, retainedOf, retainingQueue } from '../spool/retaining.js';
import type { Spool } from '../spool/spool.js';
import { type Plan, planFor } from './plans.js';

/** A request that names something that is not there, or that cannot be done to it. */
export class RequestError extends Error {}

export interface DeadLetter {
  /** A sink's id, or `source:<name>` for a record that was over `maxRecord`. */
  sink: string;
  key: string;
  reason: string;
  /** When it became a dead letter, in ISO 8601. */
  time: string;
  /** The record's JSON. */
  line: string;
}

export interface BacklogParts {
  spool: Spool;
  plans(): readonly Plan[];
  config(): Config;
  /** Runs `task` alone, with the deliveries to these destinations stopped meanwhile. */
  exclusively<T>(destinations: readonly string[], task: (signal: AbortSignal) => Promise<T>): Promise<T>;
}

/** A dead letter that is put back counts as accepted now, or else a `ttl` would drop it at once. */
const asNew: Amend = ({ id, note }) => ({ id, note: note?.replayed && { ...note, reason: undefined } });

export class Backlogs {
  constructor(private readonly parts: BacklogParts) {}

  /** Sink by sink, oldest first. What the config hides now is hidden, also in those that were stored before it did. */
  async *deadLetters(sink?: string): AsyncGenerator<DeadLetter[]> {
    for (const owner of this.#deadOwners(sink)) {
      const concealer = this.#concealerFor(owner);
      for await (const batch of readBacklog(this.parts.spool, deadLettersOf(owner))) {
        const lines = concealer.records(batch.bytes).toString().split('\n');
        yield Array.from({ length: batch.count }, (_, index) => ({
          sink: owner,
          key: batch.key(index),
          // A collector's answer may quote the record.
          reason: concealer.message(batch.origin(index).note?.reason ?? ''),
          time: new Date(batch.storedAt(index)).toISOString(),
          line: lines[index],
        }));
      }
    }
  }

  /** Puts dead letters back in their sinks' backlogs, and returns how many. Without `sink`, those of all that exist. */
  replayDead(sink?: string): Promise<number> {
    const { spool, plans, exclusively } = this.parts;
    return exclusively([], async (signal) => {
      let replayed = 0;
      for (const owner of this.#deadOwners(sink)) {
        const plan = planFor(plans(), owner);
        if (plan)
          replayed += await moveBacklog(spool, deadLettersOf(owner), [plan.destination], signal, asNew);
        else if (sink !== undefined) {
          throw new RequestError(
            isSourceOwner(owner)
              ? `the dead letters of ${owner} were never routed, and cannot be replayed`
              : `${owner} is not in the config; "topiclog backlog move ${owner} TO" gives its dead letters to another sink`,
          );
        }
      }
      return replayed;
    });
  }

  purgeDead(sink: string): Promise<number> {
    return this.parts.exclusively([], async () => {
      let purged = 0;
      for (const owner of this.#deadOwners(sink))
        purged += await purgeBacklog(this.parts.spool, deadLettersOf(owner));
      return purged;
    });
  }

  /** Moves a backlog behind another sink's. The dead letters of a sink that has left the config go too. */
  async move(from: string, to: string): Promise<number> {
    const { spool, plans, exclusively } = this.parts;
    const source = this.#destinationOf(from);
    const target = planFor(plans(), to);
    if (!target) throw this.#unknown(to, 'in the config');
    if (target.destination === source) throw new RequestError(`${from} and ${to} have the same backlog`);
    return exclusively([source], async (signal) => {
      let moved = 0;
      for (const each of [waitingRoomOf(source), source])
        moved += await moveBacklog(spool, each, [target.destination], signal);
      if (planFor(plans(), from)) return moved;
      const receiver = target.sinks.find(({ id }) => id === to) ?? target.sinks[0];
      await moveBacklog(spool, deadLettersOf(from), [deadLettersOf(receiver.id)], signal);
      return moved;
    });
  }

  /** `sink` may also be `retained:<queue>`. */
  async purge(sink: string): Promise<number> {
    const { spool, config, exclusively } = this.parts;
    const { records } = spool.ledger.backlog(sink);
    if (isRetained(sink) && (records > 0 || config().queues[retainingQueue(sink)]?.retain))
      return spool.purgeRetained(sink).then(() => records);
    const destination = this.#destinationOf(sink);
    return exclusively(
      [destination],
      async () =>
        (await purgeBacklog(spool, waitingRoomOf(destination))) + (await purgeBacklog(spool, destination)),
    );
  }

  #concealerFor(owner: string): Concealer {
    const config = this.parts.config();
    const isUnrouted = isSourceOwner(owner);
    // A source's dead letter was never routed, so it might have been any queue's.
    const queues = Object.entries(config.queues).filter(
      ([name]) => isUnrouted || name === owner.split('/')[0],
    );
    const sources = Object.entries(config.sources).filter(([name]) => sourceOwner(name) === owner);
    const ofQueues = queues.map(([, queue]) => queue);
    const steps = [
      ...sources.flatMap(([, source]) => source.steps),
      // On a record that was routed, those with a `when` have had their say.
      ...config.steps.filter(({ when }) => isUnrouted || !when),
      ...ofQueues.flatMap(({ steps }) => steps),
    ];
    return new Concealer(
      [config, ...ofQueues].flatMap(({ redact }) => redact),
      steps,
    );
  }

  /** The names that hold stored records of a kind. */
  #owners(kind?: 'backlog' | 'dead'): string[] {
    const { ledger } = this.parts.spool;
    const held = ledger.destinations
      .filter((destination) => ledger.backlog(destination).records > 0)
      .map(parseDestination);
    return held
      .filter((each) => (kind ? each.kind === kind : each.kind !== 'retained'))
      .map(({ owner }) => owner);
  }

  #deadOwners(sink: string | undefined): string[] {
    if (sink === undefined) return this.#owners('dead');
    this.#destinationOf(sink);
    // The name of a shared or failover queue stands for its sinks.
    const ofQueue = this.parts.plans().find(({ destination }) => destination === sink)?.sinks ?? [];
    return [...new Set([sink, ...ofQueue.map(({ id }) => id)])];
  }

  /** A backlog that is stored under the very name comes first, so that a sink's former one can be reached. */
  #destinationOf(name: string): string {
    if (this.#owners('backlog').includes(name)) return name;
    const plan = planFor(this.parts.plans(), name);
    if (!plan && !this.#owners().includes(name)) throw this.#unknown(name, 'in the config or the spool');
    return plan?.destination ?? name;
  }

  #unknown(name: string, where: string): RequestError {
    const configured = this.parts.plans().flatMap(({ sinks }) => sinks.map(({ id }) => id));
    const known = new Set([...configured, ...this.#owners()]);
    known.delete(name);
    const queue = isRetained(name) ? retainingQueue(name) : name;
    const hint = this.parts.config().queues[queue]?.retain
      ? `. Retained records are no backlog: "topiclog backlog purge ${retainedOf(queue)}" deletes them`
      : '';
    return new RequestError(
      `there is no sink "${name}" ${where}; there are ${[...known].join(', ') || 'none'}${hint}`,
    );
  }
}
