// The last quarter of an hour, so that the charts are not empty when the page opens.
import type { Config } from '../config/schema.js';
import type { Pipeline } from '../pipeline/pipeline.js';
import type { Status } from '../pipeline/status.js';
import type { Sample } from './protocol.js';

const SAMPLE_MS = 2000;
const MAX_SAMPLES = (15 * 60_000) / SAMPLE_MS;

/** The sinks of a shared or failover queue all show its one backlog, which counts once. */
export function totalBacklog({ sinks }: Status, { queues }: Config): number {
  const backlogs = Object.entries(sinks).map(([id, { state, backlog }]): [string, number] => {
    const [queue] = id.split('/');
    return [state === 'removed' || queues[queue].delivery === 'each' ? id : `${queue}/`, backlog];
  });
  return [...new Map(backlogs).values()].reduce((sum, backlog) => sum + backlog, 0);
}

/** Member by member, since a sink that comes or goes brings its own count. */
function growth<Name extends string>(
  count: Name,
  now: Record<string, Record<Name, number>>,
  before: typeof now,
): number {
  return Object.entries(now).reduce(
    (sum, [name, member]) => sum + Math.max(0, member[count] - (before[name]?.[count] ?? member[count])),
    0,
  );
}

export class History {
  readonly #samples: Sample[] = [];
  readonly #timer = setInterval(() => this.#sample(), SAMPLE_MS).unref();
  #last: { status: Status; backlog: number };
  #lastAt = performance.now();
  /** An idle pipeline is not even asked. */
  #changed = false;

  constructor(private readonly pipeline: Pipeline) {
    this.#last = this.#read();
  }

  since(time: number): Sample[] {
    return this.#samples.filter(({ at }) => at > time);
  }

  close(): void {
    clearInterval(this.#timer);
  }

  #read(): { status: Status; backlog: number } {
    this.#changed = false;
    void this.pipeline.changed().then(() => {
      this.#changed = true;
    });
    const status = this.pipeline.status();
    return { status, backlog: totalBacklog(status, this.pipeline.config) };
  }

  #sample(): void {
    const before = this.#last.status;
    if (this.#changed) this.#last = this.#read();
    const { status, backlog } = this.#last;
    const seconds = (performance.now() - this.#lastAt) / 1000;
    this.#lastAt = performance.now();
    this.#samples.push({
      at: Date.now(),
      received: growth('received', status.sources, before.sources) / seconds,
      delivered: growth('delivered', status.sinks, before.sinks) / seconds,
      backlog,
    });
    if (this.#samples.length > MAX_SAMPLES) this.#samples.shift();
  }
}
