// A consumer's end of its connection to one owner. It reads batches, and gathers the answers to their records.
import type { Socket } from 'node:net';
import {
  type Answer,
  type BatchHead,
  batchRecords,
  CONSUME,
  type ConsumeArgs,
  GOODBYE,
  HEARTBEAT_MS,
} from '../host/consumers/protocol.js';
import { HANGUP_CODES, pingOwner, sendRequest } from '../host/owner/control-client.js';
import { lineSplitter } from '../host/owner/lines.js';
import { SILENCE_MS } from '../host/owner/unresponsive.js';
import { ignoring } from '../support/text.js';
import { within } from '../support/wait.js';

/** How long a consumer that closes waits for the owner to have read its last answers. */
const HANGUP_MS = 1000;

export type Verdict = 'acknowledged' | 'skipped' | { refusal: string };

export interface ReceivedBatch {
  head: BatchHead;
  lines: string[];
  /** What has yet to be sent. */
  answer: Answer | undefined;
}

export class ConsumerConnection {
  readonly #hungUp: Promise<unknown>;
  /** The batches that have an answer to send, and for how many records in all. */
  readonly #answered: ReceivedBatch[] = [];
  #gathered = 0;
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
    return socket && new ConsumerConnection(socket, batchRecords(args[1]));
  }

  private constructor(
    private readonly socket: Socket,
    private readonly batchRecords: number,
  ) {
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
          else if (batch.lines.push(line) === batch.head.keys.length) {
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

  /**
   * Answers gather until they make room for a full batch, or this turn of the
   * event loop ends. Sent batch by batch, they would keep every small batch small for ever.
   */
  answer(batch: ReceivedBatch, index: number, verdict: Verdict): void {
    if (!batch.answer) this.#answered.push(batch);
    batch.answer ??= { batch: batch.head.batch, acknowledged: [], skipped: [], refused: [] };
    if (typeof verdict === 'string') batch.answer[verdict].push(index);
    else batch.answer.refused.push([index, verdict.refusal]);
    this.#unanswered--;
    if (++this.#gathered >= this.batchRecords) this.#sendAnswers();
    else if (!this.#sendIsDue) {
      this.#sendIsDue = true;
      setImmediate(() => {
        this.#sendIsDue = false;
        if (this.#gathered > 0) this.#sendAnswers();
      });
    }
  }

  async close(): Promise<void> {
    this.#sendAnswers();
    if (this.isOpen) this.socket.end(`${GOODBYE}\n`);
    await within(HANGUP_MS, this.#hungUp);
    this.socket.destroy();
  }

  #begin(head: BatchHead | { error: string }): ReceivedBatch {
    if ('error' in head) throw new Error(head.error);
    this.#unanswered += head.keys.length;
    this.#heartbeat ??= setInterval(() => this.#beat(), HEARTBEAT_MS).unref();
    return { head, lines: [], answer: undefined };
  }

  #sendAnswers(): void {
    const answers = this.#answered.map(({ answer }) => answer);
    for (const batch of this.#answered.splice(0)) batch.answer = undefined;
    this.#gathered = 0;
    if (this.isOpen) this.socket.write(`${JSON.stringify(answers)}\n`);
  }

  #beat(): void {
    if (this.#unanswered > 0 && this.isOpen) this.#sendAnswers();
    else {
      clearInterval(this.#heartbeat);
      this.#heartbeat = undefined;
    }
  }
}
