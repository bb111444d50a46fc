// Sends one destination's records to its sinks: one sink, or all those of a shared or failover queue.
// A `consumer` sink has an outlet for each consumer that is attached, and they share its records.
//
// A batch's way from the spool to its acknowledgement:
// 1. `Feed` copies the destination's records out of the spool's frames.
// 2. `dispatch` finds a sink with room and takes a batch from the `BatchQueue`. `Progress` starts to track it.
// 3. The batch is in flight: the sink's `Outlet` calls the sink, and gets an outcome.
// 4. The sink's `Settlement` acts on the outcome. A batch to retry goes back in the queue, and a refused one
//    goes to the `PoisonDetector`. Any other is settled: delivered, postponed or made dead letters.
// 5. `Progress` moves the cursor past what is settled, and the spool may then delete it.
// `CrashGuard` stands between an outlet and its consumer, and finds a record that kills consumers.
// A sink that takes a `Bulk` reads it from the spool itself, and the queue only shows the oldest record.
// `Shedder` settles records that are past a limit, and `WaitingRoom` brings postponed ones back.
//
// Each of these writes only its own fields. Times are by `performance.now`, unless they are a record's.
import { setMaxListeners } from 'node:events';
import { ByteWriter } from '../json/byte-writer.js';
import type { BulkDelivery, Outcome, Sink, SinkContext } from '../sink.js';
import type { Amount } from '../spool/ledger.js';
import type { Spool } from '../spool/spool.js';
import { Incident } from '../support/incident.js';
import type { Reporter } from '../support/reporter.js';
import { describeError } from '../support/text.js';
import { formatCount, KiB } from '../support/units.js';
import { Alarm, Notifier, within } from '../support/wait.js';
import type { RecordBatch } from './batch.js';
import { AllWithheld, BacklogBulk } from './bulk.js';
import { CrashGuard } from './crash-guard.js';
import { COUNTED } from './destinations.js';
import { type Edit, presenter, type QueueEdits, queueEditor, redactor, type Withheld } from './edits.js';
import { Feed } from './feed.js';
import { MAX_BATCH_BYTES } from './limits.js';
import type { BacklogOptions, DeliveryMode, SinkOptions } from './options.js';
import { type Consumer, Outlet } from './outlet.js';
import { OutletGroup } from './outlet-group.js';
import type { Probe } from './poison.js';
import { Progress } from './progress.js';
import { BatchQueue } from './queue.js';
import { Settlement } from './settlement.js';
import { BURST_MS, Shedder } from './shedder.js';
import { Spacing } from './spacing.js';
import { WaitingRoom } from './waiting-room.js';

/** How long a sink gets to give up after it is told to, and again to close. */
const GIVE_UP_MS = 2000;
/** A sink with no records to try stops showing as failing this long after its backoff has ended. */
const STALE_MS = 3000;
/** A longer wait for a batch to fill keeps no process alive, and is broken this often to see if the spool is full. */
const LONG_WAIT_MS = 2000;
/** How far the queue reads ahead for a sink that takes bulks. */
const HEAD_BYTES = 256 * KiB;

export interface DeliveryPlan<Options extends SinkOptions = SinkOptions> extends BacklogOptions {
  destination: string;
  mode: DeliveryMode;
  edits: QueueEdits;
  sinks: readonly { id: string; options: Options }[];
}

export interface DeliveryParts<Options extends SinkOptions> {
  spool: Spool;
  report: Reporter;
  bufferBytes(): number;
  isPaused(sink: string): boolean;
  /** Whether consumers attach to this sink, so that there is nothing to open. */
  takesConsumers(options: Options): boolean;
  openSink(
    options: Options,
    context: Pick<SinkContext, 'id' | 'spoolDir' | 'exclusive' | 'checkpoint' | 'saveCheckpoint'>,
  ): Promise<Sink>;
}

