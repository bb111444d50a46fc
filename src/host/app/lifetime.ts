// The open destinations of this thread, the one delivery thread that they share, and what becomes of both at exit.
import { clearTimeout, setTimeout } from 'node:timers';
import type { Config } from '../../config/schema.js';
import { isOwnable } from '../../spool/folder.js';
import { currentOwner } from '../owner/owner-info.js';
import { isOwnerStopped } from '../owner/unresponsive.js';
import { OwnerWatch } from './config.js';
import { DeliveryThread } from './delivery-thread.js';
import { report } from './descriptors.js';
import { realGlobal } from './sandbox.js';
import type { Job } from './worker-protocol.js';

/** Set by build.js. */
declare const VERSION: string;

/** How soon a new destination's spool is first looked at, so that its first lines do not wait for a thread. */
const FIRST_LOOK_MS = 10;
/** How often a spool that another owns is looked at. */
const LOOK_MS = 400;
/** When the timer for a look is this late, a write does its work. */
const LATE_MS = 50;

export interface OpenDestination {
  readonly drainMs: number;
  /** Writes what is pending, and lets the owner finish with the inbox. */
  seal(): void;
}

/** What the destinations with one config share. */
interface Delivery {
  job: Job;
  watch: OwnerWatch;
}

class Lifetime {
  readonly #destinations = new Map<OpenDestination, Delivery | undefined>();
  /** Destinations that are closing. They still count at an exit, which may come before they are done. */
  readonly #closing = new Set<OpenDestination>();
  #thread: DeliveryThread | undefined;
  #exitedAt: number | undefined;
  #lookAt = Infinity;
  #lookTimer: NodeJS.Timeout | undefined;

  /** Whether the process is past its last tick. */
  get isExiting(): boolean {
    return this.#exitedAt !== undefined;
  }

  /** `env` is given for a destination that delivers. */
  register(destination: OpenDestination, config: Config, env: Job['env'] | undefined): void {
    if (this.#destinations.size === 0) realGlobal.process.on('exit', this.#deliverAtExit);
    if (!env) return void this.#destinations.set(destination, undefined);
    const shared = [...this.#destinations.values()].find(
      (each) => each?.job.config.fingerprint === config.fingerprint,
    );
    this.#destinations.set(
      destination,
      shared ?? { job: { config, env: { ...env } }, watch: new OwnerWatch(config, report) },
    );
    this.#thread ??= new DeliveryThread(() => this.#lookIn(LOOK_MS));
    this.#lookIn(FIRST_LOOK_MS);
  }

  /** Called after each write, since no timer fires in an app that is exiting, or that logs without a pause. */
  wrote(): void {
    if (this.#exitedAt !== undefined) this.#deliverAtExit();
    else if (this.#lookAt < Infinity && performance.now() >= this.#lookAt + LATE_MS) this.#look();
  }

  /** Delivers what the destination has logged, and then goes on. */
  async drain(destination: OpenDestination): Promise<void> {
    await this.#finish(destination);
    this.#lookIn(FIRST_LOOK_MS);
  }

  /** Delivers what the destination has logged. Delivery then goes on if other destinations share its config. */
  async unregister(destination: OpenDestination): Promise<void> {
    this.#closing.add(destination);
    await this.#finish(destination);
    this.#closing.delete(destination);
    this.#destinations.delete(destination);
    const thread = this.#thread;
    this.#look();
    if (this.#destinations.size > 0) return thread?.stopIfIdle();
    realGlobal.process.off('exit', this.#deliverAtExit);
    this.#thread = undefined;
    await thread?.close();
  }

  async #finish(destination: OpenDestination): Promise<void> {
    const delivery = this.#destinations.get(destination);
    destination.seal();
    if (delivery && this.#needsFinish(delivery))
      await this.#thread?.finish(delivery.job, destination.drainMs);
  }

  /** Starts the job of each spool that has no owner. */
  #look(): void {
    clearTimeout(this.#lookTimer);
    this.#lookAt = Infinity;
    const open = [...this.#destinations].filter(([destination]) => !this.#closing.has(destination));
    for (const delivery of new Set(open.map(([, each]) => each))) {
      if (!delivery || this.#thread?.runs(delivery.job)) continue;
      if (isWorthAThread(delivery, (owner) => !owner)) this.#thread?.start(delivery.job);
      else this.#lookIn(LOOK_MS);
    }
  }

  #lookIn(ms: number): void {
    const lookAt = performance.now() + ms;
    if (lookAt >= this.#lookAt) return;
    this.#lookAt = lookAt;
    clearTimeout(this.#lookTimer);
    this.#lookTimer = setTimeout(() => this.#look(), ms).unref();
  }

  /** A daemon that runs reads the inbox by itself. An app that owns the spool may be ending too. */
  #needsFinish(delivery: Delivery): boolean {
    const { dir } = delivery.job.config.spool;
    return (
      this.#thread?.runs(delivery.job) ||
      isWorthAThread(delivery, (owner) => owner?.role !== 'daemon' || isOwnerStopped(dir))
    );
  }

  /** Runs at exit, and again after each record that a later exit handler logs. All share one bound. */
  readonly #deliverAtExit = (): void => {
    const isFirst = this.#exitedAt === undefined;
    this.#exitedAt ??= performance.now();
    const spent = performance.now() - this.#exitedAt;
    const drains = new Map<Job, number>();
    for (const [destination, delivery] of this.#destinations) {
      const left = delivery ? destination.drainMs - spent : 0;
      // Each seal costs a file, so a late record that no one will deliver now gets none.
      if (isFirst || left > 0) destination.seal();
      if (delivery && left > 0 && this.#needsFinish(delivery))
        drains.set(delivery.job, Math.max(left, drains.get(delivery.job) ?? 0));
    }
    this.#thread?.finishAtExit(drains);
  };
}

/** Whether this process may own the spool, and its present owner, or the lack of one, passes the `test`. */
function isWorthAThread(
  { job, watch }: Delivery,
  test: (owner: ReturnType<typeof currentOwner>) => boolean,
): boolean {
  const { dir } = job.config.spool;
  try {
    const owner = currentOwner(dir);
    watch.saw(owner);
    return isOwnable(dir) && test(owner);
  } catch {
    return true; // The thread reports what is wrong, and tries again.
  }
}

const KEY = Symbol.for(`topiclog/pino ${VERSION}`);
realGlobal[KEY] ??= new Lifetime();

/** One for all the copies of this module, which may be loaded as ESM and as CommonJS, again, or in many contexts. */
export const lifetime = realGlobal[KEY] as Lifetime;
