// Where a logger's records go, whichever logger it is: into the inbox, and then to the app's own consoles, so that
// a reader that stalls costs no other sink a record. After its start it never throws.
import type { Config } from '../../config/schema.js';
import { reportFailedReload } from '../../config/watch.js';
import { Decoder } from '../../ingest/decode/index.js';
import { Levels } from '../../record/levels.js';
import { prepareSpool } from '../../spool/folder.js';
import { keyedLine } from '../../spool/inbox/files.js';
import { KiB } from '../../support/units.js';
import { AppInbox } from './app-inbox.js';
import { followConfig, warnOfOtherConfig } from './config.js';
import { AppConsoles } from './consoles.js';
import type { LevelValues } from './custom-levels.js';
import { checkSendable } from './delivery-thread.js';
import { report } from './descriptors.js';
import { lifetime, type OpenDestination } from './lifetime.js';
import type { LogTarget } from './log-stream.js';
import { type LogWriterOptions, readAppOptions } from './options.js';
import { AppRouter } from './router.js';

/** With `sync: false`, a tick that logs more than this many characters is written in pieces. */
const BATCH_LENGTH = 32 * KiB;

export class LogWriter implements LogTarget, OpenDestination {
  readonly drainMs: number;
  /** Whether a tick's records are written together. */
  buffered: boolean;
  /** Called before the inbox is sealed, for a caller that holds something back. */
  beforeSeal: (() => void) | undefined;
  readonly #options: LogWriterOptions;
  readonly #following: { close(): void };
  #router!: AppRouter;
  #consoles: AppConsoles | undefined;
  /** There is none until a config has a sink that is no console. */
  #inbox: AppInbox | undefined;
  #decoder: Decoder | undefined;
  #levels: LevelValues = {};
  #pending = '';
  #writeIsDue = false;
  /** A `module` step may log. Its line then waits for the next tick, as the router's buffers are in use. */
  #isWriting = false;
  #closed: Promise<void> | undefined;

  /** Throws if the config or an option is bad, or if it needs a spool whose folder cannot be made. */
  constructor(options: LogWriterOptions) {
    const { config, drainMs } = readAppOptions(options, ['sync', 'fsync', 'system'], report);
    this.#options = { ...options, config: undefined, deliver: options.deliver ?? true };
    this.drainMs = drainMs;
    this.buffered = options.sync === false;
    this.#use(config);
    if (!this.#inbox) lifetime.register(this, config, undefined);
    this.#following = followConfig(
      config,
      (latest) => this.#use(latest),
      // Where there is a spool, its owner says so.
      (error) => this.#inbox || reportFailedReload(error, report),
    );
  }

  get config(): Config {
    return this.#router.config;
  }

  /** How many records went to stderr because the inbox could not take them. */
  get overflowed(): number {
    return this.#inbox?.overflowed ?? 0;
  }

  /** `system` is the logger's, for one line that has other fields which would be taken for it. */
  write(lines: string, system?: string): void {
    const own = this.#options.system === undefined ? system : undefined;
    if (own === undefined && this.buffered && !lifetime.isExiting) this.#buffer(lines);
    else this.#writeNow(lines, own);
    lifetime.wrote();
  }

  /** Text becomes a record here, and so has the time at which it was written. */
  writeText(bytes: Buffer): void {
    const { key, levels } = this.config;
    this.#decoder ??= new Decoder({
      format: undefined,
      levels: new Levels({ ...levels, ...this.#levels }),
      holdsSecret: () => false,
      advise() {},
    });
    const lines = this.#decoder.decode({ bytes }, key.level?.default ?? 'info');
    this.flushSync();
    if (lines.length > 0) this.#writeNow(lines);
    lifetime.wrote();
  }

  useLevels(levels: LevelValues): void {
    this.flushSync();
    this.#levels = levels;
    this.#decoder = undefined;
    this.#router.useLevels(levels);
    this.#inbox?.writer.describe({ levels });
  }

