// Invariant: a message is acknowledged only after the spool has synced it and every message before it.
// Whatever is unacknowledged when the link ends goes back to the queue.
import type { Channel, ConsumeMessage } from 'amqplib';
import type { Link } from '../../support/amqp/link.js';
import { within } from '../../support/wait.js';
import type { SourceContext } from '../source.js';
import type { MessageReader } from './message-reader.js';
import type { AmqpSourceOptions } from './options.js';

const CONSUMER_TAG = 'topiclog';
/** Far inside the broker's consumer timeout, and soon enough for other daemons to take the messages over. */
const HAND_BACK_AFTER_MS = 5000;
/** A delivery limit counts each hand-back, so a message that came again is held for half the consumer timeout. */
const HAND_BACK_AGAIN_AFTER_MS = 15 * 60_000;
/** A message that has been handed back this often is worth a warning. */
const MANY_RETURNS = 2;
const FINISH_WITHIN_MS = 10_000;
const IDLE_MS = 500;

export type Ending = 'stopped' | 'caught-up' | 'full' | 'lost';

/** One consumer on one link. */
export class Subscription {
  readonly #held: ConsumeMessage[] = [];
  /** How many more messages to take. Finite only under `--once`. */
  #wanted = Infinity;
  #acknowledged: Promise<void> = Promise.resolve();

  constructor(
    readonly link: Link,
    private readonly channel: Channel,
    private readonly options: AmqpSourceOptions,
    private readonly context: SourceContext,
  ) {
    channel.on('error', (error) => link.fail(error));
  }

  /** `waiting` is how many messages the queue holds now. */
  async start(waiting: number): Promise<void> {
    const { queue, exchange, bindings, prefetch } = this.options;
    if (this.context.once) this.#wanted = waiting;
    for (const binding of bindings) await this.channel.bindQueue(queue, exchange, binding);
    await this.channel.prefetch(prefetch);
    await this.channel.consume(queue, (message) => this.#receive(message), { consumerTag: CONSUMER_TAG });
  }

  #receive(message: ConsumeMessage | null): void {
    if (message?.fields.redelivered) this.#warnOfDeliveryLimit(message);
    if (message) this.#held.push(message);
    else this.link.fail(`queue "${this.options.queue}" was deleted, or its node is down`);
    this.link.changed.notify();
  }

  /** RabbitMQ applies the lower of a policy's limit and the queue's own, and AMQP has no way to ask for it. */
  #warnOfDeliveryLimit({ properties }: ConsumeMessage): void {
    const returns = Number(properties.headers?.['x-delivery-count']);
    if (!(returns >= MANY_RETURNS)) return;
    const { name, report } = this.context;
    report.once(
      `source ${name} delivery limit`,
      `source ${name}: messages have gone back to queue "${this.options.queue}" ${returns} times; if a policy gives it a delivery-limit, the broker drops them past that; see "rabbitmqctl list_queues name effective_policy_definition"`,
    );
  }

  /** Moves messages into the spool until there is a reason to end, then closes the link. */
  async run(reader: MessageReader, stopping: AbortSignal): Promise<Ending> {
    const wake = (): void => this.link.changed.notify();
    stopping.addEventListener('abort', wake);
    try {
      return await this.#pump(reader, stopping);
    } finally {
      stopping.removeEventListener('abort', wake);
      await within(FINISH_WITHIN_MS, this.#finish()).catch((error) => this.link.fail(error));
      await this.link.close();
    }
  }

  async #pump(reader: MessageReader, stopping: AbortSignal): Promise<Ending> {
    let waitedMs = 0;
    while (this.link.failure === undefined) {
      if (stopping.aborted) {
        // Taking these spares each a return to the queue, which a delivery limit would count.
        while (this.#held.length > 0 && !this.context.full) this.#take(reader);
        return 'stopped';
      }
      if (this.#wanted <= 0) return 'caught-up';
      if (this.#held.length === 0) await this.#idle();
      else if (await within(HAND_BACK_AFTER_MS, this.context.ready())) {
        waitedMs = 0;
        if (!stopping.aborted && this.link.failure === undefined) this.#take(reader);
      } else if (this.context.full) {
        waitedMs += HAND_BACK_AFTER_MS;
        const cameAgain = this.#held.some(({ fields }) => fields.redelivered);
        if (!cameAgain || waitedMs >= HAND_BACK_AGAIN_AFTER_MS) return 'full';
      }
    }
    return 'lost';
  }

  async #idle(): Promise<void> {
    const changed = this.link.changed.next();
    if (!this.context.once) return changed;
    if (await within(IDLE_MS, changed)) return;
    // Other daemons may have taken the messages that were counted at the start.
    const asked = this.link.answer(this.channel.checkQueue(this.options.queue), this.options.timeout);
    if ((await asked).messageCount === 0 && this.#held.length === 0) this.#wanted = 0;
  }

  #take(reader: MessageReader): void {
    const { input, keys, taken } = reader.read(this.#held);
    const last = this.#held.splice(0, taken)[taken - 1];
    this.#wanted -= taken;
    this.#acknowledged = this.context
      .accept(input, { key: keys })
      .then(() => this.channel.ack(last, true))
      .catch((error) => this.link.fail(error));
  }

  async #finish(): Promise<void> {
    await this.#acknowledged;
    if (this.link.failure !== undefined) return;
    // The queue answers the cancel after it has seen the acknowledgements. Closing alone could overtake them.
    await this.channel.cancel(CONSUMER_TAG);
    await this.channel.close();
  }
}
