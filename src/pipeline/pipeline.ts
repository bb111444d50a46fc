// Sources, exchange, spool and sinks, put together. The caller holds the spool's lock: see host/owner.
import { sep } from 'node:path';
import { writesTo } from '../../sinks/disk/paths.js';
import { outputsOf } from '../config/endpoints.js';
import { reportIneffective } from '../config/ineffective.js';
import type { Config, SourceConfig } from '../config/schema.js';
import type { Delivery } from '../delivery/delivery.js';
import { waitingRoomOf } from '../delivery/destinations.js';
import type { Consumer } from '../delivery/outlet.js';
import { moveBacklog } from '../delivery/transfer.js';
import { loadModules } from '../ingest/steps/preload.js';
import { DescriptorBudget } from '../sources/budgets/descriptors.js';
import { MemoryBudget } from '../sources/budgets/memory.js';
import { retainingQueue } from '../spool/retaining.js';
import { Spool } from '../spool/spool.js';
import { type Disk, realDisk } from '../support/disk.js';
import type { Reporter } from '../support/reporter.js';
import { formatCount, formatDuration } from '../support/units.js';
import { Mutex, sleep, within } from '../support/wait.js';
import { Backlogs, RequestError } from './backlogs.js';
import { type Attachment, Deliveries, type DeliveriesParts } from './deliveries.js';
import { descriptorsForInputs } from './descriptor-share.js';
import { Intake } from './intake.js';
import { findHandovers, type Plan, planDeliveries } from './plans.js';
import { watchPressure } from './pressure.js';
import type { Replays } from './replay/replays.js';
import { storedReplays } from './replay/state.js';
import { Sources } from './sources.js';
import { collectStatus, Run, retainedFigures, type Status } from './status.js';
import type { Subscription } from './subscription.js';

/** How long, at a stop, an answer that is on its way is waited for. */
const STOP_GRACE_MS = 1000;
/** How long, at a stop, a write that fails is tried again. */
const LAST_WRITE_MS = 2000;

export interface PipelineOptions {
  report: Reporter;
  /** Sources read what is there now, then end. */
  once?: boolean;
  /** With false no sink is opened: for commands that only work on what is stored. */
  deliver?: boolean;
  /** It runs inside an app, which needs descriptors of its own. */
  hosted?: boolean;
  /** Its console is the app's own. Unless it runs sources, others' records for a console wait for a daemon. */
  printsOwnRecords?: boolean;
  disk?: Disk;
  /** The disk for the spool's own files, if that is not `disk`. */
  spoolDisk?: Disk;
  openSink?: DeliveriesParts['openSink'];
}

export interface DrainLimits {
  /** Gives up after this long in which no record was settled, and no sink got on with a bulk. */
  idleMs?: number;
  /** Gives up after this long in all. */
  totalMs?: number;
  /** Does not wait for a sink that has failed. */
  healthyOnly?: boolean;
  signal?: AbortSignal;
}

const loadReplays = async (): Promise<typeof Replays> => (await import('./replay/replays.js')).Replays;

export class Pipeline {
  readonly sources: Sources;
  readonly backlogs: Backlogs;
  /** For the sources, and for whatever else takes connections. */
  readonly descriptors = new DescriptorBudget(() => {
    this.#inputDescriptors ??= descriptorsForInputs(this.#plans, this.options.hosted ?? false);
    return this.#inputDescriptors;
  });
  /** From before any sink was opened, so that a run can tell what it did itself. */
  readonly statusAtOpen: Status;
  readonly #intake: Intake;
  readonly #deliveries: Deliveries;
  /** Reloads, operators' requests and closing take turns. */
  readonly #mutex = new Mutex();
  readonly #closing = new AbortController();
  readonly #run = new Run();
  #plans: Plan[];
  #inputDescriptors: number | undefined;
  #handovers: Promise<void> | undefined;
  #replays: Replays | undefined;
  #outputs: ((path: string) => boolean)[] = [];

