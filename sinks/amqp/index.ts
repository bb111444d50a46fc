// The AMQP sink. A record is delivered only when the broker has confirmed that a queue holds it.
import type { ChannelModel } from 'amqplib';
import type { Batch, Outcome, RecordOutcome, Sink, SinkContext, SinkFactory } from '../../src/sink.js';
import { Brokers } from '../../src/support/amqp/brokers.js';
import type { Link } from '../../src/support/amqp/link.js';
import { Deadline } from '../../src/support/deadline.js';
import { describeError } from '../../src/support/text.js';
import { formatCount } from '../../src/support/units.js';
import { type Message, packedMessages, singleMessages } from './messages.js';
import type { AmqpSinkOptions } from './options.js';
import { type Answer, Publisher } from './publisher.js';

const DELIVERED = { kind: 'delivered' } as const;

class AmqpSink implements Sink {
  readonly limits: Sink['limits'];
  readonly #label: string;
  readonly #brokers: Brokers;
  readonly #deadline: Deadline;
  #publisher: Publisher | undefined;

  constructor(
    private readonly options: AmqpSinkOptions,
    private readonly context: SinkContext,
  ) {
    this.#deadline = new Deadline(options.timeout);
    this.#label = `sink ${context.id}`;
    const { baseDir, report } = context;
    this.#brokers = new Brokers(options, { label: this.#label, baseDir, report });
    if (options.pack) this.limits = { waitMs: options.pack.wait };
  }

  async deliver(batch: Batch, signal: AbortSignal): Promise<Outcome> {
    const outcomes = new Array<RecordOutcome | undefined>(batch.count).fill(undefined);
    const interrupt = (): void => this.#publisher?.link.fail('stopping');
    signal.addEventListener('abort', interrupt);
    try {
      await this.#publish(batch, outcomes, signal);
      if (outcomes.every((outcome) => outcome === DELIVERED)) return DELIVERED;
      return { kind: 'each', outcomes: outcomes as RecordOutcome[] };
    } catch (error) {
      const retry = { kind: 'retry', reason: describeError(error) } as const;
      return outcomes.some(Boolean)
        ? { kind: 'each', outcomes: outcomes.map((each) => each ?? retry) }
        : retry;
    } finally {
      signal.removeEventListener('abort', interrupt);
    }
  }

  async close(): Promise<void> {
    await this.#publisher?.link.close();
  }

  /** Fills in every outcome, or throws. The broker names its size limit only by closing the channel. */
  async #publish(batch: Batch, outcomes: (RecordOutcome | undefined)[], signal: AbortSignal): Promise<void> {
    const { pack } = this.options;
    for (let sizeLimit = Infinity; outcomes.includes(undefined); ) {
      if (!this.#publisher || this.#publisher.link.failure !== undefined)
        this.#publisher = await this.#brokers.open((...opened) => this.#prepare(...opened), signal);
      const publisher = this.#publisher;
      const unsettled = Array.from(outcomes, (_, index) => index).filter((index) => !outcomes[index]);
      // Half the limit leaves room for records that gzip makes larger.
      const messages = pack
        ? await packedMessages(batch, unsettled, Math.min(pack.size, sizeLimit / 2))
        : singleMessages(batch, unsettled);
      await publisher.publish(messages, sizeLimit, (message, answer) => {
        const outcome = this.#outcomeOf(message, answer, sizeLimit);
        for (const index of message.records) outcomes[index] = outcome;
      });

      const { address, failure } = publisher.link;
      if (publisher.sizeLimit !== undefined) sizeLimit = publisher.sizeLimit;
      else if (failure !== undefined) throw new Error(`lost the broker at ${address}: ${failure}`);
    }
    // A channel that first reached a quorum queue while it had no leader can go on nacking after the election.
    if (outcomes.some((outcome) => outcome?.kind === 'retry')) await this.close();
  }

  #outcomeOf({ key, body }: Message, answer: Answer, sizeLimit: number): RecordOutcome {
    if (answer === 'confirmed') return DELIVERED;
    if (answer === 'oversized') {
      const [bytes, limit] = [body.length, sizeLimit].map((each) => formatCount(each, 'byte'));
      return { kind: 'rejected', reason: `${bytes} is over the broker's max_message_size of ${limit}` };
    }
    if (answer === 'nacked')
      return { kind: 'retry', reason: `the broker refused ${key}: a queue is full or down` };
    const reason = `no queue is bound to exchange "${this.options.exchange}" for ${key}`;
    if (this.options.returned === 'wait') return { kind: 'postponed', reason };
    this.context.report.once(
      `${this.#label} ${key}`,
      `${this.#label}: ${reason}, so its records are discarded`,
    );
    return DELIVERED;
  }

  async #prepare(link: Link, connection: ChannelModel): Promise<Publisher> {
    const { report, exclusive } = this.context;
    const broker = `${this.#label}: the broker at ${link.address}`;
    connection.on('blocked', (reason) =>
      report.sparingly(broker, `${broker} blocks publishers (${reason}); records wait in the spool`),
    );
    const channel = await connection.createConfirmChannel();
    // Waiting out a block repeats nothing, but in a shared or failover queue another sink could go on.
    return new Publisher(link, channel, this.options.exchange, this.#deadline, exclusive);
  }
}

const createAmqpSink: SinkFactory<AmqpSinkOptions> = (options, context) => new AmqpSink(options, context);

export default createAmqpSink;
