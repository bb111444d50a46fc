// Writes routed records into a frame, each labelled with the destinations that are owed it.
// It also counts what `sample` leaves out, and applies `maxSize` for `drop-newest` and `block`.
import { waitingRoomOf } from '../delivery/destinations.js';
import type { Choice } from '../exchange/router.js';
import type { Records } from '../record/records.js';
import type { Counts, Route } from '../spool/frame.js';
import type { FrameBuilder } from '../spool/frame-builder.js';
import { limitsOf, type RetainingQueues, retainedOf, retainingQueue } from '../spool/retaining.js';
import type { Spool } from '../spool/spool.js';
import { Incident } from '../support/incident.js';
import type { Reporter } from '../support/reporter.js';
import type { Plan } from './plans.js';
import { Printed } from './printed.js';

export interface Routed {
  records: Records;
  choices: readonly Choice[];
  choiceOf: Uint32Array;
  /** How many records have each choice. */
  counts: Uint32Array;
}

/** Record i has `keys[choiceOf[i]]` and `routes[choiceOf[i]]`. */
interface Labelled extends Pick<Routed, 'records' | 'choiceOf'> {
  keys: readonly string[];
  routes: readonly Route[];
}

interface Limit {
  destination: string;
  maxSize: number;
  /** When it is reached all input waits. Otherwise the newest records are dropped. */
  blocks: boolean;
  /** Admitted, but not yet synced and so not yet in the ledger. */
  unsynced: number;
  drops: Incident;
}

/** Counts records as dropped for each destination of a route, by reason. */
export function turnAway(route: Route, turnedAway: Counts, frame: FrameBuilder): void {
  for (const destination of route) frame.change({ destination, turnedAway });
}

export class Admission {
  readonly #sinksByQueue = new Map<string, Route>();
  readonly #destinationsByQueue = new Map<string, string[]>();
  readonly #routes = new WeakMap<readonly string[], Route>();
  readonly #limits: Limit[] = [];
  readonly #printed: Printed;

