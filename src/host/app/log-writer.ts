// Where a logger's records go, whichever logger it is: into the inbox, and to the app's own consoles.
// After its start it never throws.
import type { Config } from '../../config/schema.js';
import { Decoder } from '../../ingest/decode/index.js';
import { countNewlines } from '../../json/tokens.js';
import { Levels } from '../../record/levels.js';
import { prepareFolder } from '../../spool/folder.js';
import { keyedLine, splitKeys } from '../../spool/inbox/files.js';
import { ignoring } from '../../support/text.js';
import { formatCount, KiB } from '../../support/units.js';
import { InboxWriter, type Refusal } from '../inbox/writer.js';
import { followConfig, warnOfOtherConfig } from './config.js';
import type { LevelValues } from './custom-levels.js';
import { checkSendable } from './delivery-thread.js';
import { report, writeNow } from './descriptors.js';
import { lifetime, type OpenDestination } from './lifetime.js';
import type { LogTarget } from './log-stream.js';
import { type LogWriterOptions, readAppOptions } from './options.js';
import { AppRouter } from './router.js';

/** With `sync: false`, a tick that logs more than this many characters is written in pieces. */
const BATCH_LENGTH = 32 * KiB;

export class LogWriter implements LogTarget, OpenDestination {
  config: Config;
  readonly drainMs: number;
  /** How many records went to stderr because the inbox could not take them. */
  overflowed = 0;
  /** Whether a tick's records are written together. */
  buffered: boolean;
  /** Called before the inbox is sealed, for a caller that holds something back. */
  beforeSeal: (() => void) | undefined;
  readonly #system: string | undefined;
  readonly #inbox: InboxWriter;
  readonly #following: { close(): void };
  #router: AppRouter;
  #decoder: Decoder | undefined;
  #levels: LevelValues = {};
  #pending = '';
  #writeIsDue = false;
  #overflowedAtReport = 0;
  #overflowSinceFlush: string | undefined;
  #closed: Promise<void> | undefined;

  /** Throws if the config or an option is bad, or if the spool's folder cannot be made. */
  constructor(options: LogWriterOptions) {
    const { config, drainMs } = readAppOptions(options, ['sync', 'fsync', 'system'], report);
    const { sync = true, fsync, deliver = true, system } = options;
    if (deliver) checkSendable(config);
    try {
      prepareFolder(config.spool);
    } catch (error) {
      ignoring('ENOSPC', 'EDQUOT')(error); // A full disk must not keep an app from starting.
    }
    if (!deliver) warnOfOtherConfig(config, report);
    this.config = config;
    this.drainMs = drainMs;
    this.buffered = !sync;
    this.#system = system;
    this.#router = new AppRouter(config, report);
    this.#inbox = new InboxWriter(config, {
      keyed: true,
      fsync,
      refusedLate: (refusal) => this.#overflow(refusal),
    });
    this.#inbox.describe({ system });
    this.#following = followConfig(config, (latest) => this.#follow(latest));
    lifetime.register(this, config, deliver ? process.env : undefined);
  }

  /** `system` is the logger's, for lines that have other fields which would be taken for it. */
  write(lines: string, system?: string): void {
    const stored = system === undefined || this.#system !== undefined ? lines : this.#withKey(lines, system);
    if (this.buffered && !lifetime.isExiting) this.#buffer(stored);
    else this.#store(stored);
    lifetime.wrote();
  }

  /** Text becomes a record here, and so has the time at which it was written. */
  writeText(bytes: Buffer): void {
    const levels = new Levels({ ...this.config.levels, ...this.#levels });
    this.#decoder ??= new Decoder({ format: undefined, levels, holdsSecret: () => false, advise() {} });
    const lines = this.#decoder.decode({ bytes }, this.config.key.level?.default ?? 'info');
    this.flushSync();
    if (lines.length > 0) this.#store(lines);
    lifetime.wrote();
  }

  useLevels(levels: LevelValues): void {
    this.flushSync();
    this.#levels = levels;
    this.#decoder = undefined;
    this.#router.useLevels(levels);
    this.#inbox.describe({ levels });
  }

  /** Calls back once all that was written is synced to disk, or with an error if some of it is not. */
  flush(callback: (error?: Error) => void = () => {}): void {
    this.flushSync();
    const reason = this.#overflowSinceFlush;
    this.#overflowSinceFlush = undefined;
    const overflow = reason === undefined ? undefined : new Error(`records went to stderr: ${reason}`);
    this.#inbox.sync().then(
      () => process.nextTick(callback, overflow),
      (error) => process.nextTick(callback, error),
    );
  }

  /** Writes what `buffered` still holds. */
  flushSync(): void {
    const lines = this.#pending;
    this.#pending = '';
    if (lines !== '') this.#store(lines);
  }

  seal(): void {
    this.beforeSeal?.();
    this.flushSync();
    this.#inbox.seal();
    if (this.overflowed > this.#overflowedAtReport)
      report.say(`${formatCount(this.overflowed, 'record')} went to stderr instead of the inbox`);
    this.#overflowedAtReport = this.overflowed;
  }

  /** Delivers what it can now, as an exit would, and then goes on. */
  drain(): Promise<void> {
    return this.#closed ?? lifetime.drain(this);
  }

  /** Delivers what it can, and releases the spool. Later records wait on disk. */
  close(): Promise<void> {
    this.buffered = false;
    this.#following.close();
    this.#closed ??= lifetime.unregister(this);
    return this.#closed;
  }

  #follow(config: Config): void {
    this.flushSync();
    this.config = config;
    this.#router = new AppRouter(config, report);
    this.#router.useLevels(this.#levels);
    this.#decoder = undefined;
    this.#inbox.follow(config);
  }

  /** The spool's owner cannot tell the logger's fields from the call's, so it is given the key. */
  #withKey(line: string, system: string): string {
    const { choices } = this.#router.route(Buffer.from(line), { system });
    return choices.length === 1 ? keyedLine(choices[0].key, line.slice(0, -1)) : line;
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

  #store(lines: string | Buffer): void {
    const refusal = this.#inbox.write(lines);
    if (refusal) this.#overflow(refusal);
  }

  #overflow({ lines, reason }: Refusal): void {
    const records = countNewlines(lines);
    this.overflowed += records;
    this.#overflowSinceFlush = reason;
    this.#inbox.countOverflow(records);
    report.sparingly('overflow', `records go to stderr while the inbox cannot take them: ${reason}`);
    writeNow(2, splitKeys(lines).bytes);
  }
}
