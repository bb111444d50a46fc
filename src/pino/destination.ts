// A pino destination. On the app's thread it only appends to an inbox, and after its start it never throws.
import { followConfig, warnOfOtherConfig } from '../host/app/config.js';
import { readAppOptions } from '../host/app/options.js';
import { InboxWriter, type Refusal } from '../host/inbox/writer.js';
import { countNewlines } from '../json/tokens.js';
import { Levels } from '../record/levels.js';
import { prepareFolder } from '../spool/folder.js';
import { ignoring } from '../support/text.js';
import { formatCount, KiB } from '../support/units.js';
import { checkSendable } from './delivery-thread.js';
import { report, writeNow } from './descriptors.js';
import { lifetime, type OpenDestination } from './lifetime.js';
import type { Destination, DestinationOptions } from './types.js';

/** With `sync: false`, a tick that logs more than this many characters is written in pieces. */
const BATCH_LENGTH = 32 * KiB;
const STANDARD_LEVELS = new Levels();
const NEEDS_METADATA = Symbol.for('pino.metadata');

/** A logger's level names and their numbers. */
export type LevelValues = Readonly<Record<string, number>>;

export class InboxDestination implements Destination, OpenDestination {
  /** Makes `pino(destination())` take it for a stream rather than for options. */
  readonly writable = true;
  /** Has pino set `lastLogger` before each write. Only so are a child's own levels known. */
  readonly [NEEDS_METADATA] = true;
  lastLogger: { levels?: { values: LevelValues } } | undefined;
  readonly drainMs: number;
  overflowed = 0;
  readonly #inbox: InboxWriter;
  readonly #following: { close(): void };
  #buffered: boolean;
  #pending = '';
  #writeIsDue = false;
  #lastLevels: LevelValues | undefined;
  #customLevels: LevelValues = {};
  #overflowedAtReport = 0;
  #overflowSinceFlush: string | undefined;
  #closed: Promise<void> | undefined;

  constructor(options: DestinationOptions) {
    const { config, drainMs } = readAppOptions(options, ['sync', 'fsync'], report);
    const { sync = true, fsync, deliver = true } = options;
    if (deliver) checkSendable(config);
    try {
      prepareFolder(config.spool);
    } catch (error) {
      ignoring('ENOSPC', 'EDQUOT')(error); // A full disk must not keep an app from starting.
    }
    if (!deliver) warnOfOtherConfig(config, report);
    this.drainMs = drainMs;
    this.#buffered = !sync;
    this.#inbox = new InboxWriter(config, { fsync, refusedLate: (refusal) => this.#overflow(refusal) });
    this.#following = followConfig(config, (latest) => this.#inbox.follow(latest));
    lifetime.register(this, config, deliver ? process.env : undefined);
  }

  write(line: string): void {
    const levels = this.lastLogger?.levels?.values;
    if (levels !== this.#lastLevels && levels) this.learnLevels(levels);
    if (this.#buffered && !lifetime.isExiting) this.#buffer(line);
    else this.#store(line);
    lifetime.wrote();
  }

  /** Later records are keyed by these levels too. */
  learnLevels(values: LevelValues): void {
    this.#lastLevels = values;
    const added: Record<string, number> = {};
    // A child's levels inherit from its parent's.
    for (const name in values) {
      if (Number.isFinite(values[name]) && !this.#knows(name, values)) added[name] = values[name];
    }
    if (Object.keys(added).length === 0) return;
    this.flushSync();
    // Of two names for one number the first counts.
    this.#customLevels = { ...added, ...this.#customLevels, ...added };
    this.#inbox.useLevels(this.#customLevels);
  }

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

  flushSync(): void {
    const lines = this.#pending;
    this.#pending = '';
    if (lines !== '') this.#store(lines);
  }

  seal(): void {
    this.flushSync();
    this.#inbox.seal();
    if (this.overflowed > this.#overflowedAtReport)
      report.say(`${formatCount(this.overflowed, 'record')} went to stderr instead of the inbox`);
    this.#overflowedAtReport = this.overflowed;
  }

  close(): Promise<void> {
    this.#buffered = false;
    this.#following.close();
    this.#closed ??= lifetime.unregister(this);
    return this.#closed;
  }

  end(): void {
    void this.close();
  }

  /** Whether this level of a logger gets its own name already, rather than one that another logger gave its number. */
  #knows(name: string, values: LevelValues): boolean {
    const custom = this.#customLevels;
    const rank = values[name];
    const holder = Object.keys(custom).find((each) => custom[each] === rank);
    return holder === undefined
      ? STANDARD_LEVELS.rank(name) === rank && !(name in custom)
      : values[holder] === rank;
  }

  #buffer(line: string): void {
    if (this.#pending.length + line.length > BATCH_LENGTH) this.flushSync();
    this.#pending += line;
    if (this.#writeIsDue) return;
    this.#writeIsDue = true;
    setImmediate(() => {
      this.#writeIsDue = false;
      this.flushSync();
    });
  }

  #store(lines: string): void {
    const refusal = this.#inbox.write(lines);
    if (refusal) this.#overflow(refusal);
  }

  #overflow({ lines, reason }: Refusal): void {
    const records = countNewlines(lines);
    this.overflowed += records;
    this.#overflowSinceFlush = reason;
    this.#inbox.countOverflow(records);
    report.sparingly('overflow', `records go to stderr while the inbox cannot take them: ${reason}`);
    writeNow(2, lines);
  }
}
