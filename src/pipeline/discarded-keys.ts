import type { Config } from '../config/schema.js';
import { TopicExchange } from '../exchange/topic-exchange.js';
import { Incident } from '../support/incident.js';
import type { Reporter } from '../support/reporter.js';

const MAX_REPORTED = 20;
const MAX_TRACKED = 100;
const EXAMPLES = 3;
const FIX = 'add a binding, or name a queue in "unrouted"';

/** The keys whose records no queue takes. The first are named in messages. */
export class DiscardedKeys {
  readonly #reported = new Set<string>();
  /** By key, with the key as the cause. Keys that find no room share the entry under null. */
  readonly #incidents = new Map<string | null, Incident>();

  constructor(private readonly report: Reporter) {}

  /** All keys as one incident. */
  get ongoing(): Incident['ongoing'] {
    for (const [key, { ongoing }] of this.#incidents) if (!ongoing) this.#incidents.delete(key);
    const all = [...this.#incidents.values()].flatMap(({ ongoing }) => ongoing ?? []);
    if (all.length === 0) return undefined;
    const keys = all.sort((a, b) => b.count - a.count).map(({ cause }) => JSON.stringify(cause));
    const named = keys.slice(0, EXAMPLES).join(', ') + (keys.length > EXAMPLES ? ' and others' : '');
    const count = all.reduce((sum, each) => sum + each.count, 0);
    return { count, cause: `no queue takes ${named}; ${FIX}` };
  }

  add(key: string, count = 1): void {
    const slot = this.#incidents.has(key) || this.#incidents.size < MAX_TRACKED ? key : null;
    const incident = this.#incidents.get(slot) ?? new Incident();
    incident.note(count, key);
    this.#incidents.set(slot, incident);

    if (this.#reported.size > MAX_REPORTED || this.#reported.has(key)) return;
    this.#reported.add(key);
    this.report.say(
      this.#reported.size > MAX_REPORTED
        ? 'still more keys match no queue; they are not named here'
        : `no queue takes the key "${key}", so its records are discarded; ${FIX}`,
    );
  }

  /** Forgets the keys that a new config has a place for. */
  follow({ queues, unrouted }: Config): void {
    const exchange = new TopicExchange<true>();
    for (const { bindings } of Object.values(queues)) for (const each of bindings) exchange.bind(each, true);
    for (const [slot, { ongoing }] of this.#incidents) {
      if (!ongoing || unrouted || exchange.route(ongoing.cause).length > 0) this.#incidents.delete(slot);
    }
  }
}
