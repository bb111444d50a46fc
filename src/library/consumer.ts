// Runs a handler on a consumer sink's records. It reaches the spool's owner through the control socket, even when
// that is this process, and finds the next owner when one goes.
// Invariant: at most `prefetch` calls of the handler are under way, also across a change of owner.
import { tidyReason } from '../delivery/outlet.js';
import type { Reporter } from '../support/reporter.js';
import { describeError } from '../support/text.js';
import { Notifier, sleep, within } from '../support/wait.js';
import { ConsumerConnection, type ReceivedBatch } from './consumer-connection.js';
import type { Consumer, Handler } from './types.js';

/** How often it looks for an owner while there is none. Its timer or its socket keeps the process alive. */
const LOOK_MS = 50;
const RETRY_MS = 1000;
/** Handlers that do not wait run for this long before answers, heartbeats and the app's other work get a turn. */
const TURN_MS = 20;

export interface ConsumerParts<Fields> {
  dir: string;
  sink: string;
  handler: Handler<Fields>;
  prefetch: number;
  /** How long `close` waits for the handlers that are running. */
  drainMs: number;
  report: Reporter;
  onClose(): void;
}

export class QueueConsumer<Fields> implements Consumer {
  readonly #closing = new AbortController();
  /** Notifies when a call of the handler has ended. */
  readonly #handled = new Notifier();
  readonly #following: Promise<void>;
  #connection: ConsumerConnection | undefined;
  #running = 0;
  #closed: Promise<void> | undefined;

  constructor(private readonly parts: ConsumerParts<Fields>) {
    this.#following = this.#followOwners();
  }

  close(): Promise<void> {
    this.#closed ??= this.#close();
    return this.#closed;
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.close();
  }

  async #close(): Promise<void> {
    this.#closing.abort();
    const { drainMs, onClose } = this.parts;
    await within(
      drainMs,
      this.#handled.until(() => this.#running === 0),
    );
    await this.#connection?.close();
    this.#handled.notify();
    await this.#following;
    onClose();
  }

  async #followOwners(): Promise<void> {
    const { dir, sink, prefetch, report } = this.parts;
    const { signal } = this.#closing;
    while (!signal.aborted) {
      try {
        this.#connection = await ConsumerConnection.open(dir, [sink, prefetch], signal);
        if (signal.aborted) await this.#connection?.close();
        else if (this.#connection) await this.#consume(this.#connection);
        await sleep(LOOK_MS, signal);
      } catch (error) {
        report.sparingly(`consume ${sink}`, `the consumer of ${sink} waits: ${describeError(error)}`);
        await sleep(RETRY_MS, signal);
      }
    }
  }

  /** Ends with the connection. The records that it has not begun by then go to whoever consumes next. */
  async #consume(connection: ConsumerConnection): Promise<void> {
    const { prefetch } = this.parts;
    const isOver = (): boolean => this.#closed !== undefined || !connection.isOpen;
    let turnAt = 0;
    for await (const batch of connection.batches()) {
      for (let index = 0; index < batch.lines.length && !isOver(); index++) {
        if (this.#running >= prefetch) await this.#handled.until(() => this.#running < prefetch || isOver());
        if (isOver()) break;
        void this.#handle(connection, batch, index);
        if (performance.now() < turnAt) continue;
        await new Promise(setImmediate);
        turnAt = performance.now() + TURN_MS;
      }
    }
  }

  async #handle(connection: ConsumerConnection, batch: ReceivedBatch, index: number): Promise<void> {
    const { sink, handler, report } = this.parts;
    const line = batch.lines[index];
    const { keys, idPrefix, sequences } = batch.head;
    let refusal: string | undefined;
    this.#running++;
    try {
      await handler({ key: keys[index], record: JSON.parse(line), id: idPrefix + sequences[index], line });
    } catch (error) {
      refusal = tidyReason(describeError(error));
      report.sparingly(`handler ${sink}`, `the handler for ${sink} threw: ${refusal}`);
    }
    this.#running--;
    connection.answer(batch, index, refusal);
    this.#handled.notify();
  }
}
