// A pipeline inside an app. It behaves the same whether this process owns the spool or another does.
import { latestConfig } from '../config/load.js';
import { sourceType } from '../config/plugins.js';
import type { Config, SourceConfig } from '../config/schema.js';
import { reportFailedReload } from '../config/watch.js';
import { followConfig, OwnerWatch, warnOfOtherConfig } from '../host/app/config.js';
import { AppConsoles } from '../host/app/consoles.js';
import { recordJson } from '../host/app/given-record.js';
import { CLOSE_GRACE_MS, readAppOptions } from '../host/app/options.js';
import { AppRouter } from '../host/app/router.js';
import { Supervisor } from '../host/app/supervisor.js';
import { consumerProblem } from '../host/consumers/protocol.js';
import { InboxWriter } from '../host/inbox/writer.js';
import { keyProblem } from '../record/key.js';
import { Levels } from '../record/levels.js';
import { prepareSpool } from '../spool/folder.js';
import { Reporter } from '../support/reporter.js';
import { describeError } from '../support/text.js';
import { MiB, parseDuration } from '../support/units.js';
import { within } from '../support/wait.js';
import { QueueConsumer } from './consumer.js';
import { addExitHooks } from './lifetime.js';
import { Publisher } from './publisher.js';
import { Subscriber } from './subscriber.js';
import type {
  ConsumeOptions,
  Consumer,
  Handler,
  OpenOptions,
  Pipeline,
  SubscribeOptions,
  Subscription,
} from './types.js';

/** How long a record waits for this process's subscriptions to find the spool's owner. */
const BINDING_MS = 1000;
/** As in AMQP. */
const MAX_PREFETCH = 65_535;

/** Opens the config's pipeline, and runs it if no other process does. Rejects with `ConfigError` for a bad config. */
export async function open(options: OpenOptions = {}): Promise<Pipeline> {
  const report = new Reporter((line) => void process.stderr.write(line));
  const { config, drainMs } = readAppOptions(options, ['sources'], report);
  const pipeline = new AppPipeline(config, drainMs, report, options);
  await pipeline.start();
  return pipeline;
}

/** The app's stdin is its own. */
const appSources = ({ sources }: Config): Record<string, SourceConfig> =>
  Object.fromEntries(Object.entries(sources).filter(([, each]) => !sourceType(each).readsStdin));

class AppPipeline implements Pipeline {
  readonly #subscribers = new Set<Subscriber<unknown>>();
  readonly #consumers = new Set<Consumer>();
  readonly #levels: Levels;
  readonly #inbox: InboxWriter;
  readonly #publisher: Publisher;
  #supervisor: Supervisor | undefined;
  #consoles: AppConsoles | undefined;
  /** A config that only prints needs none, until the app subscribes or runs a source. */
  #usesSpool = false;
  #following: { close(): void } | undefined;
  #removeExitHooks: (() => void) | undefined;
  /** Set from when the app ran out of work until it uses the pipeline again. */
  #suspending: Promise<void> | undefined;
  #closed: Promise<void> | undefined;
  /** It stays set while a closing pipeline's handlers finish, so that they can still publish. */
  #takesRecords = true;

