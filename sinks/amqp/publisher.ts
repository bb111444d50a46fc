// Invariant: a message is settled only by the broker's own confirm or nack. What a lost link leaves
// unanswered stays unsettled, and is sent again.
import type { ConfirmChannel } from 'amqplib';
import type { Link } from '../../src/support/amqp/link.js';
import type { Deadline } from '../../src/support/deadline.js';
import { formatDuration, KiB } from '../../src/support/units.js';
import { MAX_TIMER_MS } from '../../src/support/wait.js';
import type { Message } from './messages.js';

export type Answer = 'confirmed' | 'returned' | 'nacked' | 'oversized';

/** Enough unconfirmed messages to keep the broker busy while it syncs, and few to repeat after a failure. */
const WINDOW = 4096;
/** No broker in use has a size limit below this. */
const MIN_SIZE_LIMIT = 64 * KiB;

/** A confirm channel that publishes one list of messages at a time. */
export class Publisher {
  /** The broker returns an unroutable message, then confirms it like any other. */
  readonly #returned = new Set<string>();
  #largestTaken = MIN_SIZE_LIMIT;

  constructor(
    readonly link: Link,
    private readonly channel: ConfirmChannel,
    private readonly exchange: string,
    /** How long the broker may go without answering any message, by the size of the largest. */
    private readonly deadline: Deadline,
    private readonly waitsWhileBlocked: boolean,
  ) {
    channel.on('error', (error) => link.fail(error));
    channel.on('return', ({ properties }) => this.#returned.add(properties.messageId));
  }

  /** The largest message that the broker takes, if the link ended over a larger one. */
  get sizeLimit(): number | undefined {
    const limit = /message size \d+ is larger than (?:configured )?max size (\d+)/.exec(
      this.link.failure ?? '',
    );
    return limit ? Number(limit[1]) : undefined;
  }

  /** Resolves when every message is settled, or the link has failed. One over `sizeLimit` is not sent. */
  async publish(
    messages: Iterable<Message>,
    sizeLimit: number,
    settle: (message: Message, answer: Answer) => void,
  ): Promise<void> {
    const { link, deadline } = this;
    let largest = 0;
    let unanswered = 0;
    const untilAtMost = async (most: number): Promise<void> => {
      if (unanswered <= most) return;
      const timeoutMs = deadline.msFor(largest);
      const watchdog = setInterval(() => this.#timeOut(largest), Math.min(timeoutMs, MAX_TIMER_MS));
      while (link.failure === undefined && unanswered > most) {
        await link.changed.next();
        watchdog.refresh();
      }
      clearInterval(watchdog);
    };
    const startedAt = performance.now();
    for (const message of messages) {
      if (message.body.length > sizeLimit) {
        settle(message, 'oversized');
        continue;
      }
      // An oversized message closes the channel, confirms under way and all. So one that may be
      // oversized waits for those before it, which would otherwise be sent twice.
      if (message.body.length > this.#largestTaken) await untilAtMost(0);
      else if (unanswered >= WINDOW) await untilAtMost(WINDOW - 1);
      if (link.failure !== undefined) return;
      unanswered++;
      largest = Math.max(largest, message.body.length);
      this.#send(message, (answer) => {
        unanswered--;
        settle(message, answer);
        link.changed.notify();
      });
    }
    await untilAtMost(0);
    if (link.failure === undefined) deadline.met(largest, performance.now() - startedAt);
  }

  #send({ key, id, body, content }: Message, then: (answer: Answer) => void): void {
    const { contentType, contentEncoding } = content;
    const properties = { persistent: true, mandatory: true, messageId: id, contentType, contentEncoding };
    this.channel.publish(this.exchange, key, body, properties, (error: Error | null) => {
      // amqplib tells a nack from a closed channel only by these words.
      if (error && error.message !== 'message nacked') return;
      this.#largestTaken = Math.max(this.#largestTaken, body.length);
      const returned = this.#returned.size > 0 && this.#returned.delete(id);
      then(error ? 'nacked' : returned ? 'returned' : 'confirmed');
    });
  }

  #timeOut(largest: number): void {
    const { link, deadline } = this;
    if (link.blocked === undefined) {
      link.fail(`no confirm in ${formatDuration(deadline.msFor(largest))}`);
      deadline.missed(largest);
    } else if (!this.waitsWhileBlocked) link.fail(`it blocks publishers: ${link.blocked}`);
  }
}