export class Delivery<Options extends SinkOptions = SinkOptions> {
  readonly group: OutletGroup;
  readonly progress: Progress;
  /** How often one of the queue's steps has failed on a record. */
  failedSteps = 0;
  readonly stepFailures = new Incident();
  readonly #queue: BatchQueue;
  readonly #redact: Edit;
  readonly #edit: Edit;
  readonly #shedder: Shedder;
  readonly #waitingRoom: WaitingRoom;
  /** Only where there is a consumer sink. */
  readonly #crashes: CrashGuard | undefined;
  readonly #aborting = new AbortController();
  readonly #spacing = new Spacing();
  readonly #answered = new Notifier();
  readonly #alarm = new Alarm(() => this.dispatch());
  readonly #idleAlarm = new Alarm(() => this.dispatch());
  /** Each batch that awaits its outcome, and when it was sent. */
  readonly #inFlight = new Map<RecordBatch, number>();
  #state: 'running' | 'draining' | 'stopping' | 'stopped' = 'running';
  /** A batch that starts below this sequence number does not wait to be filled. */
  #dueBelow = 0;
  /** The one that is in flight, or else the one that last failed. */
  #bulk: BacklogBulk | undefined;
  #bulkProgressAt = -Infinity;

  constructor(
    readonly plan: DeliveryPlan<Options>,
    private readonly parts: DeliveryParts<Options>,
  ) {
    const { spool, report } = parts;
    const { destination } = plan;
    this.group = new OutletGroup(
      plan.mode,
      plan.sinks.map(({ id }) => id),
    );
    const dispatch = (): void => this.dispatch();
    const progress = new Progress(spool, destination, dispatch);
    const bufferBytes = (): number =>
      Math.min(parts.bufferBytes(), this.outlets[0]?.bulk ? HEAD_BYTES : Infinity);
    const queue = new BatchQueue(spool, new Feed(spool, destination, bufferBytes, dispatch), progress);
    this.progress = progress;
    this.#queue = queue;
    this.#redact = redactor(plan.edits.redact);
    this.#edit = queueEditor(plan.edits, report, (count, cause) => {
      this.failedSteps += count;
      this.stepFailures.note(count, cause);
    });
    this.#waitingRoom = new WaitingRoom(spool, destination, plan.sinks[0].options.retry);
    this.#shedder = new Shedder(plan, queue, progress, report);
    if (plan.sinks.some(({ options }) => parts.takesConsumers(options)))
      this.#crashes = new CrashGuard(progress);
    setMaxListeners(0, this.#aborting.signal); // Each batch in flight may listen.
    for (const sink of plan.sinks) if (!parts.takesConsumers(sink.options)) this.#addOutlet(sink);
    for (const outlet of this.outlets) this.#open(outlet);
  }

  get outlets(): readonly Outlet[] {
    return this.group.outlets;
  }

  /** Of its oldest records, by `ttl` or `maxSize`. */
  get drops(): Incident {
    return this.#shedder.drops;
  }

  get backlog(): Amount {
    return this.progress.backlog;
  }

  /** Whether a postponed record is still undelivered, in the waiting room or back in the queue. */
  get hasPostponed(): boolean {
    return this.#waitingRoom.inUse;
  }

  /** When the oldest record in flight, or else the next in the queue, was accepted. */
  get oldestAcceptedAt(): number | undefined {
    const times = [...this.#inFlight.keys(), this.#queue.peek()].flatMap(
      (batch) => batch?.waitingSince(0) ?? [],
    );
    return times.length > 0 ? Math.min(...times) : undefined;
  }

  /** When a sink that has not failed last got on with a bulk, which settles nothing until its end. */
  get bulkProgressAt(): number {
    return this.#bulkProgressAt;
  }

  get #isStopping(): boolean {
    return this.#state === 'stopping' || this.#state === 'stopped';
  }

  /** Gives the consumer a share of the sink's records. Does nothing unless the plan has such a consumer sink. */
  attach(id: string, consumer: Consumer): void {
    const sink = this.plan.sinks.find((each) => each.id === id && this.parts.takesConsumers(each.options));
    if (sink && !this.#isStopping) this.#open(this.#addOutlet(sink, consumer));
  }

  /** The consumer gets no more, and must answer the batches that it holds at once. */
  detach(consumer: Consumer): void {
    if (consumer.died) this.#crashes?.died();
    for (const outlet of this.outlets) outlet.detached ||= outlet.consumer === consumer;
    this.dispatch();
  }

  /** From now on no batch waits to be filled. */
  hurry(): void {
    if (this.#state === 'running') this.#state = 'draining';
    this.dispatch();
  }

  /** The records that are stored now do not wait for their batches to be filled. */
  sendStored(): void {
    this.#dueBelow = this.parts.spool.ledger.next;
    this.dispatch();
  }

  /** Gives every sink that has room its next batch. Called whenever anything has changed. */
  dispatch(): void {
    if (this.#isStopping) return;
    const now = performance.now();
    this.#shed(now); // First, since it may drop the record that was to decide about a suspect.
    this.#reviewSuspects();
    this.#removeDetached();
    const fillMs = this.#sendReady(now);
    const waitsLong = fillMs > LONG_WAIT_MS && fillMs < Infinity;
    const shedMs = this.#shed(now);
    const delayMs = Math.min(waitsLong ? Infinity : Math.min(fillMs, shedMs), this.#shortestBackoff(now));
    // Nothing tells the shedder when the spool fills up with other destinations' records, so it polls.
    const pollMs = this.#shedder.hasLimits && this.#inFlight.size > 0 ? BURST_MS : Infinity;
    if (this.#queue.exhausted) this.#dropUnreadable();
    // With every sink paused, a `ttl` would only send replayed records back, over and over.
    if (this.outlets.length === 0 || this.outlets.some(({ paused }) => !paused)) this.#waitingRoom.check();
    const waitMs = waitsLong ? Math.min(LONG_WAIT_MS, shedMs) : Infinity;
    this.#idleAlarm.set(Math.min(this.#clearStaleFailures(now), waitMs), { keepAlive: false });
    this.#alarm.set(Math.min(delayMs, pollMs), { keepAlive: true });
  }

  /** Waits up to `graceMs` for the batches in flight. Whatever has no outcome by then stays in the spool. */
  async stop(graceMs: number): Promise<void> {
    this.#state = 'stopping';
    this.#alarm.cancel();
    this.#idleAlarm.cancel();
    this.#queue.feed.close();
    const answered = this.#answered.until(() => this.outlets.every((outlet) => outlet.busy === 0));
    await within(graceMs, answered);
    for (const { consumer } of this.outlets) if (consumer) this.detach(consumer);
    this.#aborting.abort();
    await within(GIVE_UP_MS, answered);
    await within(GIVE_UP_MS, Promise.all(this.outlets.map((outlet) => outlet.close())));
    this.#state = 'stopped';
    await this.#waitingRoom.close();
    await this.#crashes?.stop();
    await this.progress.flush().catch(() => {}); // The spool cannot be written: the records come again.
  }

  #addOutlet({ id, options }: DeliveryPlan<Options>['sinks'][number], consumer?: Consumer): Outlet {
    const { plan, parts, progress } = this;
    const { report, isPaused } = parts;
    const redact = this.#redact;
    const crashes = this.#crashes;
    const saveCheckpoint = async (checkpoint: unknown): Promise<void> => {
      if (this.#state === 'stopped') throw new Error('the sink was stopped');
      await progress.saveCheckpoint(id, outlet.acceptCheckpoint(checkpoint));
    };
    const exclusive = plan.mode === 'each' && !consumer;
    const stored = (): unknown => progress.cursor.checkpoints[id];
    const open = async (): Promise<Sink> =>
      (consumer && crashes?.watch(consumer)) ??
      parts.openSink(options, {
        id,
        spoolDir: parts.spool.dir,
        exclusive,
        checkpoint: stored(),
        saveCheckpoint,
      });
    const present = presenter(this.#edit, options);
    const outlet: Outlet = new Outlet(id, {
      consumer,
      room: consumer && crashes && (() => crashes.roomOf(consumer, outlet.busy > 0)),
      retry: options.retry,
      report,
      isPaused,
      exclusive,
      stored,
      open,
      present,
    });
    const onAccepted = (): void => {
      for (const { detector } of this.group.settlements) detector.release(); // This sink may take what others refused.
    };
    const common = {
      report,
      destination: plan.destination,
      queue: this.#queue,
      progress,
      redact,
      onAccepted,
    };
    this.group.add(new Settlement(outlet, common));
    return outlet;
  }

  /** Must follow `#reviewSuspects`, which puts their suspects back in the queue. */
  #removeDetached(): void {
    for (const outlet of this.outlets.filter(({ detached, busy }) => detached && busy === 0)) {
      this.group.remove(outlet);
      this.#storeLastError(outlet.id);
    }
  }

  #storeLastError(sink: string): void {
    this.parts.spool.setLastError(sink, this.group.outletOf(sink)?.lastError);
  }

  /** Returns how soon a batch that is still filling is due. */
  #sendReady(now: number): number {
    const queue = this.#queue;
    for (let settlement = this.group.next(now); settlement; settlement = this.group.next(now)) {
      const { outlet, detector } = settlement;
      detector.skipSuspects();
      const next = queue.peek();
      if (!next) {
        this.#reviewSuspects(); // The last records may just have been skipped.
        if (queue.peek()) continue;
        break;
      }
      if (!outlet.isOpen) {
        this.#open(outlet);
        continue;
      }
      if (outlet.bulk) return this.#sendBulkIfDue(next, outlet, outlet.bulk, now);
      const records = Math.min(outlet.maxRecords, detector.maxRecords);
      const count = next.fitting({ records, bytes: Math.min(outlet.limits.bytes, outlet.batchSize.bytes) });
      const full = !queue.canGrow(next) || count < next.count || count === records;
      if (!full && outlet.wantsFullBatches && queue.feed.behind) break; // More is being read.
      const dueInMs = full ? 0 : this.#timeToFill(next, outlet, now);
      if (dueInMs > 0) return dueInMs;
      const batch = queue.take(full && outlet.wantsFullBatches ? count : Math.min(count, this.#fairShare()));
      this.group.tookTurn(outlet);
      this.#spacing.sent(batch.offset(batch.count), now);
      void this.#whileBusy(outlet, this.#send(batch, settlement));
    }
    return Infinity;
  }

  /** Returns how soon it is due, if not yet. A bulk leaves most of the spool free for the input that comes meanwhile. */
  #sendBulkIfDue(oldest: RecordBatch, outlet: Outlet, sink: BulkDelivery, now: number): number {
    if (outlet.busy > 0) return Infinity;
    const { spool } = this.parts;
    const full = this.backlog.bytes >= Math.min(sink.bytes, spool.space.limits.maxSize / 3);
    const dueInMs = full ? 0 : this.#timeToFill(oldest, outlet, now);
    if (dueInMs > 0) return dueInMs;
    if (this.#bulk?.first !== oldest.sequence(0)) {
      const output = new ByteWriter(0);
      this.#bulk = new BacklogBulk(oldest.sequence(0), {
        spool,
        destination: this.plan.destination,
        maxBytes: sink.bytes,
        signal: this.#aborting.signal,
        present: (batch, withhold) => outlet.present(batch, output, withhold),
        progressed: () => {
          outlet.progressed();
          if (outlet.failures === 0) this.#bulkProgressAt = performance.now();
        },
      });
    }
    void this.#whileBusy(outlet, this.#sendBulk(this.#bulk, outlet, sink));
    return Infinity;
  }

  async #sendBulk(bulk: BacklogBulk, outlet: Outlet, sink: BulkDelivery): Promise<void> {
    const { signal } = this.#aborting;
    try {
      await sink.deliver(bulk, signal).catch((error) => {
        if (!(error instanceof AllWithheld)) throw error;
      });
      if (bulk.span.records === 0) throw new Error('the sink read none of its records');
    } catch (error) {
      outlet.retried += bulk.span.records;
      if (!signal.aborted) outlet.failed(describeError(error));
      return;
    }
    if (this.#state === 'stopped') return;
    this.#bulk = undefined;
    outlet.succeeded();
    const { span, given, withheld } = bulk;
    const settlement = this.group.settlements[this.outlets.indexOf(outlet)];
    const counts = {
      [COUNTED.delivered(outlet.id)]: given,
      [COUNTED.rejected(outlet.id)]: span.records - given,
    };
    this.#queue.pass(
      span,
      counts,
      withheld.map(({ batch, reasons }) => settlement.asDeadLetters(batch, reasons)),
    );
    if (this.#isStopping) this.#queue.feed.close();
  }

  /** Decides what becomes of the records that the sinks have refused, which may take a probe. */
  #reviewSuspects(): void {
    for (const settlement of this.group.settlements) {
      const { outlet, detector } = settlement;
      if (!outlet.inService) detector.interrupted();
      if (!outlet.inService || outlet.busy > 0) continue;
      const probe = detector.review({
        drained: this.#inFlight.size === 0 && this.#queue.exhausted,
        draining: this.#state === 'draining',
        hasAlternative: this.group.hasAlternative(outlet),
      });
      if (probe) void this.#whileBusy(outlet, this.#sendProbe(probe, settlement));
    }
  }

  /** A failing sink that gets no records cannot show that it has recovered. Returns how soon to look again. */
  #clearStaleFailures(now: number): number {
    let delayMs = Infinity;
    for (const outlet of this.outlets) {
      if (this.progress.idle && !this.hasPostponed) outlet.clearPostponed();
      const failing = outlet.failures > 0 && outlet.busy === 0 && !outlet.ended;
      if (failing && (this.#queue.exhausted || this.group.hasAlternative(outlet))) {
        const staleInMs = outlet.retryAt + STALE_MS - now;
        if (staleInMs > 0) delayMs = Math.min(delayMs, staleInMs);
        else if (outlet.isOpen) outlet.clearFailure();
        else if (!outlet.paused) this.#open(outlet);
      }
      if (outlet.busy === 0) this.#storeLastError(outlet.id);
    }
    return delayMs;
  }

  #open(outlet: Outlet): void {
    const opened = outlet.open().then(() => this.#fitFeed());
    void this.#whileBusy(outlet, opened);
  }

  /** Makes room in the feed for the largest batch that a sink asks for. */
  #fitFeed(): void {
    const open = this.outlets.filter((outlet) => outlet.isOpen);
    if (open.length === 0 || this.#isStopping) return;
    const strict = open.filter((outlet) => outlet.wantsFullBatches);
    const limits = (strict.length > 0 ? strict : open).map((outlet) => outlet.limits);
    const bytes = Math.max(...limits.map((each) => each.bytes));
    this.#queue.reshape({
      records: Math.max(...limits.map((each) => each.records)),
      bytes,
      reserveBytes: strict.length > 0 ? Math.min(bytes, MAX_BATCH_BYTES) : 0,
    });
  }

  /** How long a batch waits for more records. It never waits so long that records are dropped or input pauses. */
  #timeToFill(batch: RecordBatch, { limits, needsOrder }: Outlet, now: number): number {
    const { ttl = Infinity, maxSize = Infinity } = this.plan;
    const { feeder, space } = this.parts.spool;
    const spacedMs = this.#spacing.dueAt(batch.offset(batch.count), feeder.fanOut, needsOrder) - now;
    if ((limits.waitMs === 0 && spacedMs <= 0) || this.#state !== 'running') return 0;
    if (this.backlog.bytes >= maxSize / 2 || space.full || batch.sequence(0) < this.#dueBelow) return 0;
    const waitedMs = Date.now() - batch.storedAt(0);
    if (waitedMs < 0) return 0; // The clock was set back.
    return Math.min(
      Math.max(limits.waitMs - waitedMs, spacedMs),
      batch.waitingSince(0) + ttl / 2 - Date.now(),
    );
  }

  #shortestBackoff(now: number): number {
    if (this.#queue.exhausted) return Infinity;
    return Math.min(...this.outlets.map(({ retryAt }) => (retryAt > now ? retryAt - now : Infinity)));
  }

  /** The sinks of a shared queue get several turns each, even in one burst, so that a fast one can take more. */
  #fairShare(): number {
    const burst = this.group.takesTurns ? this.#queue.burst : 0;
    return burst > 0 ? Math.ceil(burst / (2 * this.outlets.length)) : Infinity;
  }

  async #whileBusy(outlet: Outlet, work: Promise<void>): Promise<void> {
    await outlet.whileBusy(work, () => this.dispatch());
    if (this.#state !== 'stopped') this.#storeLastError(outlet.id);
    this.#answered.notify();
    this.dispatch();
    this.parts.spool.changed.notify();
  }

  async #send(batch: RecordBatch, settlement: Settlement): Promise<void> {
    const { outlet, detector } = settlement;
    this.#inFlight.set(batch, performance.now());
    const attempt = detector.begin();
    const outcome = await this.#deliver(batch, outlet);
    const wasDropped = !this.#inFlight.delete(batch);
    if (outcome && !wasDropped) settlement.settle(batch, attempt, outcome);
    else if (outcome?.kind === 'retry') outlet.failed(outcome.reason, outcome.afterMs);
  }

  async #sendProbe(probe: Probe, settlement: Settlement): Promise<void> {
    const { signal } = this.#aborting;
    const batch =
      probe.kind === 'duplicate' ? probe.batch : await this.#queue.copyForProbe(probe.kind, signal);
    if (!batch || signal.aborted) return;
    const attempt = settlement.detector.begin();
    const outcome = await this.#deliver(batch, settlement.outlet);
    if (outcome) settlement.settleProbe(probe, batch, attempt, outcome);
  }

  /** Gives no outcome if a stop has cut the request short. */
  async #deliver(batch: RecordBatch, outlet: Outlet): Promise<Outcome | Withheld | undefined> {
    const outcome = await outlet.deliver(batch, this.#aborting.signal);
    const cutShort = this.#aborting.signal.aborted && outcome.kind === 'retry';
    return this.#state === 'stopped' || cutShort ? undefined : outcome;
  }

  /** Drops what is past `ttl` or `maxSize`, and returns how soon there may be more to drop. */
  #shed(now: number): number {
    if (!this.#shedder.hasLimits) return Infinity;
    // A bulk in flight is still at the head of the queue.
    if (this.outlets.some(({ bulk, busy }) => bulk && busy > 0)) return Infinity;
    const { space, ledger } = this.parts.spool;
    let inFlightBytes = 0;
    for (const [batch, sentAt] of this.#inFlight) {
      const blocksSpool = now - sentAt >= BURST_MS && space.full;
      if (blocksSpool && this.#shedder.dropInFlight(batch, ledger.backlog(this.plan.destination).bytes))
        this.#inFlight.delete(batch);
      else inFlightBytes += batch.bytes.length;
    }
    const keepsUp = this.outlets.some((outlet) => outlet.healthy && outlet.silentFor(now) < BURST_MS);
    const needsOrder = this.outlets.some((outlet) => outlet.healthy && outlet.needsOrder);
    return this.#shedder.shed(this.backlog.bytes - inFlightBytes, keepsUp, needsOrder);
  }

  /** What is still owed when the feed has read everything was in a damaged part of the spool. */
  #dropUnreadable(): void {
    const lost = this.progress.idle ? this.progress.dropAll(this.#queue.feed.next, 'damaged') : 0;
    if (lost > 0)
      this.parts.report.say(
        `${this.plan.destination} lost ${formatCount(lost, 'record')} to damage in the spool`,
      );
  }
}