  constructor(
    private readonly config: Config,
    private readonly drainMs: number,
    private readonly report: Reporter,
    private readonly options: OpenOptions,
  ) {
    this.#levels = new Levels(config.levels);
    this.#inbox = new InboxWriter(config, { keyed: true });
    this.#publisher = new Publisher({
      inbox: this.#inbox,
      report,
      readInboxes: () => this.#supervisor?.owner?.readInboxes(),
      subscribed: () => this.#subscribed(),
      printed: () => this.#consoles?.bindings,
    });
    this.#use(config);
  }

  async start(): Promise<void> {
    await this.#supervisor?.tryToOwn();
    this.#supervisor?.start();
    this.#following = followConfig(
      this.config,
      (latest) => {
        this.#use(latest);
        if (!this.#suspending) this.#supervisor?.start();
      },
      // Where there is a spool, its owner says so.
      (error) => this.#usesSpool || reportFailedReload(error, this.report),
    );
    this.#removeExitHooks = addExitHooks({
      beforeExit: () => this.#suspend(),
      exit: () => {
        this.#consoles?.printSummaries();
        this.#supervisor?.markExiting();
      },
    });
  }

  publish(key: string, record: object | string): Promise<void> {
    try {
      this.#resume(this.#takesRecords);
      const json = recordJson(key, record, this.#levels);
      this.#consoles?.write(`${json}\n`, { key });
      // What stdout does not take is reported. A rejection would end most apps.
      if (this.#consoles && !this.#usesSpool) return this.#consoles.settle().catch(() => {});
      return this.#publisher.publish(key, json);
    } catch (error) {
      return Promise.reject(error);
    }
  }

  subscribe<Fields>(
    pattern: string | readonly string[],
    { maxBytes = 16 * MiB, signal }: SubscribeOptions = {},
  ): Subscription<Fields> {
    this.#resume();
    const patterns = [pattern].flat();
    if (patterns.some((each) => typeof each !== 'string' || keyProblem(each)))
      throw new TypeError('a pattern is a string that is no longer than a key, such as "*.error.*"');
    if (!(maxBytes > 0)) throw new TypeError('maxBytes is a number of bytes');
    if (!this.#usesSpool) {
      this.#openSpool(latestConfig(this.config));
      this.#supervisor?.start();
    }
    const close = (): void => subscriber.close();
    const onClose = (): void => {
      this.#subscribers.delete(subscriber);
      signal?.removeEventListener('abort', close);
    };
    const parts = { dir: this.config.spool.dir, patterns, maxBytes, report: this.report, onClose };
    const subscriber = new Subscriber<Fields>(parts, this.#supervisor?.owner?.pipeline);
    this.#subscribers.add(subscriber);
    signal?.addEventListener('abort', close);
    if (signal?.aborted) close();
    return subscriber;
  }

  consume<Fields>(
    sink: string,
    handler: Handler<Fields>,
    { prefetch = 100, timeout = '30m', signal }: ConsumeOptions = {},
  ): Consumer {
    this.#resume();
    if (typeof sink !== 'string' || typeof handler !== 'function')
      throw new TypeError('consume takes a sink, such as "audit/db", and a function');
    const problem = consumerProblem(latestConfig(this.config), sink);
    if (problem) throw new TypeError(problem);
    if (!Number.isInteger(prefetch) || prefetch < 1 || prefetch > MAX_PREFETCH)
      throw new TypeError('prefetch is a whole number from 1 to 65,535');
    const timeoutMs = parseDuration(timeout);
    if (!timeoutMs) throw new TypeError('timeout is a duration with its unit, such as "30s"');
    const close = (): void => void consumer.close();
    const onClose = (): void => {
      this.#consumers.delete(consumer);
      signal?.removeEventListener('abort', close);
    };
    const { config, drainMs, report } = this;
    const consumer = new QueueConsumer({
      dir: config.spool.dir,
      sink,
      handler,
      prefetch,
      timeoutMs,
      drainMs,
      report,
      onClose,
    });
    this.#consumers.add(consumer);
    signal?.addEventListener('abort', close);
    if (signal?.aborted) close();
    return consumer;
  }

  close(): Promise<void> {
    this.#closed ??= this.#close();
    return this.#closed;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  #use(config: Config): void {
    const { deliver = true, sources = true } = this.options;
    const consoles = deliver
      ? AppConsoles.of(new AppRouter(config, this.report), this.drainMs, this.report)
      : undefined;
    const runsSources = sources && Object.keys(appSources(config)).length > 0;
    if (!this.#usesSpool && (runsSources || !consoles?.areAllSinks)) this.#openSpool(config);
    this.#consoles?.handOver(consoles);
    this.#consoles = consoles;
    this.#inbox.follow(config);
    this.#inbox.describe({ printed: consoles?.bindings });
  }

  #openSpool(config: Config): void {
    const { report } = this;
    const { deliver = true, sources = true } = this.options;
    prepareSpool(config.spool);
    this.#usesSpool = true;
    if (!deliver) return void warnOfOtherConfig(config, report);
    this.#supervisor = new Supervisor(config, {
      report,
      printsOwnRecords: true,
      watch: new OwnerWatch(config, report),
      sources: sources ? appSources : undefined,
      opened: (pipeline) => {
        for (const subscriber of this.#subscribers) subscriber.bindTo(pipeline);
        return this.#publisher.attachTo(pipeline);
      },
    });
  }

  async #close(): Promise<void> {
    if (this.#consumers.size > 0) await Promise.all(Array.from(this.#consumers, (each) => each.close()));
    this.#takesRecords = false;
    const deadline = Date.now() + this.drainMs;
    this.#following?.close();
    this.#consoles?.printSummaries();
    try {
      await this.#suspending;
      await within(this.drainMs / 2, this.#publisher.settled());
      this.#inbox.seal();
      const left = Math.max(0, deadline - Date.now());
      if (this.#supervisor) await within(left + CLOSE_GRACE_MS, this.#supervisor.close(left));
    } finally {
      this.#removeExitHooks?.();
      for (const subscriber of this.#subscribers) subscriber.close();
      // What a full spool was holding back goes to the inbox now.
      this.#publisher.giveUp();
      await this.#publisher.settled();
      this.#inbox.seal();
    }
  }

  async #subscribed(): Promise<void> {
    const bindings = [...this.#subscribers].flatMap((subscriber) => subscriber.binding ?? []);
    if (bindings.length > 0) await within(BINDING_MS, Promise.all(bindings));
  }

  /** Delivers what is left and releases the spool, which a logger in this process needs at its exit. */
  #suspend(): void {
    this.#inbox.seal();
    this.#suspending ??= this.#supervisor
      ?.close(this.drainMs)
      .catch((error) => this.report.say(describeError(error)));
  }

  /** Called at each use. It takes back a `#suspend`. */
  #resume(isOpen = !this.#closed): void {
    if (!isOpen) throw new Error('the pipeline is closed');
    void this.#suspending?.then(() => {
      this.#suspending = undefined;
      if (!this.#closed) this.#supervisor?.start();
    });
  }
}
