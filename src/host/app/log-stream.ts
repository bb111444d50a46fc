// A Writable for logs. pino's lines go straight to the target, with what their logger tells of them. Anything else,
// such as what a Console or a pipe writes, is cut into lines first.
import { Writable } from 'node:stream';
import type { Config } from '../../config/schema.js';
import { NEWLINE } from '../../json/ascii.js';
import { MAX_RECORD } from '../../spool/inbox/files.js';
import { CustomLevels, type LevelValues } from './custom-levels.js';
import { hasRivalField, systemOfLogger } from './logger-system.js';

const NEEDS_METADATA = Symbol.for('pino.metadata');

type Callback = (error?: Error | null) => void;

export interface LogTarget {
  readonly config: Config;
  /** Takes whole lines of JSON. With `system`, see `AppKeying.system`. */
  write(lines: string, system?: string): void;
  /** Takes whole lines, of JSON or text. */
  writeText(lines: Buffer): void;
  /** Later lines are keyed by these levels, besides the config's. */
  useLevels(levels: LevelValues): void;
}

export interface PinoLogger {
  levels?: { values: LevelValues };
  bindings?(): Record<string, unknown>;
  flush?(callback?: Callback): void;
}

/** A logger and its parents, the root last. A child is made with its parent as its prototype. */
export function lineageOf(logger: PinoLogger): PinoLogger[] {
  const parent: PinoLogger | null = Object.getPrototypeOf(logger);
  return parent?.levels ? [logger, ...lineageOf(parent)] : [logger];
}

export class LogStream extends Writable {
  /** Has pino set the fields below before each write. */
  readonly [NEEDS_METADATA] = true;
  lastLogger: PinoLogger | undefined;
  lastObj: object | undefined;
  readonly #target: LogTarget;
  readonly #levels = new CustomLevels();
  /** The chunks of a line that has not ended yet. */
  #unfinished: Buffer[] = [];
  #unfinishedBytes = 0;

  constructor(target: LogTarget) {
    super();
    this.#target = target;
  }

  override write(chunk: string | Uint8Array, encoding?: BufferEncoding | Callback, done?: Callback): boolean {
    const logger = this.lastLogger;
    this.lastLogger = undefined;
    if (logger && typeof chunk === 'string') {
      this.writeLogged(chunk.endsWith('\n') ? chunk : `${chunk}\n`, logger);
      return true;
    }
    if (this.writable) return super.write(chunk, encoding as BufferEncoding, done);
    // A write after the end would be an error event, which ends an app that does not handle it.
    const callback = typeof encoding === 'function' ? encoding : done;
    this._write(Buffer.from(chunk), 'utf8', () => callback && process.nextTick(callback));
    return true;
  }

  override _write(chunk: Buffer, _: BufferEncoding, done: () => void): void {
    const end = chunk.lastIndexOf(NEWLINE) + 1;
    if (end > 0) this.#writeUnfinished(chunk.subarray(0, end));
    if (end < chunk.length) this.#unfinished.push(Buffer.from(chunk.subarray(end)));
    this.#unfinishedBytes += chunk.length - end;
    if (this.#unfinishedBytes >= MAX_RECORD) this.endLine();
    done();
  }

  override _final(done: Callback): void {
    this.endLine();
    done();
  }

  /** Later records are keyed by these levels too. */
  learnLevels(values: LevelValues): void {
    const custom = this.#levels.learn(values);
    if (custom) this.#target.useLevels(custom);
  }

  /** Writes the last line, if it has no newline yet. */
  protected endLine(): void {
    if (this.#unfinishedBytes > 0) this.#writeUnfinished(Buffer.of(NEWLINE));
  }

  protected writeLogged(line: string, logger: PinoLogger): void {
    if (logger.levels) this.learnLevels(logger.levels.values);
    this.#target.write(line, hasRivalField(this.lastObj) ? this.#systemOf(logger) : undefined);
  }

  #writeUnfinished(end: Buffer): void {
    const lines = this.#unfinishedBytes > 0 ? Buffer.concat([...this.#unfinished, end]) : end;
    this.#unfinished = [];
    this.#unfinishedBytes = 0;
    this.#target.writeText(lines);
  }

  #systemOf(logger: PinoLogger): string {
    const fields = logger.bindings?.() ?? {};
    // Of several names in a record the first counts, and `bindings` shows the last.
    if (fields.name !== undefined)
      for (const parent of lineageOf(logger).slice(1)) fields.name = parent.bindings?.().name ?? fields.name;
    return systemOfLogger(fields, this.#target.config.key.system?.default);
  }
}
