// A temporary queue. It lives in memory, never pauses input, and counts the records that it has no room for.
import { TopicExchange } from '../exchange/topic-exchange.js';
import type { Levels } from '../record/levels.js';
import type { Records } from '../record/records.js';
import { Notifier } from '../support/wait.js';

export interface Sighting {
  key: string;
  /** The record's JSON. */
  line: string;
  /** The level names of its source. Only where the latest are kept, since other sightings are sent as JSON. */
  levels?: Levels | undefined;
}

export interface Sightings {
  records: Sighting[];
  /** How many matching records found no room. They came after these or, where the latest are kept, before. */
  skipped: number;
}

/** Gives the indexes of the records that are wanted. */
type Filter = (records: Records) => Uint32Array;

function sightingAt({ bytes, ends, keys, keyOf }: Records, index: number, levels?: Levels): Sighting {
  const line = bytes.toString('utf8', index === 0 ? 0 : ends[index - 1], ends[index] - 1);
  return { key: keys[keyOf[index]], line, levels };
}

export class Subscription implements AsyncIterable<Sightings> {
  readonly #exchange = new TopicExchange<true>();
  readonly #arrived = new Notifier();
  #held: Sightings = { records: [], skipped: 0 };
  #heldBytes = 0;
  #closed = false;
  #filter: Filter | undefined;
  #failure: unknown;
  #indexes = new Uint32Array(0);

  constructor(
    patterns: readonly string[],
    private readonly maxBytes: number,
    private readonly onClose: () => void,
    /** If given, at most this many are held, and new records push out the oldest. */
    private readonly latest?: number,
  ) {
    for (const pattern of patterns) this.#exchange.bind(pattern, true);
  }

  /** Records that `filter` leaves out take no room. If it throws, so does the iteration, after what is held. */
  filteredBy(filter: Filter): this {
    this.#filter = filter;
    return this;
  }

  offer(records: Records): void {
    const wanted = records.keys.map((key) => this.#exchange.route(key).length > 0);
    if (!wanted.includes(true)) return;
    try {
      const chosen = this.#filter?.(records) ?? this.#indexesOf(records, wanted);
      if (this.latest !== undefined) this.#keepLatest(records, chosen, this.latest);
      else this.#keepFirst(records, chosen);
    } catch (error) {
      this.#failure = error;
      this.close();
    }
    this.#arrived.notify();
  }

  /** `wanted` has an answer for each key. */
  #indexesOf({ count, keyOf }: Records, wanted: boolean[]): Uint32Array {
    if (this.#indexes.length < count) this.#indexes = new Uint32Array(count * 2);
    const indexes = this.#indexes;
    let found = 0;
    for (let index = 0; index < count; index++) if (wanted[keyOf[index]]) indexes[found++] = index;
    return indexes.subarray(0, found);
  }

  #keepFirst(records: Records, chosen: Uint32Array): void {
    let kept = 0;
    for (; kept < chosen.length && this.#heldBytes < this.maxBytes; kept++) {
      const index = chosen[kept];
      this.#held.records.push(sightingAt(records, index));
      this.#heldBytes += records.ends[index] - (records.ends[index - 1] ?? 0);
    }
    this.#held.skipped += chosen.length - kept;
  }

  /** Reads the batch from its end, so that no text is made of a record that has no room. */
  #keepLatest(records: Records, chosen: Uint32Array, latest: number): void {
    const held = this.#held;
    const newestFirst: Sighting[] = [];
    let size = 0;
    const hasRoom = (): boolean => newestFirst.length < latest && size < this.maxBytes;
    const keep = (sighting: Sighting): void => {
      newestFirst.push(sighting);
      size += sighting.line.length;
    };
    let left = chosen.length;
    while (left > 0 && hasRoom()) keep(sightingAt(records, chosen[--left], records.levels));
    held.skipped += left;
    while (held.records.length > 0 && hasRoom()) keep(held.records.pop() as Sighting);
    held.skipped += held.records.length;
    held.records = newestFirst.reverse();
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
        if (held.records.length === 0) break;
        this.#held = { records: [], skipped: 0 };
        this.#heldBytes = 0;
        yield held;
      }
      if (this.#failure) throw this.#failure;
    } finally {
      this.close();
    }
  }
}