  /** Opens the spool and starts delivering. No source runs until `sources.follow` or `sources.attach`. */
  static async open(config: Config, options: PipelineOptions): Promise<Pipeline> {
    const { report, disk = realDisk, spoolDisk = disk } = options;
    if (options.deliver !== false) loadModules({ ...config, sources: {} });
    const spool = await Spool.open(config.spool, spoolDisk, report);
    // Replays must hold their records before the first round of the limits, which follows `retain` at once.
    const replayCode = storedReplays(spool.ledger).length > 0 ? await loadReplays() : undefined;
    await spool.retain(config.queues);
    const pipeline = new Pipeline(config, spool, options);
    if (replayCode) pipeline.#openReplays(replayCode);
    await pipeline.#startDeliveries();
    if (options.deliver !== false) {
      await pipeline.#intake.prepare(config);
      pipeline.#intake.start();
      pipeline.#forgetFormerPauses();
      pipeline.#noteFormerRetention();
      for (const id of spool.ledger.paused.keys())
        report.say(`${id} is still paused; "topiclog resume ${id}" lets it deliver`);
      pipeline.#handOverBacklogs();
      pipeline.#replays?.resume();
      void watchPressure(spool, pipeline.#intake, report, pipeline.#closing.signal);
    }
    return pipeline;
  }

  private constructor(
    public config: Config,
    private readonly spool: Spool,
    private readonly options: PipelineOptions,
  ) {
    const { report, once = false, disk = realDisk, openSink } = options;
    this.#plans = planDeliveries(config);
    this.#intake = new Intake(config, this.#plans, spool, report);
    this.#deliveries = new Deliveries({
      spool,
      disk,
      report,
      openSink,
      holdsConsoles: () =>
        options.printsOwnRecords === true && Object.keys(this.sources.configured).length === 0,
    });
    const isOwnOutput = (path: string): boolean =>
      path.startsWith(config.spool.dir + sep) || this.#outputs.some((writes) => writes(path));
    this.sources = new Sources({
      spool,
      intake: this.#intake,
      report,
      baseDir: config.baseDir,
      once,
      isOwnOutput,
      descriptors: this.descriptors,
      memory: new MemoryBudget(() => this.sources.full, config.spool.dir),
    });
    this.backlogs = new Backlogs({
      spool,
      plans: () => this.#plans,
      config: () => this.config,
      exclusively: (destinations, task) => this.#exclusively(destinations, task),
    });
    this.statusAtOpen = this.status();
  }

  /** Resolves at the next write, answer from a sink, or release of space. */
  changed(): Promise<void> {
    return this.spool.changed.next();
  }

  /** Whether a sink's output is gone for good, as when the reader of a pipe has left. */
  get outputEnded(): boolean {
    return this.#deliveries.outlets.some((outlet) => outlet.ended);
  }

  status(): Status {
    const parts = { intake: this.#intake, deliveries: this.#deliveries, health: this.sources.health };
    const live = this.options.deliver === false ? undefined : { ...parts, run: this.#run };
    const sourceNames = Object.keys(this.sources.configured);
    const { dir } = this.config.spool;
    return collectStatus({ dir, spool: this.spool, plans: this.#plans, sourceNames, live });
  }

  get retained(): Status['retained'] {
    return retainedFigures(this.spool);
  }

  /** A temporary queue that holds at most about `maxBytes` for its reader: the first records, or the `latest` so many. */
  subscribe(patterns: readonly string[], maxBytes: number, latest?: number): Subscription {
    return this.#intake.subscribe(patterns, maxBytes, latest);
  }

  /** The consumer shares the records of a `consumer` sink with the others that are attached to it. */
  attachConsumer(sink: string, consumer: Consumer): Attachment {
    return this.#deliveries.attach(sink, consumer);
  }

  async replays(): Promise<Replays> {
    return this.#openReplays(await loadReplays());
  }

  /** A paused sink keeps its backlog. The pause acts at once, and is stored when the promise resolves. */
  setPaused(sink: string, paused: boolean): Promise<void> {
    const ids = this.#sinkIds;
    if (!ids.includes(sink))
      throw new RequestError(
        `there is no sink "${sink}" in the config; there are ${ids.join(', ') || 'none'}`,
      );
    this.spool.setPaused(sink, paused);
    this.#deliveries.wake(sink);
    return this.spool.save();
  }

  /** `error` says why the config file was not applied, or not wholly. */
  noteReload(error: string | undefined): void {
    this.#run.reloadError = error ?? null;
    if (error === undefined) this.#run.reloadedAt = Date.now();
  }

  /** New records follow the new config. If one of `sources` cannot start, it throws and all stays as it was. */
  reload(config: Config, sources: Readonly<Record<string, SourceConfig>>): Promise<void> {
    return this.#mutex.run(async () => {
      if (this.#closing.signal.aborted) return;
      if (config.spool.dir !== this.config.spool.dir) throw new Error('a new spool.dir needs a restart');
      loadModules({ ...config, sources: {} });
      await this.#intake.prepare(config);
      await this.sources.follow(sources, () => this.#route(config));
      reportIneffective(config, this.options.report);
      await this.spool.retain(config.queues);
      this.#noteFormerRetention();
      await this.#startDeliveries();
      this.#forgetFormerPauses();
      this.#handOverBacklogs();
    });
  }

  /**
   * Waits for the sinks to take all that was accepted, and tells whether they did. Batches no longer wait to fill.
   * It waits for replays too, unless it has a `totalMs`: they are then left to the next owner.
   */
  async drain(limits: DrainLimits): Promise<boolean> {
    const { idleMs = Infinity, totalMs = Infinity, healthyOnly = false, signal } = limits;
    const deadline = performance.now() + totalMs;
    let flushed = false;
    const hurry = (): void => {
      flushed = true;
      for (const delivery of this.#deliveries.all) delivery.hurry();
      this.spool.changed.notify();
    };
    const replaysStopped = totalMs < Infinity && this.#replays?.stop();
    Promise.all([this.spool.flush(), this.#handovers, replaysStopped]).then(hurry, hurry);
    const awaited = (delivery: Delivery): boolean =>
      this.#owes(delivery) &&
      delivery.outlets.some((outlet) => outlet.inService && !(healthyOnly && outlet.failures > 0));
    let [before, least, progressAt] = [-1, Infinity, performance.now()];
    while (!flushed || this.#deliveries.all.some(awaited)) {
      const backlog = this.#deliveries.all.reduce((sum, delivery) => sum + this.#backlogOf(delivery), 0);
      // Until the spool is flushed the backlog grows, and any change is progress.
      if (flushed ? backlog < least : backlog !== before) progressAt = performance.now();
      for (const { bulkProgressAt } of this.#deliveries.all)
        progressAt = Math.max(progressAt, bulkProgressAt);
      progressAt = Math.max(progressAt, this.#replays?.progressAt ?? progressAt);
      if (flushed) least = Math.min(least, backlog);
      before = backlog;
      const left = Math.min(deadline, progressAt + idleMs) - performance.now();
      if (left <= 0 || signal?.aborted) break;
      await this.spool.changed.nextWithin(left, signal);
      // Each pass visits every sink, so with very many it does not run after every answer.
      if (this.#plans.length > 100) await sleep(this.#plans.length / 100);
    }
    return flushed && !this.#deliveries.all.some((delivery) => this.#owes(delivery));
  }

  /** For a run that no other is sure to follow: the summaries of alerts go out early. `drain` comes next. */
  sendSummaries(): void {
    this.#intake.sendSummaries();
  }

  /** Syncs the cursors and checkpoints now. */
  saveState(): Promise<void> {
    return this.spool.save();
  }

  /** Stops the sources, and tells whether all that they had read is synced. */
  async stopInput(): Promise<boolean> {
    this.#closing.abort();
    this.#intake.stop();
    const stopped = this.#mutex
      .run(() => this.sources.stop())
      .then(() => this.spool.flush())
      .catch(() => {});
    // Delivery goes on meanwhile, and may make the room that a failing write needs.
    await within(LAST_WRITE_MS, stopped);
    this.spool.giveUpOnFailure();
    await stopped;
    const { writeFailure } = this.spool;
    if (writeFailure)
      this.options.report.once('unsynced', `the last input was not accepted: ${writeFailure}`);
    return !writeFailure;
  }

  /** Stops at once: call `stopInput` and `drain` first to deliver what can be. */
  async close(): Promise<void> {
    await this.stopInput();
    this.#intake.endSubscriptions();
    await this.#replays?.stop();
    await this.#deliveries.stop(STOP_GRACE_MS);
    await this.spool.close();
  }

  #openReplays(Code: typeof Replays): Replays {
    this.#replays ??= new Code({
      spool: this.spool,
      report: this.options.report,
      delivers: this.options.deliver !== false,
      config: () => this.config,
      plans: () => this.#plans,
      deliveryOf: (destination) => this.#deliveries.get(destination),
    });
    return this.#replays;
  }

  get #sinkIds(): string[] {
    return this.#plans.flatMap(({ sinks }) => sinks.map(({ id }) => id));
  }

  /** A sink that leaves the config takes its pause with it, so that a new one of its name delivers. */
  #forgetFormerPauses(): void {
    const ids = this.#sinkIds;
    for (const id of this.spool.ledger.paused.keys()) if (!ids.includes(id)) this.spool.setPaused(id, false);
  }

  #noteFormerRetention(): void {
    const { retention, ledger } = this.spool;
    for (const [destination, staysMs] of retention?.noteFormerQueues() ?? []) {
      const what = formatCount(ledger.backlog(destination).records, 'record');
      this.options.report.say(
        `queue ${retainingQueue(destination)} no longer retains: what it has (${what}) is not searched, but stays for up to ${formatDuration(staysMs)} in case it comes back; "topiclog backlog purge ${destination}" deletes it`,
      );
    }
  }

  #route(config: Config): void {
    const plans = planDeliveries(config);
    this.#intake.follow(config, plans);
    this.#plans = plans;
    this.#inputDescriptors = undefined;
    this.descriptors.trim();
    this.config = config;
    this.spool.space.limits = config.spool;
    this.spool.changed.notify();
  }

  async #startDeliveries(except: readonly string[] = []): Promise<void> {
    this.#outputs = outputsOf(this.config).map((output) => writesTo(output, this.config.baseDir));
    if (this.options.deliver === false) return;
    const plans = this.#plans.filter(({ destination }) => !except.includes(destination));
    await this.#deliveries.follow(plans, this.config);
  }

  #exclusively<T>(destinations: readonly string[], task: (signal: AbortSignal) => Promise<T>): Promise<T> {
    const { signal } = this.#closing;
    return this.#mutex.run(async () => {
      if (signal.aborted) throw new Error('the pipeline is stopping');
      await this.#startDeliveries(destinations);
      try {
        return await task(signal);
      } finally {
        await this.#startDeliveries();
      }
    });
  }

  #backlogOf({ backlog, plan }: Delivery): number {
    return backlog.records + this.spool.ledger.backlog(waitingRoomOf(plan.destination)).records;
  }

  #owes(delivery: Delivery): boolean {
    const isFed = this.#replays?.feeds(delivery.plan.destination) ?? false;
    return this.#backlogOf(delivery) > 0 || !delivery.progress.idle || isFed;
  }

  /** Hands over the backlogs of queues whose `delivery` has changed, and names those that no sink is left for. */
  #handOverBacklogs(): void {
    const { signal } = this.#closing;
    this.#handovers = this.#mutex
      .run(async () => {
        await this.spool.flush(); // The last records under the old names may still be on their way.
        for (const [from, to] of findHandovers(this.#plans, this.spool.ledger))
          await moveBacklog(this.spool, from, to, signal);
        if (!signal.aborted) this.#reportOrphans();
      })
      .catch(() => {}); // The spool has closed, and the next start goes on from here.
  }

  #reportOrphans(): void {
    for (const [name, { state, backlog }] of Object.entries(this.status().sinks)) {
      if (state !== 'removed' || backlog === 0) continue;
      const what = formatCount(backlog, 'record');
      this.options.report.say(
        `${name} has left the config and is still owed ${what}; see "topiclog backlog --help"`,
      );
    }
  }
}
