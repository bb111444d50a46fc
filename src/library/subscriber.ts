// A subscription that survives a change of owner. It is fed by this process's pipeline while there is one, and else
// through the control socket of whichever process owns the spool.
import { announce, withdraw } from '../host/owner/announcements.js';
import { askOwner, OwnerGoneError } from '../host/owner/control-client.js';
import { OwnerUnresponsiveError } from '../host/owner/unresponsive.js';
import type { Pipeline } from '../pipeline/pipeline.js';
import type { Sighting, Sightings } from '../pipeline/subscription.js';
import type { Reporter } from '../support/reporter.js';
import { formatCount } from '../support/units.js';
import { MAX_TIMER_MS, Notifier, sleep } from '../support/wait.js';
import type { Message, Subscription } from './types.js';

/** How often it looks for an owner while there is none. Its timers keep the process alive while it is open. */
const LOOK_MS = 50;

export interface SubscriberParts {
  dir: string;
  patterns: readonly string[];
  maxBytes: number;
  report: Reporter;
  onClose(): void;
}

export class Subscriber<Fields> implements Subscription<Fields> {
  skipped = 0;
  /** Notifies when it is bound or closed, and when records arrive. */
  readonly #changed = new Notifier();
  /** Aborting it ends the present feed. */
  #feed = new AbortController();
  #state: 'unbound' | 'local' | 'remote' | 'closed' = 'unbound';
  /** The name under which another process may have bound it before its request came. */
  #announcement: string | undefined;
  #failure: unknown;
  #waiting: Sighting[] = [];
  /** Taken from `#waiting`, last first. */
  #reading: Sighting[] = [];
  #heldLength = 0;

  constructor(
    private readonly parts: SubscriberParts,
    pipeline: Pipeline | undefined,
  ) {
    if (pipeline) this.bindTo(pipeline);
    else this.#announcement = announce(parts.dir, parts.patterns, parts.maxBytes);
    this.#followOtherOwners().catch((error) => {
      this.#failure = error;
      this.close();
    });
  }

  /** Undefined when it is bound already. */
  get binding(): Promise<void> | undefined {
    return this.#state === 'unbound' ? this.#changed.until(() => this.#state !== 'unbound') : undefined;
  }

  /** It is fed by this pipeline from now until that closes. */
  bindTo(pipeline: Pipeline): void {
    const subscription = pipeline.subscribe(this.parts.patterns, this.parts.maxBytes);
    const { signal } = this.#newFeed('local');
    signal.addEventListener('abort', () => subscription.close());
    void (async () => {
      for await (const sightings of subscription) this.#hold(sightings);
      if (!signal.aborted) this.#newFeed('unbound');
    })();
  }

  async next(): Promise<IteratorResult<Message<Fields>, undefined>> {
    while (this.#heldLength === 0 && this.#state !== 'closed') await this.#changed.next();
    if (this.#reading.length === 0) this.#reading = this.#waiting.splice(0).reverse();
    const sighting = this.#reading.pop();
    if (!sighting && this.#failure) throw this.#failure;
    if (!sighting) return { done: true, value: undefined };
    this.#heldLength -= sighting.line.length;
    return { done: false, value: { key: sighting.key, record: JSON.parse(sighting.line) } };
  }

  async return(): Promise<IteratorReturnResult<undefined>> {
    this.close();
    return { done: true, value: undefined };
  }

  close(): void {
    if (this.#state === 'closed') return;
    this.#newFeed('closed');
    this.parts.onClose();
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  [Symbol.dispose](): void {
    this.close();
  }

  #newFeed(state: 'unbound' | 'local' | 'closed'): AbortController {
    if (this.#announcement) withdraw(this.parts.dir, this.#announcement);
    this.#announcement = undefined;
    this.#feed.abort();
    this.#feed = new AbortController();
    this.#state = state;
    this.#changed.notify();
    return this.#feed;
  }

  async #followOtherOwners(): Promise<void> {
    while (this.#state !== 'closed') {
      const { signal } = this.#feed;
      if (this.#state === 'unbound') await this.#readRemote(signal);
      await sleep(this.#state === 'local' ? MAX_TIMER_MS : LOOK_MS, signal);
    }
  }

  async #readRemote(signal: AbortSignal): Promise<void> {
    const { dir, patterns, maxBytes, report } = this.parts;
    const onUnresponsive = ({ message }: OwnerUnresponsiveError): void => {
      report.sparingly('unresponsive owner', `subscriptions wait, since ${message}`);
      // It gets no record before the owner wakes, so `publish` need not wait for it to be bound.
      if (!signal.aborted) this.#state = 'remote';
      this.#changed.notify();
    };
    try {
      const answers = await askOwner(dir, 'tail', [patterns, maxBytes, this.#announcement], {
        signal,
        onUnresponsive,
      });
      for await (const sightings of answers ?? []) {
        if (signal.aborted) break;
        this.#state = 'remote';
        this.#hold(sightings as Sightings);
      }
    } catch (error) {
      if (error instanceof OwnerUnresponsiveError) onUnresponsive(error);
      else if (!(error instanceof OwnerGoneError)) throw error;
    }
    if (!signal.aborted) this.#state = 'unbound';
  }

  #hold({ records, skipped }: Sightings): void {
    const { patterns, maxBytes, report } = this.parts;
    let held = 0;
    for (; held < records.length && this.#heldLength < maxBytes; held++) {
      this.#waiting.push(records[held]);
      this.#heldLength += records[held].line.length;
    }
    this.#changed.notify();
    if (held === records.length && skipped === 0) return;
    this.skipped += skipped + records.length - held;
    const name = `the subscription to ${patterns.join(', ')}`;
    report.sparingly(name, `${name} is behind, and has skipped ${formatCount(this.skipped, 'record')}`);
  }
}
