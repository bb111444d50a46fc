// What has come in since the start, in bounded memory.
import { newSourceCounts, type SourceCounts } from '../ingest/counts.js';

const MAX_KEYS = 500;

/** Counts by key. When there are too many, the quieter half is forgotten, so the counts are lower bounds. */
class KeyCounts {
  #counts = new Map<string, number>();

  add(key: string, count: number): void {
    this.#counts.set(key, (this.#counts.get(key) ?? 0) + count);
    if (this.#counts.size > MAX_KEYS) this.#counts = new Map(this.top(MAX_KEYS / 2));
  }

  top(limit: number): [key: string, count: number][] {
    return [...this.#counts].sort((a, b) => b[1] - a[1]).slice(0, limit);
  }
}

export class Traffic {
  /** By source name. */
  readonly sources = new Map<string, SourceCounts>();
  /** Records that no binding matched, whether or not the `unrouted` queue took them. */
  unrouted = 0;
  readonly keys = new KeyCounts();
  readonly unroutedKeys = new KeyCounts();

  countsOf(source: string): SourceCounts {
    const counts = this.sources.get(source) ?? newSourceCounts();
    this.sources.set(source, counts);
    return counts;
  }
}
