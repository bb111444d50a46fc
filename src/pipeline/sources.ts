// The running sources, kept in step with the config.
import { isDeepStrictEqual } from 'node:util';
import type { SourceConfig } from '../config/plugin-schemas.js';
import { sourceType } from '../config/plugins.js';
import { WINDOW_STATE } from '../exchange/windowed.js';
import { loadModules } from '../ingest/steps/preload.js';
import { PLAIN_KEYING } from '../record/keying.js';
import type { KeyingOptions } from '../record/options.js';
import { SourceHealth } from '../sources/health.js';
import type { Source, SourceContext } from '../sources/source.js';
import type { Spool } from '../spool/spool.js';
import { describeError } from '../support/text.js';
import { Mutex, Notifier } from '../support/wait.js';
import type { Intake } from './intake.js';

export interface SourcesParts
  extends Pick<SourceContext, 'baseDir' | 'report' | 'once' | 'isOwnOutput' | 'descriptors' | 'memory'> {
  spool: Spool;
  intake: Intake;
}

interface Running {
  /** Read at each batch, so that a change of keying or steps needs no restart. */
  options: KeyingOptions | SourceConfig;
  source?: Source;
  stopping: boolean;
  /** Its config is not yet in force, and may never be. It is kept from reading. */
  held: boolean;
  /** Set when it has ended and its input is synced. */
  readAll?: boolean;
}

type Start = (context: SourceContext) => Promise<Source>;

/** A source must be restarted when these options change. */
function ownOptions(options: object): object {
  return Object.fromEntries(
    Object.entries(options).filter(([name]) => !(name in PLAIN_KEYING) && name !== 'steps'),
  );
}

export class Sources {
  /** Notifies when a source has ended. */
  readonly ended = new Notifier();
  readonly #running = new Map<string, Running>();
  readonly #health = new Map<string, SourceHealth>();
  #configured: Readonly<Record<string, SourceConfig>> = {};

  constructor(private readonly parts: SourcesParts) {}

  /** The config's sources that are running, by name. */
  get configured(): Readonly<Record<string, SourceConfig>> {
    return this.#configured;
  }

