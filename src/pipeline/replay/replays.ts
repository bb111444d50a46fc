// The replays of a spool. The owner runs them, so they outlast the commands that ask for them.
import { QueryError } from '../../search/query.js';
import { retainedOf } from '../../spool/retaining.js';
import { describeError } from '../../support/text.js';
import { formatCount } from '../../support/units.js';
import { Mutex, within } from '../../support/wait.js';
import { RequestError } from '../backlogs.js';
import { planFor, unknownSink } from '../plans.js';
import { deadBytesOf, Replay, type ReplayParts } from './replay.js';
import { REPLAYS, type ReplayOrder, START, type StoredReplay, storedReplays } from './state.js';

/** Each has a search's buffers. */
const MAX_UNFINISHED = 4;
/** Of those that no command has told of. */
const MAX_FINISHED = 16;
const PROGRESS_MS = 200;
/** How long after the last replay its copies may still be on the disk. */
const LINGER_MS = 15_000;

export interface ReplayProgress {
  stored: StoredReplay;
  /** How much of its input it has read, from 0 to 1. */
  share: number;
  obstacle?: string;
  /** False if the answer comes from a command that owns the spool. */
  delivers: boolean;
  /** The replay that the same command had begun before, as it was found. */
  earlier?: StoredReplay;
}

interface Run {
  stop: AbortController;
  /** It never rejects. */
  done: Promise<void>;
  error?: unknown;
}

export class Replays {
  readonly #all = new Map<string, Replay>();
  readonly #runs = new Map<Replay, Run>();
  readonly #mutex = new Mutex();
  #linger: NodeJS.Timeout | undefined;
  #stopped = false;

  constructor(private readonly parts: ReplayParts) {
    for (const stored of storedReplays(parts.spool.ledger))
      this.#all.set(stored.order.id, new Replay(stored, parts));
    this.#holdRoom();
  }

