// The running deliveries, kept in step with the config.
import { isDeepStrictEqual } from 'node:util';
import { sinkType } from '../config/plugins.js';
import type { Config, SinkConfig } from '../config/schema.js';
import { Delivery } from '../delivery/delivery.js';
import type { Outlet } from '../delivery/outlet.js';
import { keyWordNames } from '../record/key.js';
import type { Sink, SinkContext } from '../sink.js';
import type { Spool } from '../spool/spool.js';
import type { Disk } from '../support/disk.js';
import type { Reporter } from '../support/reporter.js';
import { KiB, MiB } from '../support/units.js';
import { RequestError } from './backlogs.js';
import type { Plan } from './plans.js';

/** How long a changed sink may take to finish its batch before it is told to give up. */
const CHANGE_GRACE_MS = 5000;

export interface DeliveriesParts {
  spool: Spool;
  disk: Disk;
  report: Reporter;
  openSink?: typeof loadSink;
}

/** A sink type's code is loaded only when a config names it. */
async function loadSink(options: SinkConfig, context: SinkContext): Promise<Sink> {
  const { default: open } = await sinkType(options).load();
  return open(options, context);
}

export class Deliveries {
  readonly #running = new Map<string, { delivery: Delivery; settings: unknown }>();
  /** By sink id, since a pause outlasts the delivery that it was asked of. */
  readonly #paused = new Set<string>();

  #bufferBytes = 0;

  constructor(private readonly parts: DeliveriesParts) {}

  get all(): Delivery[] {
    return Array.from(this.#running.values(), ({ delivery }) => delivery);
  }

  get outlets(): Outlet[] {
    return this.all.flatMap((delivery) => delivery.outlets);
  }

  get(destination: string): Delivery | undefined {
    return this.#running.get(destination)?.delivery;
  }

  setPaused(sink: string, paused: boolean): void {
    const outlet = this.outlets.find(({ id }) => id === sink);
    if (!outlet) throw new RequestError(`there is no running sink "${sink}"`);
    if (paused) this.#paused.add(sink);
    else this.#paused.delete(sink);
    outlet.endBackoff();
    this.all.find(({ outlets }) => outlets.includes(outlet))?.dispatch();
  }

  /** Leaves unchanged deliveries alone. A changed one starts again from its cursor, once the old has let go of its output. */
  async follow(plans: readonly Plan[], config: Config): Promise<void> {
    const wanted = new Map(
      plans.map((plan) => [plan.destination, { plan, key: config.key, levels: config.levels }]),
    );
    const outdated = [...this.#running].filter(
      ([destination, { settings }]) => !isDeepStrictEqual(settings, wanted.get(destination)),
    );
    await Promise.all(outdated.map(([, { delivery }]) => delivery.stop(CHANGE_GRACE_MS)));
    for (const [destination] of outdated) this.#running.delete(destination);

    // The sinks divide one budget, so that many queues need little more memory than few.
    this.#bufferBytes = Math.floor(Math.max(64 * KiB, Math.min(4 * MiB, (12 * MiB) / plans.length)));
    for (const [destination, settings] of wanted) {
      const delivery = this.get(destination) ?? this.#start(settings.plan, config);
      this.#running.set(destination, { delivery, settings });
    }
  }

  async stop(graceMs: number): Promise<void> {
    await Promise.all(this.all.map((delivery) => delivery.stop(graceMs)));
  }

  #start(plan: Plan, { baseDir, key, levels }: Config): Delivery<SinkConfig> {
    const { spool, disk, report, openSink = loadSink } = this.parts;
    const context = { baseDir, keyWords: keyWordNames(key), levels, report, disk };
    return new Delivery(plan, {
      spool,
      report,
      bufferBytes: () => this.#bufferBytes,
      isPaused: (sink) => this.#paused.has(sink),
      openSink: (options, own) => openSink(options, { ...context, ...own }),
    });
  }
}
