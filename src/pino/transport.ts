// The transport target: a destination inside pino's worker. It never fails once started, as that ends the app.
import { Writable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { parentPort, workerData } from 'node:worker_threads';
import { CustomLevels, type LevelValues } from '../host/app/custom-levels.js';
import { LogWriter } from '../host/app/log-writer.js';
import { systemOfFirstRival } from '../host/app/logger-system.js';
import { MiB } from '../support/units.js';
import type { TransportOptions } from './types.js';

/** Above pino's shared buffer, so that no chunk has to wait for a drain event. */
const HIGH_WATER_MARK = 16 * MiB;
const REPEAT_MS = 50;
const MAY_OUTRANK_NAME = /"(?:service|app")/;

/** What pino adds to the options of a lone target. */
interface PinoOptions {
  $context?: unknown;
  pinoWillSendConfig?: boolean;
  levels?: LevelValues;
  dedupe?: boolean;
}

export class Transport extends Writable {
  readonly #writer: LogWriter;
  readonly #levels = new CustomLevels();
  /** Among several targets it gets a line at a time, and alone it gets chunks that end anywhere. */
  readonly #alone: boolean;
  readonly #hasSystem: boolean;
  /** An earlier stage of a pino pipeline may send bytes that end inside a character. */
  readonly #decoder = new StringDecoder();
  #unfinished = '';
  #repeating: NodeJS.Timeout | undefined;
  #started = false;

  constructor({ $context, pinoWillSendConfig, levels, dedupe, ...options }: TransportOptions & PinoOptions) {
    super({ decodeStrings: false, highWaterMark: HIGH_WATER_MARK });
    this.#hasSystem = options.system !== undefined;
    this.#alone = pinoWillSendConfig === true;
    this.#writer = new LogWriter({ ...options, sync: false });
    this.#learnLevels(levels ?? workerData?.workerData?.levels ?? {});
    parentPort?.on('message', this.#onMessage);
  }

  override _write(chunk: string | Buffer, _: unknown, done: () => void): void {
    const text = this.#decoder.write(chunk);
    if (this.#started) this.#take(text, done);
    // The logger's levels were posted before its first record, but arrive through the message port.
    else
      void nextTurn()
        .then(nextTurn)
        .then(() => this.#take(text, done));
  }

  /** pino ends the transport if this gives an error, and stderr has told of any. */
  flush(done: () => void): void {
    this.write('', () => this.#writer.flush(() => done()));
  }

  override _destroy(error: Error | null, done: (error: Error | null) => void): void {
    clearInterval(this.#repeating);
    parentPort?.off('message', this.#onMessage);
    if (this.#unfinished !== '') this.#writer.write(`${this.#unfinished}\n`);
    void this.#writer.close().then(() => done(error));
  }

  #take(chunk: string, done: () => void): void {
    if (!this.#started) clearInterval(this.#repeating);
    this.#started = true;
    const end = chunk.lastIndexOf('\n') + 1;
    if (end > 0) this.#writeLines(this.#unfinished + chunk.slice(0, end));
    this.#unfinished = end > 0 ? chunk.slice(end) : this.#unfinished + chunk;
    if (this.#alone) this.#writer.flushSync();
    done();
  }

  #writeLines(lines: string): void {
    if (this.#hasSystem || !MAY_OUTRANK_NAME.test(lines)) this.#writer.write(lines);
    else for (const line of lines.split(/(?<=\n)/)) this.#writer.write(line, systemOfFirstRival(line));
  }

  #learnLevels(values: LevelValues): void {
    const custom = this.#levels.learn(values);
    if (custom) this.#writer.useLevels(custom);
  }

  readonly #onMessage = (message?: {
    code?: string;
    config?: { levels?: { values: LevelValues } };
  }): void => {
    if (message?.code !== 'PINO_CONFIG') return;
    this.#learnLevels(message.config?.levels?.values ?? {});
    // pino sends it once, and another target that is still loading would wait for it for ever.
    if (!this.#alone && !this.#started)
      this.#repeating ??= setInterval(() => parentPort?.emit('message', message), REPEAT_MS).unref();
  };
}