  /** Whether a configured source is not running, as after a failed reload that could not be undone. */
  get incomplete(): boolean {
    return Object.keys(this.#configured).some((name) => !this.#running.has(name));
  }

  /** By name, for the sources that run or should. */
  get health(): ReadonlyMap<string, SourceHealth> {
    return this.#health;
  }

  /** Whether the spool, or a blocking queue, has no room. */
  get full(): boolean {
    return this.parts.spool.space.lastingShortage !== undefined || this.parts.intake.blockedBy !== undefined;
  }

  /** The sum over the sources that know their total. */
  get progress(): { done: number; total: number } {
    const sum = { done: 0, total: 0 };
    for (const { source } of this.#running.values()) {
      const { done = 0, total = 0 } = source?.progress?.() ?? {};
      sum.done += done;
      sum.total += total;
    }
    return sum;
  }

  /**
   * How the input ended, once every source that can end has, and all that they read is synced.
   * It stays undefined while a configured source never ends.
   */
  get ending(): 'read' | 'unreadable' | undefined {
    const awaited = [...this.#running].filter(
      ([name, { source }]) => source?.ended || Object.hasOwn(this.#configured, name),
    );
    const results = awaited.map(([, { readAll }]) => readAll);
    if (results.includes(undefined) || this.incomplete) return undefined;
    return results.includes(false) ? 'unreadable' : 'read';
  }

  /** Starts a source that no config names. Reloads leave it alone. */
  attach(name: string, options: KeyingOptions, start: Start): Promise<void> {
    return this.#start(name, { options, stopping: false, held: false }, start);
  }

  /**
   * Leaves unchanged sources alone. Once all have started, and before a new one reads, it calls `commit`.
   * If one cannot start, those of before run again and the error is thrown.
   */
  async follow(configs: Readonly<Record<string, SourceConfig>>, commit?: () => void): Promise<void> {
    const before = this.#configured;
    for (const name of this.#outdatedBy(configs)) {
      // Its stop would close the stream, which cannot be opened again.
      if (sourceType(before[name]).readsStdin && this.#running.get(name)?.readAll === undefined)
        throw new Error(`source "${name}" is reading stdin, so this change to it needs a restart`);
    }
    loadModules({ sources: configs, baseDir: this.parts.baseDir });
    try {
      await this.#change(configs);
      commit?.();
    } catch (error) {
      await this.#change(before).catch((again) => this.#reportStranded(describeError(again)));
      throw error;
    } finally {
      for (const [name, options] of Object.entries(this.#configured))
        Object.assign(this.#running.get(name) ?? {}, { options, held: false });
      this.parts.spool.changed.notify();
    }
  }

  async stop(): Promise<void> {
    await Promise.all([...this.#running.keys()].map((name) => this.#stop(name)));
  }

  async #start(name: string, running: Running, start: Start): Promise<void> {
    await this.parts.spool.flush(); // Its checkpoints must include all that its forerunner accepted.
    const context = this.#contextFor(name, running);
    running.source = await start(context);
    this.#health.set(name, context.health);
    this.#running.set(name, running);
    void running.source.ended?.then(async (readAll) => {
      const synced = this.parts.spool.flush().then(() => readAll);
      running.readAll = await synced.catch(() => false);
      this.ended.notify();
    });
  }

  /** The running sources that must stop for `configs` to apply. */
  #outdatedBy(configs: Readonly<Record<string, SourceConfig>>): string[] {
    const stays = (name: string): boolean =>
      Object.hasOwn(configs, name) &&
      isDeepStrictEqual(ownOptions(this.#configured[name]), ownOptions(configs[name]));
    return Object.keys(this.#configured).filter((name) => this.#running.has(name) && !stays(name));
  }

  async #change(configs: Readonly<Record<string, SourceConfig>>): Promise<void> {
    await Promise.all(this.#outdatedBy(configs).map((name) => this.#stop(name)));
    for (const name of this.#health.keys()) if (!this.#running.has(name)) this.#health.delete(name);
    this.#configured = configs;
    for (const [name, options] of Object.entries(configs)) {
      if (this.#running.has(name)) continue;
      const running = { options, stopping: false, held: true };
      const start: Start = async (context) => (await sourceType(options).load()).default(options, context);
      await this.#start(name, running, start).catch((error) => {
        throw new Error(`source "${name}" cannot start: ${describeError(error)}`, { cause: error });
      });
    }
  }

  #reportStranded(cause: string): void {
    this.parts.report.say(cause);
    for (const name of Object.keys(this.#configured).filter((each) => !this.#running.has(each))) {
      const health = new SourceHealth();
      health.failed(`it is stopped until a reload succeeds: ${cause}`);
      this.#health.set(name, health);
    }
  }

  async #stop(name: string): Promise<void> {
    const running = this.#running.get(name);
    if (!running) return;
    running.stopping = true;
    this.parts.spool.changed.notify();
    await running.source
      ?.stop()
      .catch((error) =>
        this.parts.report.say(`source "${name}" did not stop cleanly: ${describeError(error)}`),
      );
    this.#running.delete(name);
  }

  #contextFor(name: string, running: Running): SourceContext {
    const { spool, intake, ...shared } = this.parts;
    const { checkpoints } = spool.ledger;
    const isInUse = (each: string): boolean =>
      Object.hasOwn(this.#configured, each) || this.#running.has(each) || each.startsWith(WINDOW_STATE);
    const former = [...checkpoints].filter(([each]) => each !== name && !isInUse(each));
    const sources = this;
    const mayRead = (): boolean => !running.held && intake.wantsInput;
    // Callers go on one by one, so that thousands of connections do not all take the room that there is for one.
    const readers = new Mutex();
    return {
      ...shared,
      name,
      health: new SourceHealth(),
      checkpoints: new Map(checkpoints.get(name)),
      formerCheckpoints: new Map(former.flatMap(([, entries]) => [...entries])),
      get full(): boolean {
        return sources.full;
      },
      ready: () => readers.run(() => spool.changed.until(() => running.stopping || mayRead())),
      accept(lines, receipt) {
        // The bindings that this source was meant for never came, and what has a checkpoint can be read again.
        if (running.held && running.stopping && receipt?.checkpoints) return Promise.resolve();
        return intake.accept(name, receipt?.keying ?? running.options, lines, receipt);
      },
    };
  }
}