  constructor(
    plans: readonly Plan[],
    private readonly spool: Spool,
    private readonly report: Reporter,
    queues: RetainingQueues,
  ) {
    for (const destination of limitsOf(queues).keys()) {
      // Under its own name it stands for the queue without its sinks.
      for (const name of [retainingQueue(destination), destination])
        this.#destinationsByQueue.set(name, [destination]);
    }
    this.#printed = new Printed(plans);
    for (const { queue, destination, maxSize, overflow = 'block' } of plans) {
      this.#destinationsByQueue.set(queue, [...(this.#destinationsByQueue.get(queue) ?? []), destination]);
      this.#sinksByQueue.set(queue, [...this.sinksOf(queue, false), destination]);
      if (maxSize === undefined || overflow === 'drop-oldest') continue;
      this.#limits.push({
        destination,
        maxSize,
        blocks: overflow === 'block',
        unsynced: 0,
        drops: new Incident(),
      });
    }
  }

  /** The destination whose full backlog holds all input back, if any. */
  get blockedBy(): string | undefined {
    return this.#limits.find((limit) => limit.blocks && this.#room(limit) <= 0)?.destination;
  }

  /**
   * Whether input should wait for the sync that is under way. Otherwise a burst would fill a `drop-newest`
   * backlog with records that its sink has had no chance to take. It never waits for the sink itself.
   */
  get awaitsSync(): boolean {
    return this.#limits.some(({ blocks, unsynced, maxSize }) => !blocks && unsynced > maxSize / 16);
  }

  dropsOf(destination: string): Incident | undefined {
    return this.#limits.find((limit) => limit.destination === destination)?.drops;
  }

  /** Returns what to call once the frame is synced. For `printed`, see `Receipt`. */
  admit(routed: Routed, frame: FrameBuilder, printed?: readonly string[]): () => void {
    const { records, choices, choiceOf, counts } = routed;
    const routes = choices.map(({ queues, key }) =>
      printed ? this.#printed.rest(this.#routeTo(queues), key, printed) : this.#routeTo(queues),
    );
    choices.forEach(({ sampledOut }, choice) => {
      if (counts[choice] > 0) turnAway(this.#routeTo(sampledOut), { sample: counts[choice] }, frame);
    });
    return this.add({ records, choiceOf, keys: choices.map(({ key }) => key), routes }, frame);
  }

  /** The destinations of a queue's sinks, less the consoles if an app has `printed` the record. */
  sinksOf(queue: string, printed: boolean): Route {
    const route = this.#sinksByQueue.get(queue) ?? [];
    return printed ? this.#printed.withoutConsoles(route) : route;
  }

  /** The destination of what a queue retains, or none. */
  retentionOf(queue: string): Route {
    return this.#destinationsByQueue.get(retainedOf(queue)) ?? [];
  }

  /** As `admit`, for records whose routes are known. */
  add(labelled: Labelled, frame: FrameBuilder): () => void {
    const { records, choiceOf, keys } = labelled;
    let { routes } = labelled;
    const taken = this.#limits.map((limit) =>
      measure(limit, limit.blocks ? Infinity : this.#room(limit), labelled),
    );
    const overflowing = taken.filter(({ turnedAway }) => turnedAway > 0).sort((a, b) => a.cut - b.cut);
    // Each destination that runs out of room is left off the routes from that record on.
    let from = 0;
    const addUpTo = (to: number): void => {
      if (to === from) return;
      const labels = keys.map((key, choice) => frame.label(key, routes[choice]));
      frame.addRange(records, from, to, choiceOf, labels);
      from = to;
    };
    for (const { limit, cut, turnedAway } of overflowing) {
      const { destination } = limit;
      addUpTo(cut);
      routes = routes.map((route) =>
        route.includes(destination) ? route.filter((each) => each !== destination) : route,
      );
      frame.change({ destination, turnedAway: { overflow: turnedAway } });
      limit.drops.note(turnedAway, 'the newest do not fit in its maxSize');
      this.report.sparingly(
        `overflow ${destination}`,
        `${destination} is at its maxSize and is dropping new records; "topiclog status" counts them`,
      );
    }
    addUpTo(records.count);
    return this.#countUntilSynced(taken);
  }

  /** It stands apart so that the function that it gives does not keep a batch's choices in memory. */
  #countUntilSynced(taken: readonly Taken[]): () => void {
    for (const { limit, bytes } of taken) limit.unsynced += bytes;
    return () => {
      for (const { limit, bytes } of taken) limit.unsynced -= bytes;
      if (taken.length > 0) this.spool.changed.notify();
    };
  }

  #routeTo(queues: readonly string[]): Route {
    let route = this.#routes.get(queues);
    if (!route) {
      route = queues.flatMap((queue) => this.#destinationsByQueue.get(queue) ?? []);
      this.#routes.set(queues, route);
    }
    return route;
  }

  #room({ destination, maxSize, unsynced }: Limit): number {
    const { ledger } = this.spool;
    const stored = ledger.backlog(destination).bytes + ledger.backlog(waitingRoomOf(destination)).bytes;
    return maxSize - unsynced - stored;
  }
}

interface Taken {
  limit: Limit;
  bytes: number;
  /** The first record that does not fit. */
  cut: number;
  turnedAway: number;
}

/** How much of a batch a destination can take into `room` bytes. */
function measure(limit: Limit, room: number, { records, choiceOf, routes }: Labelled): Taken {
  const owed = routes.map((route) => route.includes(limit.destination));
  const taken: Taken = { limit, bytes: 0, cut: records.count, turnedAway: 0 };
  for (let index = 0; index < records.count; index++) {
    if (!owed[choiceOf[index]]) continue;
    const size = records.ends[index] - (index === 0 ? 0 : records.ends[index - 1]);
    if (taken.turnedAway === 0 && taken.bytes + size <= room) taken.bytes += size;
    else if (taken.turnedAway++ === 0) taken.cut = index;
  }
  return taken;
}
