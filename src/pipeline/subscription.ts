// A temporary queue. It lives in memory, never pauses input, and counts the records that it has no room for.
import { TopicExchange } from '../exchange/topic-exchange.js';
import type { Records } from '../record/records.js';
import { Notifier } from '../support/wait.js';

export interface Sighting {
  key: string;
  /** The record's JSON. */
  line: string;
}

export interface Sightings {
  records: Sighting[];
  /** How many matching records, after these, found no room. */
  skipped: number;
}

export class Subscription implements AsyncIterable<Sightings> {
  readonly #exchange = new TopicExchange<true>();
  readonly #arrived = new Notifier();
  #held: Sightings = { records: [], skipped: 0 };
  #heldBytes = 0;
  #closed = false;

  constructor(
    patterns: readonly string[],
    private readonly maxBytes: number,
    private readonly onClose: () => void,
  ) {
    for (const pattern of patterns) this.#exchange.bind(pattern, true);
  }

  offer({ bytes, count, ends, keys, keyOf }: Records): void {
    const wanted = keys.map((key) => this.#exchange.route(key).length > 0);
    if (!wanted.includes(true)) return;
    let index = 0;
    for (; index < count && this.#heldBytes < this.maxBytes; index++) {
      if (!wanted[keyOf[index]]) continue;
      const start = index === 0 ? 0 : ends[index - 1];
      const line = bytes.toString('utf8', start, ends[index] - 1);
      this.#held.records.push({ key: keys[keyOf[index]], line });
      this.#heldBytes += ends[index] - start;
    }
    for (; index < count; index++) if (wanted[keyOf[index]]) this.#held.skipped++;
    this.#arrived.notify();
  }

  /** Iteration ends once what is held has been read. */
  close(): void {
    this.#closed = true;
    this.onClose();
    this.#arrived.notify();
  }

  async *[Symbol.asyncIterator](): AsyncGenerator<Sightings> {
    try {
      for (;;) {
        await this.#arrived.until(() => this.#closed || this.#held.records.length > 0);
        const held = this.#held;
        if (held.records.length === 0) return;
        this.#held = { records: [], skipped: 0 };
        this.#heldBytes = 0;
        yield held;
      }
    } finally {
      this.close();
    }
  }
}