  /** When one last got on, by `performance.now`. */
  get progressAt(): number {
    return Math.max(...Array.from(this.#runs.keys(), ({ progressAt }) => progressAt));
  }

  /** Whether more is on its way to a destination. */
  feeds(destination: string): boolean {
    return [...this.#runs.keys()].some(({ plan }) => plan?.destination === destination);
  }

  /** Runs those that an earlier owner left unfinished. */
  resume(): void {
    for (const replay of this.#unfinished) {
      const { order, records } = replay.stored;
      this.parts.report.say(
        `replay ${order.id} to ${order.to} goes on after ${formatCount(records, 'record')}`,
      );
      this.#run(replay);
    }
  }

  /** Begins a replay, unless the same command has one already, and follows it. */
  async *start(order: ReplayOrder): AsyncGenerator<ReplayProgress> {
    const earlier = await this.#add(order);
    for await (const progress of this.follow(order.id)) yield { ...progress, earlier };
  }

  /** Returns the one that has its id, if there is one. */
  #add(order: ReplayOrder): Promise<StoredReplay | undefined> {
    const { spool, plans, config } = this.parts;
    return this.#mutex.run(async () => {
      const known = this.#all.get(order.id);
      if (known) {
        await known.store({ unattended: false });
        return known.stored;
      }
      const plan = planFor(plans(), order.to);
      if (!plan) throw new RequestError(unknownSink(plans(), order.to));
      if (this.#unfinished.length >= MAX_UNFINISHED)
        throw new RequestError(
          `${MAX_UNFINISHED} replays are unfinished already; see "topiclog replay --list"`,
        );
      const finished = [...this.#all.values()].filter(({ stored }) => stored.finished);
      if (finished.length >= MAX_FINISHED) await this.#forget(finished[0]);

      // From here on the cursors alone say what is retained.
      await spool.retention?.trim(true);
      const { ledger } = spool;
      const queues = order.files
        ? []
        : order.query.queue
          ? [order.query.queue]
          : Object.keys(config().queues);
      const retaining = queues.map(retainedOf).filter((each) => ledger.backlog(each).records > 0);
      const replay = new Replay(
        {
          order,
          startedAt: Date.now(),
          before: ledger.next,
          cursors: Object.fromEntries(retaining.map((each) => [each, ledger.cursor(each).next])),
          deadBytes: deadBytesOf(spool, plan),
          place: START,
          records: 0,
          bytes: 0,
          gaps: [],
          failed: false,
          finished: false,
          unattended: false,
        },
        this.parts,
      );
      this.#all.set(order.id, replay);
      this.#holdRoom();
      // Its search reads the cursors from the disk.
      await spool.save();
      await replay.store({});
      return undefined;
    });
  }

  /** Runs it if need be, and tells how it does until it has finished or stopped. Throws if it fails. */
  async *follow(id: string): AsyncGenerator<ReplayProgress> {
    const replay = this.#get(id);
    const run = replay.stored.finished ? undefined : this.#run(replay);
    for (let isOver = false, waitMs = 0; !isOver; waitMs = PROGRESS_MS) {
      isOver = !run || (await within(waitMs, run.done));
      const { stored, share, obstacle } = replay;
      if (run?.error) throw run.error;
      if (!stored.finished && !this.#all.has(id)) throw new Error(`replay ${id} was cancelled`);
      yield { stored, share, obstacle, delivers: this.parts.delivers };
    }
  }

  /** A command has told its user of the replay's end, or that it goes on by itself. */
  dismiss(id: string): Promise<boolean> {
    return this.#mutex.run(async () => {
      const replay = this.#all.get(id);
      await replay?.store({ unattended: true });
      if (replay?.stored.finished) this.#all.delete(id);
      return true;
    });
  }

  /** What is in line already stays there. Returns the replay as it ended. */
  cancel(id: string): Promise<StoredReplay> {
    return this.#mutex.run(async () => {
      const replay = this.#get(id);
      this.#all.delete(id);
      await this.#halt(replay);
      await this.#forget(replay);
      return replay.stored;
    });
  }

  /** The next owner goes on with them. */
  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all([...this.#runs.keys()].map((replay) => this.#halt(replay)));
  }

  get #unfinished(): Replay[] {
    return [...this.#all.values()].filter(({ stored }) => !stored.finished);
  }

  #get(id: string): Replay {
    const replay = this.#all.get(id);
    if (!replay) throw new RequestError(`there is no replay "${id}"; see "topiclog replay --list"`);
    return replay;
  }

  #run(replay: Replay): Run | undefined {
    if (this.#runs.has(replay) || this.#stopped) return this.#runs.get(replay);
    const stop = new AbortController();
    const run: Run = {
      stop,
      done: replay
        .run(stop.signal)
        .then(() => this.#noteEnd(replay))
        .catch(async (error) => {
          run.error = error instanceof QueryError ? new RequestError(error.message) : error;
          await this.#noteFailure(replay, error).catch(() => {}); // The spool has closed.
        })
        .finally(() => {
          this.#runs.delete(replay);
          this.#holdRoom();
          this.parts.spool.changed.notify();
        }),
    };
    this.#runs.set(replay, run);
    return run;
  }

  #noteEnd({ stored }: Replay): void {
    const { order, records, gaps, finished, unattended } = stored;
    if (finished && unattended) this.#all.delete(order.id);
    if (!finished || !this.parts.delivers) return;
    for (const message of [
      `has put ${formatCount(records, 'record')} in line`,
      ...gaps.map((gap) => `has a gap: ${gap}`),
    ])
      this.parts.report.say(`replay ${order.id} to ${order.to} ${message}`);
  }

  /** One that has done nothing is forgotten. Any other is tried again by the same command, or at the next start. */
  async #noteFailure(replay: Replay, error: unknown): Promise<void> {
    const { order, records } = replay.stored;
    if (this.parts.delivers)
      this.parts.report.say(`replay ${order.id} to ${order.to} has stopped: ${describeError(error)}`);
    if (records === 0) await this.#forget(replay);
  }

  async #halt(replay: Replay): Promise<void> {
    const run = this.#runs.get(replay);
    run?.stop.abort();
    this.parts.spool.changed.notify();
    await run?.done;
  }

  async #forget({ stored: { order } }: Replay): Promise<void> {
    this.#all.delete(order.id);
    this.#holdRoom();
    await this.parts.spool.append('upkeep', (frame) =>
      frame.change({ source: REPLAYS, checkpoints: { [order.id]: null } }),
    );
  }

  /** Keeps what is yet to be read from expiring, and from giving way to the replays' own copies. */
  #holdRoom(): void {
    const { spool } = this.parts;
    const reading = this.#unfinished.filter(({ stored }) => !stored.order.files);
    if (spool.retention)
      spool.retention.heldFrom = () => Math.min(...reading.map(({ stored }) => stored.place.after + 1));
    clearTimeout(this.#linger);
    if (this.#unfinished.length > 0) spool.space.lendsHeadroom = true;
    else this.#linger = setTimeout(() => (spool.space.lendsHeadroom = false), LINGER_MS).unref();
  }
}
