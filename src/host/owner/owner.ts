// One process at a time owns a spool. It runs the pipeline, answers other processes, and follows the config file.
import type { Socket } from 'node:net';
import { readConfigText } from '../../config/file.js';
import { refreshed } from '../../config/refresh.js';
import type { Config, SourceConfig } from '../../config/schema.js';
import { type ConfigWatcher, reportFailedReload, watchConfig, withoutValues } from '../../config/watch.js';
import { Pipeline, type PipelineOptions } from '../../pipeline/pipeline.js';
import { PLAIN_KEYING } from '../../record/keying.js';
import { prepareFolder, withSpoolPath } from '../../spool/folder.js';
import { INBOX } from '../../spool/inbox/files.js';
import type { Reporter } from '../../support/reporter.js';
import { describeError } from '../../support/text.js';
import { deferred, Mutex } from '../../support/wait.js';
import { ConsumerLink } from '../consumers/link.js';
import { CONSUME, type ConsumeArgs, consumerProblem } from '../consumers/protocol.js';
import { makeRoom, WORKING_ROOM } from '../inbox/room.js';
import { InboxSource } from '../inbox/source.js';
import { acquireLease, tryAcquireLease } from './acquire.js';
import { Announcements } from './announcements.js';
import { serveControl } from './control.js';
import type { Lease } from './lease.js';
import { type AdminInfo, type OwnerInfo, type Role, writeOwnerInfo } from './owner-info.js';
import { handleRequest } from './requests.js';

/** Something that runs beside the pipeline for as long as it is owned, such as the web console. */
export interface Companion {
  /** Called with each new config, after the pipeline has taken it. */
  follow?(config: Config): Promise<void>;
  close(): Promise<void>;
}

export interface OwnerOptions extends Pick<PipelineOptions, 'printsOwnRecords'> {
  role: Role;
  report: Reporter;
  /** Sources read what is there now, then end, and the config is not watched. */
  once?: boolean;
  /** The sources to run under a config; none by default. */
  sources?(config: Config): Record<string, SourceConfig>;
  /** Called before any input is read. */
  opened?(pipeline: Pipeline): Promise<void>;
}

export class Owner {
  /** Set by the admin listener while it runs, for `status`. */
  admin: AdminInfo | undefined;
  readonly announcements: Announcements;
  readonly #companions: Companion[] = [];
  readonly #reloads = new Mutex();
  readonly #displaced = deferred();
  /** Resolves when a daemon wants this app's spool, or another process has the folder now. `close` is then due. */
  readonly displaced = this.#displaced.promise;
  #control: Companion | undefined;
  #watcher: ConfigWatcher | undefined;
  #inbox: InboxSource | undefined;
  #closed: Promise<void> | undefined;

  /** For an app or a command. Undefined when another process owns the spool, or a daemon is about to. */
  static async tryTake(config: Config, options: OwnerOptions): Promise<Owner | undefined> {
    const lease = tryAcquireLease(config.spool);
    return lease && Owner.#start(config, options, lease);
  }

  /** Takes the spool, from an app if need be. Throws if a daemon has it, or its owner is unresponsive. */
  static async take(config: Config, options: OwnerOptions): Promise<Owner> {
    return Owner.#start(config, options, await acquireLease(config.spool, options.role));
  }

