// Runs a handler on a consumer sink's records. It reaches the spool's owner through the control socket, even when
// that is this process, and finds the next owner when one goes.
// Invariant: at most `prefetch` calls of the handler are awaited, also across a change of owner.
import { tidyReason } from '../delivery/outlet.js';
import type { Reporter } from '../support/reporter.js';
import { describeError } from '../support/text.js';
import { formatDuration } from '../support/units.js';
import { Alarm, Notifier, sleep, within } from '../support/wait.js';
import { ConsumerConnection, type ReceivedBatch } from './consumer-connection.js';
import { SkipDetector } from './skips.js';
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
  timeoutMs: number;
  /** How long `close` waits for the handlers that are running. */
  drainMs: number;
  report: Reporter;
  onClose(): void;
}

/** A call of the handler, for one record of a batch. */
interface Call {
  connection: ConsumerConnection;
  batch: ReceivedBatch;
  index: number;
  id: string;
  dueAt: number;
  /** See `SkipDetector.begin`. */
  round: number;
  /** Where it is among the calls that are awaited. */
  slot: number;
}

export class QueueConsumer<Fields> implements Consumer {
  readonly #closing = new AbortController();
  /** Notifies when a call of the handler has ended. */
  readonly #handled = new Notifier();
  /** Those that are awaited, in no order. A Set would keep making its table anew. */
  readonly #calls: Call[] = [];
  readonly #timeouts = new Alarm(() => this.#timeOut());
  readonly #skips = new SkipDetector();
  readonly #following: Promise<void>;
  #connection: ConsumerConnection | undefined;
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
      this.#handled.until(() => this.#calls.length === 0),
    );
    this.#timeouts.cancel();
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
    const { prefetch, timeoutMs } = this.parts;
    const isOver = (): boolean => this.#closed !== undefined || !connection.isOpen;
    const hasRoom = (): boolean => this.#calls.length < prefetch;
    let turnAt = 0;
    for await (const batch of connection.batches()) {
      const { ids, idPrefix, sequences } = batch.head;
      for (let index = 0; index < batch.lines.length; index++) {
        if (!hasRoom()) await this.#handled.until(() => hasRoom() || isOver());
        if (isOver()) break;
        if (this.#calls.length === 0) this.#timeouts.set(timeoutMs, { keepAlive: false });
        const now = performance.now();
        const id = ids?.[index] ?? idPrefix + sequences[index];
        const round = this.#skips.begin();
        void this.#handle({
          connection,
          batch,
          index,
          id,
          dueAt: now + timeoutMs,
          round,
          slot: this.#calls.length,
        });
        if (now < turnAt) continue;
        await new Promise(setImmediate);
        turnAt = performance.now() + TURN_MS;
      }
    }
  }

  async #handle(call: Call): Promise<void> {
    const { batch, index, id } = call;
    const { handler } = this.parts;
    const line = batch.lines[index];
    this.#calls.push(call);
    try {
      await handler({ key: batch.head.keys[index], record: JSON.parse(line), id, line });
      this.#answer(call);
    } catch (error) {
      this.#answer(call, tidyReason(describeError(error)));
    }
  }

  /** Only the first answer to a call counts. */
  #answer(call: Call, refusal?: string): void {
    if (this.#calls[call.slot] !== call) return;
    const last = this.#calls.pop() as Call;
    if (last !== call) this.#calls[call.slot] = last;
    last.slot = call.slot;
    const { sink, report } = this.parts;
    const { connection, batch, index, id, round } = call;
    if (refusal === undefined)
      connection.answer(batch, index, this.#skips.succeeded(id, round) ? 'skipped' : 'acknowledged');
    else {
      this.#skips.failed(id, round, refusal);
      report.sparingly(`handler ${sink}`, `the handler for ${sink} failed: ${refusal}`);
      connection.answer(batch, index, { refusal });
    }
    this.#handled.notify();
  }

  /** A call that never ends would keep the spool from passing its record. */
  #timeOut(): void {
    const now = performance.now();
    const reason = `it did not finish within ${formatDuration(this.parts.timeoutMs)}`;
    for (const call of this.#calls.filter(({ dueAt }) => dueAt <= now)) this.#answer(call, reason);
    const nextAt = this.#calls.reduce((soonest, { dueAt }) => Math.min(soonest, dueAt), Infinity);
    this.#timeouts.set(nextAt - now, { keepAlive: false });
  }
}
