// Keeps a pipeline running from inside an app. It takes the spool whenever that has no owner, releases it to a
// daemon, and at the end delivers what it can within a time limit.
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout } from 'node:timers/promises';
import { refreshed } from '../../config/refresh.js';
import type { Config } from '../../config/schema.js';
import { inboxFolder, isAnothers, isOwnable } from '../../spool/folder.js';
import { listInbox } from '../../spool/inbox/files.js';
import { isLocked } from '../../spool/lock.js';
import { describeError } from '../../support/text.js';
import { formatCount } from '../../support/units.js';
import { backoffMs, sleep, within } from '../../support/wait.js';
import { pingOwner } from '../owner/control-client.js';
import { Owner, type OwnerOptions } from '../owner/owner.js';
import { currentOwner, writeOwnerInfo } from '../owner/owner-info.js';
import { isOwnerStopped, OwnerUnresponsiveError } from '../owner/unresponsive.js';
import type { OwnerWatch } from './config.js';

const POLL = { min: 250, max: 10_000 };
const CLOSING_POLL_MS = 5;
/** How long the end waits to learn whether an owner that has not taken the inboxes is unresponsive. */
const CLOSING_PING_MS = 1000;
/** How long an unresponsive app is left alone before it is asked for the spool again. */
const TAKEOVER_RETRY_MS = 30_000;

export type SupervisorOptions = Pick<OwnerOptions, 'report' | 'sources' | 'opened' | 'printsOwnRecords'> & {
  watch?: OwnerWatch;
};

export class Supervisor {
  /** Set while this process owns the spool. */
  owner: Owner | undefined;
  #closing = new AbortController();
  #running: Promise<void> | undefined;
  #nextTakeoverAt = 0;

  constructor(
    private config: Config,
    private readonly options: SupervisorOptions,
  ) {}

  /** Takes the spool if it is free. Throws if the pipeline cannot start. */
  async tryToOwn(): Promise<void> {
    const { sources, watch } = this.options;
    const { dir } = this.config.spool;
    const other = currentOwner(dir);
    watch?.saw(other);
    if (!isOwnable(dir)) return;
    const needsTakeover =
      other?.role === 'app' && !other.runsSources && Object.keys(sources?.(this.config) ?? {}).length > 0;
    if (other && (!needsTakeover || performance.now() < this.#nextTakeoverAt)) return;
    this.config = await refreshed(this.config);
    const options = { ...this.options, role: 'app' } as const;
    try {
      this.owner = await (needsTakeover
        ? Owner.take(this.config, options)
        : Owner.tryTake(this.config, options));
    } catch (error) {
      if (!(error instanceof OwnerUnresponsiveError)) throw error;
      this.#nextTakeoverAt = performance.now() + TAKEOVER_RETRY_MS;
      this.#reportFailure(error);
    }
  }

  /**
   * From now until `close`, it takes the spool whenever that is free. Keeps no process alive. With `onStandby`, it
   * calls that and stops as soon as another has the spool.
   */
  start(onStandby?: () => void): void {
    if (this.#running) return;
    this.#closing = new AbortController();
    this.#running = this.#run(onStandby);
  }

  /**
   * Delivers what healthy sinks take within `drainMs`, or half of that without progress, and releases the
   * spool. This process's inbox must be sealed.
   */
  async close(drainMs: number): Promise<void> {
    const deadline = Date.now() + drainMs;
    const idleMs = drainMs / 2;
    this.#closing.abort();
    await this.#running;
    this.#running = undefined;
    if (!this.owner)
      await this.#waitForInboxesRead(Date.now() + idleMs).catch((error) => this.#reportFailure(error));
    const { owner } = this;
    if (!owner) return;
    await this.#drain(owner, deadline, idleMs).finally(() => this.#release(owner));
  }

  /** Tells other threads and processes not to wait for this owner, whose event loop will not run again. */
  markExiting(): void {
    if (this.owner) writeOwnerInfo(this.config.spool.dir, { ...this.owner.info, halted: true });
  }

  async #drain(owner: Owner, deadline: number, idleMs: number): Promise<void> {
    const { pipeline } = owner;
    const read = owner.readInboxes();
    for (let roomAt = Date.now(); Date.now() < Math.min(deadline, roomAt + idleMs); ) {
      if (await within(CLOSING_POLL_MS, read)) break;
      if (!pipeline.sources.full) roomAt = Date.now();
    }
    await pipeline.stopInput();
    pipeline.sendSummaries();
    const drained = await pipeline.drain({ totalMs: deadline - Date.now(), idleMs, healthyOnly: true });
    if (!drained) this.#reportBacklogs(owner);
  }

  async #run(onStandby?: () => void): Promise<void> {
    const { signal } = this.#closing;
    const closing = once(signal, 'abort');
    for (let failures = 0; !signal.aborted; ) {
      try {
        if (!this.owner) await this.tryToOwn();
        const { owner } = this;
        if (owner) await Promise.race([closing, owner.displaced]);
        if (owner && !signal.aborted) await this.#release(owner);
        if (onStandby && !signal.aborted && currentOwner(this.config.spool.dir)) {
          this.#running = undefined;
          return onStandby();
        }
        failures = 0;
      } catch (error) {
        failures++;
        this.#reportFailure(error);
      }
      await setTimeout(backoffMs(failures, POLL), undefined, { signal, ref: false }).catch(() => {});
    }
  }

  /** An app that owns the spool may be ending too, and may already have read the inboxes for the last time. */
  async #waitForInboxesRead(deadline: number): Promise<void> {
    const { dir } = this.config.spool;
    const folder = inboxFolder(dir);
    const sealed = listInbox(folder)
      .map(({ name }) => join(folder, name))
      .filter((path) => !isLocked(path));
    for (;;) {
      await this.tryToOwn();
      const other = currentOwner(dir);
      if (this.owner || isAnothers(dir) || other?.halted) return;
      if (!sealed.some((path) => existsSync(path))) return;
      if (isOwnerStopped(dir)) throw new OwnerUnresponsiveError(dir);
      if (other?.role === 'daemon') return;
      if (Date.now() >= deadline) return pingOwner(dir, CLOSING_PING_MS);
      await sleep(CLOSING_POLL_MS);
    }
  }

  async #release(owner: Owner): Promise<void> {
    this.owner = undefined;
    await owner.close();
  }

  #reportBacklogs({ pipeline }: Owner): void {
    for (const [sink, { backlog, state, consumers }] of Object.entries(pipeline.status().sinks)) {
      // Records are meant to wait for their consumers.
      if (backlog > 0 && state !== 'removed' && consumers === undefined)
        this.options.report.say(
          `${sink} is still owed ${formatCount(backlog, 'record')}, kept in the spool for ${state === 'paused' ? '"topiclog run"' : 'the next run'}`,
        );
    }
  }

  #reportFailure(error: unknown): void {
    this.options.report.sparingly(
      'supervisor',
      `cannot deliver for now: ${describeError(error)}; records wait on disk`,
    );
  }
}