  /** Calls back once all that was written is synced to disk and printed, or with an error if some of it is not. */
  flush(callback: (error?: Error) => void = () => {}): void {
    this.flushSync();
    Promise.all([this.#consoles?.settle(), this.#inbox?.sync()]).then(
      () => process.nextTick(callback),
      (error) => process.nextTick(callback, error),
    );
  }

  /** Writes what `buffered` still holds. */
  flushSync(): void {
    if (this.#isWriting) return;
    const lines = this.#pending;
    this.#pending = '';
    if (lines !== '') this.#writeNow(lines);
  }

  seal(): void {
    this.beforeSeal?.();
    this.flushSync();
    this.#consoles?.printSummaries();
    this.#inbox?.seal();
  }

  /** Delivers what it can now, as an exit would, and then goes on. */
  async drain(): Promise<void> {
    await Promise.all([this.#closed ?? lifetime.drain(this), this.#consoles?.settle().catch(() => {})]);
  }

  /** Delivers what it can, and releases the spool. Later records are printed, and wait on disk for other sinks. */
  close(): Promise<void> {
    this.buffered = false;
    this.#following.close();
    this.#closed ??= lifetime.unregister(this);
    return this.drain();
  }

  /** If it throws, all stays as it was. */
  #use(config: Config): void {
    const { deliver, system } = this.#options;
    const router = new AppRouter(config, report);
    const consoles = deliver ? AppConsoles.of(router, this.drainMs, report) : undefined;
    this.flushSync();
    if (!consoles?.areAllSinks) this.#inbox ??= this.#openInbox(config);
    router.useLevels(this.#levels);
    this.#router = router;
    this.#consoles?.handOver(consoles);
    this.#consoles = consoles;
    this.#decoder = undefined;
    this.#inbox?.writer.follow(config);
    this.#inbox?.writer.describe({ system, levels: this.#levels, printed: consoles?.bindings });
  }

  #openInbox(config: Config): AppInbox {
    const { deliver, fsync } = this.#options;
    if (deliver) checkSendable(config);
    prepareSpool(config.spool, 'ENOSPC', 'EDQUOT'); // A full disk must not keep an app from starting.
    if (!deliver) warnOfOtherConfig(config, report);
    lifetime.register(this, config, deliver ? process.env : undefined);
    return new AppInbox(config, fsync);
  }

  #writeNow(lines: string | Buffer, system?: string): void {
    if (this.#isWriting) return void this.#buffer(lines.toString());
    if (system !== undefined && (this.#consoles || this.#pending.length > BATCH_LENGTH)) this.flushSync();
    this.#isWriting = true;
    try {
      if (system !== undefined && this.#inbox) this.#writeWithKey(this.#inbox, lines.toString(), system);
      else {
        this.#inbox?.write(lines);
        this.#consoles?.write(lines, { system: system ?? this.#options.system });
      }
    } finally {
      this.#isWriting = false;
    }
  }

  /** The spool's owner cannot tell the logger's fields from the call's, so it is given the key. */
  #writeWithKey(inbox: AppInbox, line: string, system: string): void {
    const routed = this.#router.route(line, { system });
    const { count, keys, keyOf } = routed.records;
    const keyed = count === 1 ? keyedLine(keys[keyOf[0]], line.slice(0, -1)) : line;
    if (this.buffered && !this.#consoles && !lifetime.isExiting) this.#buffer(keyed);
    else inbox.write(keyed);
    this.#consoles?.print(routed);
  }

  #buffer(lines: string): void {
    if (this.#pending.length + lines.length > BATCH_LENGTH) this.flushSync();
    this.#pending += lines;
    if (this.#writeIsDue) return;
    this.#writeIsDue = true;
    setImmediate(() => {
      this.#writeIsDue = false;
      this.flushSync();
    });
  }
}