  static async #start(config: Config, options: OwnerOptions, lease: Lease): Promise<Owner> {
    const { report, once, role, printsOwnRecords } = options;
    const modes = { once, printsOwnRecords, deliver: role !== 'command', hosted: role === 'app' };
    let pipeline: Pipeline;
    try {
      makeRoom(config.spool.dir, WORKING_ROOM);
      writeOwnerInfo(config.spool.dir, ownerInfo(config, options));
      pipeline = await Pipeline.open(config, { ...modes, report, spoolDisk: lease.disk });
    } catch (error) {
      lease.release();
      throw withSpoolPath(error, config.spool.dir);
    }
    const owner = new Owner(pipeline, options, lease);
    try {
      await owner.#begin();
      return owner;
    } catch (error) {
      await owner.close();
      throw error;
    }
  }

  private constructor(
    readonly pipeline: Pipeline,
    private readonly options: OwnerOptions,
    private readonly lease: Lease,
  ) {
    this.announcements = new Announcements(lease.spool.dir, pipeline);
  }

  get info(): OwnerInfo {
    return ownerInfo(this.pipeline.config, this.options);
  }

  /** Resolves once all that the inboxes hold now is accepted, or input has stopped. */
  async readInboxes(): Promise<void> {
    await this.#inbox?.catchUp();
  }

  stepDown(): boolean {
    if (this.options.role === 'app') this.#displaced.resolve();
    return this.options.role === 'app';
  }

  /** It is told of reloads, and closed before the pipeline. */
  accompany(companion: Companion): void {
    this.#companions.push(companion);
  }

  /** Reads the config file again. Returns why it was not applied, or not wholly; that is reported too. */
  reload(): Promise<string | undefined> {
    return this.#reloads.run(async () => {
      const { file } = this.pipeline.config;
      if (file === undefined || this.#closed) return undefined;
      const error = await this.#apply(file).catch((thrown) => {
        reportFailedReload(thrown, this.options.report);
        return withoutValues(describeError(thrown));
      });
      this.pipeline.noteReload(error);
      return error;
    });
  }

  /** Stops at once and releases the spool. To deliver first, call the pipeline's `stopInput` and `drain`. */
  close(): Promise<void> {
    this.#closed ??= this.#reloads.run(async () => {
      try {
        await Promise.all(this.#companions.map((companion) => companion.close()));
        await this.pipeline.close();
      } catch (error) {
        // A spool that is another's now has no place for the last cursors.
        if (this.lease.state !== 'lost') throw error;
      } finally {
        await this.#control?.close();
        this.lease.release();
      }
    });
    return this.#closed;
  }

  /** Throws if the pipeline keeps its old config. Returns why a companion kept its own, if one did. */
  async #apply(file: string): Promise<string | undefined> {
    const { report, sources } = this.options;
    const { pipeline } = this;
    const { parseConfig } = await import('../../config/load.js');
    const config = parseConfig(this.#watcher?.read() ?? readConfigText(file), file);
    const isSame = config.fingerprint === pipeline.config.fingerprint;
    if (!isSame || pipeline.sources.incomplete) {
      prepareFolder({ ...config.spool, dir: pipeline.config.spool.dir });
      await pipeline.reload(config, sources?.(config) ?? {});
      this.lease.spool = config.spool;
      if (this.lease.state === 'held') writeOwnerInfo(config.spool.dir, this.info);
    }
    let refusal: string | undefined;
    for (const companion of this.#companions) {
      await companion.follow?.(config).catch((error) => {
        refusal = describeError(error);
        report.say(refusal);
      });
    }
    report.say(`reloaded ${file}${isSame ? ', which has not changed' : ''}`);
    return refusal;
  }

  async #begin(): Promise<void> {
    const { role, once, sources, opened } = this.options;
    const { config } = this.pipeline;
    if (role === 'command') return;
    await opened?.(this.pipeline);
    await this.#serve();
    void this.#followLease();
    if (config.file !== undefined && !once) {
      this.#watcher = watchConfig(config.file, () => void this.reload());
      this.accompany(this.#watcher);
    }
    await this.pipeline.sources.attach(INBOX, PLAIN_KEYING, async (context) => {
      this.#inbox = new InboxSource(config.spool.dir, this.announcements.watching(context));
      return this.#inbox;
    });
    await this.#reloads.run(() => this.pipeline.sources.follow(sources?.(config) ?? {}));
    // The file may have been edited while the spool was recovered, before it was watched.
    if (!once && (await refreshed(config)).fingerprint !== config.fingerprint) void this.reload();
  }

  async #serve(): Promise<void> {
    await this.#control?.close();
    this.#control = await serveControl(this.lease.spool.dir, {
      answer: ({ name, args }, signal) => handleRequest(this, name, args, signal),
      converse: ({ name, args }, socket) =>
        name === CONSUME ? this.#admit(socket, args as ConsumeArgs) : undefined,
    });
  }

  #admit(socket: Socket, args: ConsumeArgs): ConsumerLink {
    const problem = consumerProblem(this.pipeline.config, args[0]);
    if (problem) throw new Error(`process ${process.pid} owns the spool and runs another config: ${problem}`);
    return new ConsumerLink(socket, args, this.pipeline, this.options.report);
  }

  async #followLease(): Promise<void> {
    const { lease, options } = this;
    const deleted = `the spool in ${lease.spool.dir} was deleted, with any records that waited in it`;
    for (let seen = 0; ; ) {
      await lease.changed.until(() => lease.renewals > seen || lease.state !== 'held');
      if (lease.state !== 'held') break;
      seen = lease.renewals;
      options.report.say(`${deleted}; it is made anew`);
      await this.#reloads
        .run(() => this.#restoreFiles())
        .catch((error) => options.report.say(describeError(error)));
    }
    if (lease.state === 'released') return;
    options.report.say(`${deleted}; another topiclog has made it anew, and this one accepts no more`);
    this.#displaced.resolve();
  }

  /** Writes the owner's files again, after the spool's folder was deleted and created anew. */
  async #restoreFiles(): Promise<void> {
    if (this.#closed) return;
    writeOwnerInfo(this.lease.spool.dir, this.info);
    await this.#serve();
    await this.pipeline.saveState();
  }
}

function ownerInfo(config: Config, { role, sources }: OwnerOptions): OwnerInfo {
  const { file = null, fingerprint } = config;
  return { role, pid: process.pid, configFile: file, fingerprint, runsSources: sources !== undefined };
}
