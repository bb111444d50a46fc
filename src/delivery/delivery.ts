// Hands one destination's records to its sinks: one sink, or all those of a shared or failover queue.
import { setMaxListeners } from 'node:events';
import type { Outcome, Sink, SinkContext } from '../sink.js';
import type { Amount } from '../spool/ledger.js';
import type { Spool } from '../spool/spool.js';
import type { Reporter } from '../support/reporter.js';
import { formatCount } from '../support/units.js';
import { MAX_TIMER_MS, Notifier, within } from '../support/wait.js';
import type { RecordBatch } from './batch.js';
import { presenter, redactor } from './edits.js';
import { Feed } from './feed.js';
import { type Head, JobQueue } from './job-queue.js';
import { MAX_BATCH_BYTES } from './limits.js';
import type { BacklogOptions, DeliveryMode, SinkOptions } from './options.js';
import { Outlet, storable } from './outlet.js';
import type { Probe } from './poison.js';
import { type Job, Progress } from './progress.js';
import { Settlement } from './settlement.js';
import { BURST_MS, Shedder } from './shedder.js';
import { WaitingRoom } from './waiting-room.js';

/** How long a sink gets to give up after it is told to, and again to close. */
const GIVE_UP_MS = 2000;
/** With more destinations than this in a frame, each of them spaces its small batches out. */
const FEW_DESTINATIONS = 8;
const MAX_SPACING_MS = 500;
/** A failure is out of date once its pause has been over for this long, with nothing to try the sink on. */
const STALE_MS = 3000;

export interface DeliveryPlan<Options extends SinkOptions = SinkOptions> extends BacklogOptions {
  destination: string;
  mode: DeliveryMode;
  redact: readonly string[];
  sinks: readonly { id: string; options: Options }[];
}

export interface DeliveryParts<Options extends SinkOptions> {
  spool: Spool;
  report: Reporter;
  chunkBytes: number;
  openSink(
    sink: { id: string; options: Options },
    stored: Pick<SinkContext, 'checkpoint' | 'saveCheckpoint'>,
  ): Promise<Sink>;
}

export class Delivery<Options extends SinkOptions = SinkOptions> {
  readonly outlets: Outlet[];
  readonly progress: Progress;
  readonly settlement: Settlement;
  readonly #queue: JobQueue;
  readonly #shedder: Shedder;
  readonly #waitingRoom: WaitingRoom;
  readonly #aborting = new AbortController();
  readonly #answered = new Notifier();
  /** The jobs that await an answer, and since when. Times here are by `performance.now`, which never jumps. */
  readonly #underWay = new Map<Job, number>();
  #state: 'running' | 'hurrying' | 'stopping' | 'stopped' = 'running';
  #turn = 0;
  #lastSentAt = -Infinity;
  #timer: NodeJS.Timeout | undefined;
  #wakeAt = Infinity;
  #recheck: NodeJS.Timeout | undefined;

