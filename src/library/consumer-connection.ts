// A consumer's end of its connection to one owner. It reads batches, and gathers the answers to their records.
import type { Socket } from 'node:net';
import {
  type Answer,
  type BatchHead,
  CONSUME,
  type ConsumeArgs,
  HEARTBEAT_MS,
} from '../host/consumers/protocol.js';
import { HANGUP_CODES, pingOwner, sendRequest } from '../host/owner/control-client.js';
import { lineSplitter } from '../host/owner/lines.js';
import { SILENCE_MS } from '../host/owner/unresponsive.js';
import { ignoring } from '../support/text.js';
import { within } from '../support/wait.js';

/** How long a consumer that closes waits for the owner to have read its last answers. */
const HANGUP_MS = 1000;

export interface ReceivedBatch extends BatchHead {
  lines: string[];
  unanswered: number;
  /** What has yet to be sent. */
  answer?: Answer;
}

export class ConsumerConnection {
  readonly #hungUp: Promise<unknown>;
  readonly #answered = new Set<ReceivedBatch>();
  #unanswered = 0;
  #heartbeat: NodeJS.Timeout | undefined;
  #sendIsDue = false;

  /** Undefined if no owner is listening. Throws if the owner is unresponsive. */
  static async open(
    dir: string,
    args: ConsumeArgs,
    signal: AbortSignal,
  ): Promise<ConsumerConnection | undefined> {
    await pingOwner(dir, SILENCE_MS, signal);
    const socket = await sendRequest(dir, { name: CONSUME, args });
    return socket && new ConsumerConnection(socket);
  }

  private constructor(private readonly socket: Socket) {
    this.#hungUp = new Promise((resolve) => socket.once('close', resolve));
  }

  get isOpen(): boolean {
    return this.socket.writable;
  }

  /** Ends when either side hangs up. Throws the owner's reason if it refuses the consumer. */
  async *batches(): AsyncGenerator<ReceivedBatch> {
    const split = lineSplitter();
    let batch: ReceivedBatch | undefined;
    try {
      for await (const chunk of this.socket) {
        for (const line of split(chunk)) {
          if (!batch) batch = this.#begin(JSON.parse(line));
          else if (batch.lines.push(line) === batch.keys.length) {
            yield batch;
            batch = undefined;
          }
        }
      }
    } catch (error) {
      ignoring(...HANGUP_CODES)(error);
    } finally {
      clearInterval(this.#heartbeat);
    }
  }

  /** Without a `refusal` it acknowledges. The answer goes once its batch is done, or at the end of this turn. */
  answer(batch: ReceivedBatch, index: number, refusal?: string): void {
    if (!batch.answer) this.#answered.add(batch);
    batch.answer ??= { batch: batch.batch, acknowledged: [], refused: [] };
    if (refusal === undefined) batch.answer.acknowledged.push(index);
    else batch.answer.refused.push([index, refusal]);
    this.#unanswered--;
    if (--batch.unanswered === 0) this.#sendAnswers();
    else if (!this.#sendIsDue) {
      this.#sendIsDue = true;
      setImmediate(() => {
        this.#sendIsDue = false;
        this.#sendAnswers();
      });
    }
  }

  async close(): Promise<void> {
    this.#sendAnswers();
    this.socket.end();
    await within(HANGUP_MS, this.#hungUp);
    this.socket.destroy();
  }

  #begin(head: BatchHead | { error: string }): ReceivedBatch {
    if ('error' in head) throw new Error(head.error);
    this.#unanswered += head.keys.length;
    this.#heartbeat ??= setInterval(() => this.#beat(), HEARTBEAT_MS).unref();
    return { ...head, lines: [], unanswered: head.keys.length, answer: undefined };
  }

  #sendAnswers(): void {
    let lines = '';
    for (const batch of this.#answered) {
      lines += `${JSON.stringify(batch.answer)}\n`;
      batch.answer = undefined;
    }
    this.#answered.clear();
    if (lines !== '' && this.isOpen) this.socket.write(lines);
  }

  #beat(): void {
    if (this.#unanswered > 0 && this.isOpen) this.socket.write('\n');
    else {
      clearInterval(this.#heartbeat);
      this.#heartbeat = undefined;
    }
  }
}
