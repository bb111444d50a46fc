// Stores published records in the order of the calls: straight in the spool while this process owns it, and
// else in an inbox. Concurrent callers share a batch, and so a sync.

import { type InboxWriter, RETRY_MS } from '../host/inbox/writer.js';
import type { Pipeline } from '../pipeline/pipeline.js';
import { PLAIN_KEYING } from '../record/keying.js';
import type { SourceContext } from '../sources/source.js';
import { keyedLine } from '../spool/inbox/files.js';
import type { Reporter } from '../support/reporter.js';
import { MiB } from '../support/units.js';
import { type Deferred, deferred, Mutex, sleep } from '../support/wait.js';

const SOURCE = '(publish)';
const BATCH_LENGTH = MiB;

interface Batch {
  keys: string[];
  records: string[];
  length: number;
  synced: Deferred;
}

export interface PublisherParts {
  inbox: InboxWriter;
  report: Reporter;
  /** Resolves once the inboxes are read, if this process owns the spool. */
  readInboxes(): Promise<void> | undefined;
  /** Resolves when this process's subscriptions would see a record. */
  subscribed(): Promise<unknown>;
  /** See `Receipt.printed`. */
  printed(): readonly string[] | undefined;
}

export class Publisher {
  readonly #mutex = new Mutex();
  readonly #givenUp = new AbortController();
  #gathering: Batch | undefined;
  #lastSynced: Promise<void> = Promise.resolve();
  /** Set while this process runs a pipeline that takes input. */
  #context: SourceContext | undefined;
  #inboxMayBeUnread = false;

  constructor(private readonly parts: PublisherParts) {}

  /** Records go straight into this pipeline until it stops its input. */
  attachTo(pipeline: Pipeline): Promise<void> {
    return pipeline.sources.attach(SOURCE, PLAIN_KEYING, async (context) => {
      this.#context = context;
      return {
        stop: async () => {
          this.#context = undefined;
        },
      };
    });
  }

  publish(key: string, json: string): Promise<void> {
    if (!this.#gathering || this.#gathering.length + json.length > BATCH_LENGTH)
      this.#gathering = this.#begin();
    const batch = this.#gathering;
    batch.keys.push(key);
    batch.records.push(json);
    batch.length += json.length;
    return batch.synced.promise;
  }

  /** Resolves when each record so far is synced or has failed. */
  async settled(): Promise<void> {
    await Promise.allSettled([this.#lastSynced]);
  }

  /** From now on a record that finds no room fails, and does not wait. */
  giveUp(): void {
    this.#givenUp.abort();
  }

  #begin(): Batch {
    const batch: Batch = { keys: [], records: [], length: 0, synced: deferred() };
    this.#lastSynced = batch.synced.promise;
    this.#mutex.run(() => this.#store(batch)).catch(batch.synced.reject);
    return batch;
  }

  /** Returns before the batch is synced, so that the next one can be prepared meanwhile. */
  async #store(batch: Batch): Promise<void> {
    await this.parts.subscribed();
    const context = await this.#readyContext();
    if (this.#gathering === batch) this.#gathering = undefined;
    const { keys, records, synced } = batch;
    if (context && context === this.#context) {
      this.#inboxMayBeUnread = false;
      const bytes = Buffer.from(`${records.join('\n')}\n`);
      context
        .accept({ bytes }, { key: keys, printed: this.parts.printed() })
        .then(synced.resolve, synced.reject);
    } else {
      this.#inboxMayBeUnread = true;
      await this.#writeToInbox(records.map((json, index) => keyedLine(keys[index], json)).join(''));
      this.parts.inbox.sync().then(synced.resolve, synced.reject);
    }
  }

  /** Waits until the pipeline has room, and has taken what was published before it ran. */
  async #readyContext(): Promise<SourceContext | undefined> {
    const context = this.#context;
    if (context && this.#inboxMayBeUnread) {
      const reading = this.parts.readInboxes();
      if (!reading) return undefined;
      this.parts.inbox.seal();
      await reading;
    }
    await context?.ready();
    return context;
  }

  async #writeToInbox(lines: string): Promise<void> {
    const { inbox, report } = this.parts;
    const { signal } = this.#givenUp;
    for (let refusal = inbox.write(lines); refusal; refusal = inbox.writeAgain(refusal.lines)) {
      if (signal.aborted) throw new Error(`the record was not stored: ${refusal.reason}`);
      report.sparingly('publish waits', `publish waits for room: ${refusal.reason}`);
      await sleep(RETRY_MS, signal);
    }
  }
}