  constructor(
    readonly plan: DeliveryPlan<Options>,
    private readonly parts: DeliveryParts<Options>,
  ) {
    const { spool, report } = parts;
    const { destination } = plan;
    const dispatch = (): void => this.dispatch();
    const redact = redactor(plan.redact);
    const progress = new Progress(spool, destination, dispatch);
    this.progress = progress;
    this.#queue = new JobQueue(spool, new Feed(spool, destination, parts.chunkBytes, dispatch), progress);
    this.#waitingRoom = new WaitingRoom(spool, destination, plan.sinks[0].options.retry);
    const shared = { spool, report, destination, queue: this.#queue, progress };
    this.settlement = new Settlement({ ...shared, redact });
    this.#shedder = new Shedder(plan, shared);
    setMaxListeners(0, this.#aborting.signal); // Each batch under way may listen.
    this.outlets = plan.sinks.map(({ id, options }) => {
      const saveCheckpoint = async (checkpoint: unknown): Promise<void> => {
        if (this.#state === 'stopped') throw new Error('the sink was stopped');
        await progress.saveCheckpoint(id, storable(checkpoint));
      };
      const open = (): Promise<Sink> =>
        parts.openSink({ id, options }, { checkpoint: progress.cursor.checkpoints[id], saveCheckpoint });
      return new Outlet({ id, retry: options.retry, report, open, present: presenter(redact, options) });
    });
    for (const outlet of this.outlets) this.#open(outlet);
  }

  /** What is owed and not yet settled, without postponed records. */
  get backlog(): Amount {
    const { records, bytes } = this.parts.spool.ledger.backlog(this.plan.destination);
    const { ahead } = this.progress;
    return { records: Math.max(0, records - ahead.records), bytes: Math.max(0, bytes - ahead.bytes) };
  }

  /** Whether a postponed record is still undelivered, in the waiting room or back in line. */
  get postpones(): boolean {
    return this.#waitingRoom.inUse;
  }

  /** When the oldest record in hand was accepted. */
  get oldestAcceptedAt(): number | undefined {
    const batches = [...this.#underWay.keys(), this.#queue.peek()].flatMap((each) => each?.batch ?? []);
    return batches.length > 0 ? Math.min(...batches.map((batch) => batch.acceptedAt(0))) : undefined;
  }

  set chunkBytes(bytes: number) {
    this.#queue.feed.chunkBytes = bytes;
  }

  /** From now on no batch waits to be filled. */
  hurry(): void {
    if (this.#state === 'running') this.#state = 'hurrying';
    this.dispatch();
  }

  /** Gives every sink that has room its next batch. Called whenever anything has changed. */
  dispatch(): void {
    if (this.#state === 'stopping' || this.#state === 'stopped') return;
    const now = performance.now();
    this.#shed(now); // First, since it may take away the last record that a suspect was waiting on.
    this.#reviewSuspects();
    const delayMs = Math.min(this.#handOut(now), this.#shed(now), this.#shortestRest(now));
    // Nothing here hears when the spool fills up with others' records.
    const lookAgainMs = this.#shedder.hasLimits && this.#underWay.size > 0 ? BURST_MS : Infinity;
    if (this.#queue.exhausted) this.#noteLoss();
    this.#waitingRoom.check();
    this.#recheckFailures(now);
    this.#setAlarm(now, Math.min(delayMs, lookAgainMs));
  }

  /** Waits up to `graceMs` for answers that are on their way. Whatever has none stays in the spool. */
  async stop(graceMs: number): Promise<void> {
    this.#state = 'stopping';
    clearTimeout(this.#timer);
    clearTimeout(this.#recheck);
    this.#queue.feed.close();
    const answered = this.#answered.until(() => this.outlets.every((outlet) => outlet.busy === 0));
    await within(graceMs, answered);
    this.#aborting.abort();
    await within(GIVE_UP_MS, answered);
    await within(GIVE_UP_MS, Promise.all(this.outlets.map((outlet) => outlet.close())));
    this.#state = 'stopped';
    await this.#waitingRoom.close();
    await this.progress.flushed().catch(() => {}); // The spool cannot be written: the records come again.
  }

  /** Returns how soon a batch that is still filling is due. */
  #handOut(now: number): number {
    for (let outlet = this.#nextOutlet(now); outlet; outlet = this.#nextOutlet(now)) {
      const detector = this.settlement.detectorOf(outlet);
      detector.skipSuspects();
      const head = this.#queue.peek();
      if (!head) {
        this.#reviewSuspects(); // The last records may just have been skipped.
        if (this.#queue.peek()) continue;
        break;
      }
      if (!outlet.isOpen) {
        this.#open(outlet);
        continue;
      }
      const records = Math.min(outlet.limits.records, detector.maxRecords);
      const count = head.batch.fitting({
        records,
        bytes: Math.min(outlet.limits.bytes, outlet.batchSize.bytes),
      });
      const full = head.complete || count < head.batch.count || count === records;
      if (!full && outlet.wantsFullBatches && this.#queue.feed.behind) break; // More is being read.
      const dueInMs = full ? 0 : this.#timeToFill(head, outlet, now);
      if (dueInMs > 0) return dueInMs;
      const job = this.#queue.take(
        full && outlet.wantsFullBatches ? count : Math.min(count, this.#share(head)),
      );
      this.#turn = this.outlets.indexOf(outlet) + 1;
      this.#lastSentAt = now;
      void this.#occupy(outlet, this.#send(job, outlet));
    }
    return Infinity;
  }

  /** Decides what becomes of the records that the sinks have refused, which may take a probe. */
  #reviewSuspects(): void {
    for (const outlet of this.outlets) {
      const detector = this.settlement.detectorOf(outlet);
      if (!outlet.inService) detector.interrupted();
      if (!outlet.inService || outlet.busy > 0) continue;
      const probe = detector.review({
        drained: this.#underWay.size === 0 && this.#queue.exhausted,
        hurrying: this.#state === 'hurrying',
        hasAlternative: this.#hasAlternative(outlet),
      });
      if (probe) void this.#occupy(outlet, this.#sendProbe(probe, outlet));
    }
  }

  #hasAlternative(outlet: Outlet): boolean {
    return this.outlets.some((other) => other !== outlet && other.healthy);
  }

  /** A failing sink that gets no records cannot show that it has recovered, so its failure must not stand for ever. */
  #recheckFailures(now: number): void {
    let dueAt = Infinity;
    for (const outlet of this.outlets) {
      if (this.progress.idle && !this.postpones) outlet.lastPostponed = undefined;
      const failing = outlet.failures > 0 && outlet.busy === 0 && !outlet.ended;
      if (failing && (this.#queue.exhausted || this.#hasAlternative(outlet))) {
        const staleAt = outlet.restsUntil + STALE_MS;
        if (now < staleAt) dueAt = Math.min(dueAt, staleAt);
        else if (outlet.isOpen) outlet.forgetFailure();
        else if (!outlet.paused) this.#open(outlet);
      }
      if (outlet.busy === 0) this.parts.spool.setLastError(outlet.id, outlet.lastError);
    }
    clearTimeout(this.#recheck);
    if (dueAt < Infinity)
      this.#recheck = setTimeout(
        () => this.dispatch(),
        Math.min(Math.ceil(dueAt - now), MAX_TIMER_MS),
      ).unref();
  }

  #open(outlet: Outlet): void {
    void this.#occupy(
      outlet,
      outlet.open().then(() => this.#fitFeed()),
    );
  }

  /** Makes room for the largest batch that a sink asks for. */
  #fitFeed(): void {
    const open = this.outlets.filter((outlet) => outlet.isOpen);
    if (open.length === 0 || this.#state === 'stopping' || this.#state === 'stopped') return;
    const demanding = open.filter((outlet) => outlet.wantsFullBatches);
    const limits = (demanding.length > 0 ? demanding : open).map((outlet) => outlet.limits);
    const bytes = Math.max(...limits.map((each) => each.bytes));
    this.#queue.reshape({
      records: Math.max(...limits.map((each) => each.records)),
      bytes,
      reserveBytes: demanding.length > 0 ? Math.min(bytes, MAX_BATCH_BYTES) : 0,
    });
  }

  /** A batch waits for more only while that brings it near no limit, which would drop records or pause input. */
  #timeToFill({ batch }: Head, { limits }: Outlet, now: number): number {
    const { ttl = Infinity, maxSize = Infinity } = this.plan;
    const { feeder, space } = this.parts.spool;
    // A millisecond for each destination: else every frame would cost hundreds of tiny writes and syncs.
    const spacedMs = this.#lastSentAt + Math.min(feeder.fanOut - FEW_DESTINATIONS, MAX_SPACING_MS) - now;
    if ((limits.waitMs === 0 && spacedMs <= 0) || this.#state !== 'running') return 0;
    if (this.backlog.bytes >= maxSize / 2 || space.full) return 0;
    const waitedMs = Date.now() - batch.storedAt(0);
    if (waitedMs < 0) return 0; // The clock was set back.
    return Math.min(Math.max(limits.waitMs - waitedMs, spacedMs), batch.acceptedAt(0) + ttl / 2 - Date.now());
  }

  #shortestRest(now: number): number {
    if (this.#queue.exhausted) return Infinity;
    return Math.min(
      ...this.outlets.map(({ restsUntil }) => (restsUntil > now ? restsUntil - now : Infinity)),
    );
  }

  #nextOutlet(now: number): Outlet | undefined {
    const { outlets } = this;
    const ready = (outlet: Outlet): boolean =>
      outlet.hasRoom(now) && !this.settlement.detectorOf(outlet).blocks;
    if (this.plan.mode === 'shared')
      return [...outlets.slice(this.#turn), ...outlets.slice(0, this.#turn)].find(ready);
    // A failing sink is tried again after its rest, and is passed over meanwhile. A healthy one is waited for.
    const first = outlets.find((outlet) => ready(outlet) || outlet.healthy);
    return first && ready(first) ? first : undefined;
  }

  /** Shared sinks get several turns each, even in one burst, so that a fast one can take more. */
  #share({ gathered }: Head): number {
    const divided = this.plan.mode === 'shared' && gathered > 0;
    return divided ? Math.ceil(gathered / (2 * this.outlets.length)) : Infinity;
  }

  async #occupy(outlet: Outlet, work: Promise<void>): Promise<void> {
    await outlet.occupy(work, () => this.dispatch());
    if (this.#state !== 'stopped') this.parts.spool.setLastError(outlet.id, outlet.lastError);
    this.#answered.notify();
    this.dispatch();
    this.parts.spool.changed.notify();
  }

  async #send(job: Job, outlet: Outlet): Promise<void> {
    this.#underWay.set(job, performance.now());
    const attempt = this.settlement.detectorOf(outlet).begin();
    const outcome = await this.#deliver(job.batch, outlet);
    const writtenOff = !this.#underWay.delete(job);
    if (!outcome) return;
    if (!writtenOff) this.settlement.settle(job, { outlet, attempt }, outcome);
    else if (outcome.kind === 'retry') outlet.failed(outcome.reason, outcome.afterMs);
  }

  async #sendProbe(probe: Probe, outlet: Outlet): Promise<void> {
    const { signal } = this.#aborting;
    const batch = probe.kind === 'duplicate' ? probe.batch : await this.#queue.sample(probe.kind, signal);
    if (!batch || signal.aborted) return;
    const attempt = this.settlement.detectorOf(outlet).begin();
    const outcome = await this.#deliver(batch, outlet);
    if (outcome) this.settlement.settleProbe(probe, batch, { outlet, attempt }, outcome);
  }

  /** Gives no outcome if a stop has cut the request short. */
  async #deliver(batch: RecordBatch, outlet: Outlet): Promise<Outcome | undefined> {
    const outcome = await outlet.deliver(batch, this.#aborting.signal);
    const cutShort = this.#aborting.signal.aborted && outcome.kind === 'retry';
    return this.#state === 'stopped' || cutShort ? undefined : outcome;
  }

  /** Returns how soon there may be more to drop. */
  #shed(now: number): number {
    if (!this.#shedder.hasLimits) return Infinity;
    let inHand = 0;
    for (const [job, since] of this.#underWay) {
      const overdue = now - since >= BURST_MS;
      if (overdue && this.parts.spool.space.full && this.#shedder.writeOff(job)) this.#underWay.delete(job);
      else inHand += job.batch.bytes.length;
    }
    const keepsUp = this.outlets.some((outlet) => outlet.healthy && outlet.silentFor(now) < BURST_MS);
    return this.#shedder.shed(this.backlog.bytes - inHand, keepsUp);
  }

  #noteLoss(): void {
    if (!this.progress.idle) return;
    const lost = this.progress.passAll(this.#queue.feed.next, 'damaged');
    if (lost > 0)
      this.parts.report.say(
        `${this.plan.destination} lost ${formatCount(lost, 'record')} to damage in the spool`,
      );
  }

  /** An alarm that is set for sooner stays: a dispatch too early does no harm. */
  #setAlarm(now: number, delayMs: number): void {
    if (delayMs < Infinity && now + delayMs >= this.#wakeAt) return;
    clearTimeout(this.#timer);
    this.#wakeAt = now + delayMs;
    if (delayMs === Infinity) return;
    const ring = (): void => {
      this.#wakeAt = Infinity;
      this.dispatch();
    };
    this.#timer = setTimeout(ring, Math.min(Math.ceil(delayMs), MAX_TIMER_MS));
  }
}
