// The AMQP sink. A record is delivered only when the broker has confirmed that a queue holds it.
import type { ChannelModel } from 'amqplib';
import type { Batch, Outcome, RecordOutcome, Sink, SinkContext } from '../../src/sink.js';
import { Brokers } from '../../src/support/amqp/brokers.js';
import type { Link } from '../../src/support/amqp/link.js';
import { Deadline } from '../../src/support/deadline.js';
import { describeError } from '../../src/support/text.js';
import { formatCount } from '../../src/support/units.js';
import { type Message, packedMessages, singleMessages } from './messages.js';
import type { AmqpSinkOptions } from './options.js';
import { type Answer, Publisher } from './publisher.js';

const DELIVERED = { kind: 'delivered' } as const;

export default function createAmqpSink(options: AmqpSinkOptions, context: SinkContext): Sink {
  const { exchange, pack } = options;
  const { report, exclusive } = context;
  const label = `sink ${context.id}`;
  const brokers = new Brokers(options, label, context);
  const deadline = new Deadline(options.timeout);
  let publisher: Publisher | undefined;

  async function deliver(batch: Batch, signal: AbortSignal): Promise<Outcome> {
    const outcomes = new Array<RecordOutcome | undefined>(batch.count).fill(undefined);
    const interrupt = (): void => publisher?.link.fail('stopping');
    signal.addEventListener('abort', interrupt);
    try {
      await publish(batch, outcomes, signal);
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

  async function close(): Promise<void> {
    await publisher?.link.close();
  }

  /** Fills in every outcome, or throws. The broker names its size limit only by closing the channel. */
  async function publish(
    batch: Batch,
    outcomes: (RecordOutcome | undefined)[],
    signal: AbortSignal,
  ): Promise<void> {
    for (let sizeLimit = Infinity; outcomes.includes(undefined); ) {
      if (!publisher || publisher.link.failure !== undefined) publisher = await brokers.open(prepare, signal);
      const unsettled = Array.from(outcomes, (_, index) => index).filter((index) => !outcomes[index]);
      // Half the limit leaves room for records that gzip makes larger.
      const messages = pack
        ? await packedMessages(batch, unsettled, Math.min(pack.size, sizeLimit / 2))
        : singleMessages(batch, unsettled);
      await publisher.publish(messages, sizeLimit, (message, answer) => {
        const outcome = outcomeOf(message, answer, sizeLimit);
        for (const index of message.records) outcomes[index] = outcome;
      });

      const { address, failure } = publisher.link;
      if (publisher.sizeLimit !== undefined) sizeLimit = publisher.sizeLimit;
      else if (failure !== undefined) throw new Error(`lost the broker at ${address}: ${failure}`);
    }
    // A channel that first reached a quorum queue while it had no leader can go on nacking after the election.
    if (outcomes.some((outcome) => outcome?.kind === 'retry')) await close();
  }

  function outcomeOf({ key, body }: Message, answer: Answer, sizeLimit: number): RecordOutcome {
    if (answer === 'confirmed') return DELIVERED;
    if (answer === 'oversized') {
      const [bytes, limit] = [body.length, sizeLimit].map((each) => formatCount(each, 'byte'));
      return { kind: 'rejected', reason: `${bytes} is over the broker's max_message_size of ${limit}` };
    }
    if (answer === 'nacked')
      return { kind: 'retry', reason: `the broker refused ${key}: a queue is full or down` };
    const reason = `no queue is bound to exchange "${exchange}" for ${key}`;
    if (options.returned === 'wait') return { kind: 'postponed', reason };
    report.once(`${label} ${key}`, `${label}: ${reason}, so its records are discarded`);
    return DELIVERED;
  }

  async function prepare(link: Link, connection: ChannelModel): Promise<Publisher> {
    const broker = `${label}: the broker at ${link.address}`;
    connection.on('blocked', (reason) =>
      report.sparingly(broker, `${broker} blocks publishers (${reason}); records wait in the spool`),
    );
    const channel = await connection.createConfirmChannel();
    // Waiting out a block repeats nothing, but in a shared or failover queue another sink could go on.
    return new Publisher(link, channel, exchange, deadline, exclusive);
  }

  return { limits: pack ? { waitMs: pack.wait } : undefined, deliver, close };
}
