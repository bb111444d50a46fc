// The running deliveries, kept in step with the config.
import { isDeepStrictEqual } from 'node:util';
import type { SinkType } from '../../sinks/common/type.js';
import { sinkType } from '../config/plugins.js';
import type { Config, SinkConfig } from '../config/schema.js';
import { Delivery } from '../delivery/delivery.js';
import type { Consumer, Outlet } from '../delivery/outlet.js';
import { keyWordNames } from '../record/key.js';
import type { Sink, SinkContext } from '../sink.js';
import type { Spool } from '../spool/spool.js';
import type { Disk } from '../support/disk.js';
import type { Reporter } from '../support/reporter.js';
import { KiB, MiB } from '../support/units.js';
import { isConsolePlan, type Plan } from './plans.js';

/** How long a changed sink may take to finish its batch before it is told to give up. */
const CHANGE_GRACE_MS = 5000;

export interface DeliveriesParts {
  spool: Spool;
  disk: Disk;
  report: Reporter;
  openSink?: typeof loadSink;
  /** Whether console sinks are to keep their backlogs, as paused sinks do. */
  holdsConsoles(): boolean;
}

/** A consumer's place at its sink. It lasts through reloads. */
export interface Attachment {
  /** To be called when the consumer's `room` has grown. */
  madeRoom(): void;
  /** Whether another consumer or sink could take its records. */
  hasAlternative(): boolean;
  detach(): void;
}

/** A sink type's code is loaded only when a config names it. */
async function loadSink(options: SinkConfig, context: SinkContext): Promise<Sink> {
  const { load } = sinkType(options) as Required<SinkType<SinkConfig>>;
  return (await load()).default(options, context);
}

export const takesConsumers = (options: SinkConfig): boolean => sinkType(options).load === undefined;

export class Deliveries {
  readonly #running = new Map<string, { delivery: Delivery; settings: unknown }>();
  /** Each consumer, and the id of its sink. */
  readonly #consumers = new Map<Consumer, string>();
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

  /** To be called when a sink has been paused or resumed. */
  wake(sink: string): void {
    const delivery = this.#deliveryOf(sink);
    for (const outlet of delivery?.outlets ?? []) if (outlet.id === sink) outlet.endBackoff();
    delivery?.dispatch();
  }

  attach(sink: string, consumer: Consumer): Attachment {
    this.#consumers.set(consumer, sink);
    this.#deliveryOf(sink)?.attach(sink, consumer);
    return {
      madeRoom: () => this.#deliveryOf(sink)?.dispatch(),
      hasAlternative: () =>
        this.#deliveryOf(sink)?.outlets.some((other) => other.consumer !== consumer && other.healthy) ??
        false,
      detach: () => {
        this.#consumers.delete(consumer);
        this.#deliveryOf(sink)?.detach(consumer);
      },
    };
  }

  countConsumers(sink: string): number {
    return [...this.#consumers.values()].filter((id) => id === sink).length;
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

  #deliveryOf(sink: string): Delivery | undefined {
    // A shared or failover queue's delivery goes by the queue's name.
    return this.get(sink) ?? this.all.find(({ plan }) => plan.sinks.some(({ id }) => id === sink));
  }

  #start(plan: Plan, { baseDir, key, levels }: Config): Delivery<SinkConfig> {
    const { spool, disk, report, openSink = loadSink, holdsConsoles } = this.parts;
    const isConsole = isConsolePlan(plan);
    const context = { baseDir, keyWords: keyWordNames(key), levels, report, disk };
    const delivery = new Delivery(plan, {
      spool,
      report,
      bufferBytes: () => this.#bufferBytes,
      isPaused: (sink) => spool.ledger.paused.has(sink) || (isConsole && holdsConsoles()),
      takesConsumers,
      openSink: (options, own) => openSink(options, { ...context, ...own }),
    });
    for (const [consumer, sink] of this.#consumers) delivery.attach(sink, consumer);
    return delivery;
  }
}
