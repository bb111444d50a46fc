// The stored cursor. Each journal has its own, so that a change of `directory` is a first start.
import { isDeepStrictEqual } from 'node:util';
import type { SourceContext } from '../source.js';
import { Cursor } from './cursor.js';

interface Saved {
  cursor: string;
  /** They tell a renamed source from one that is new. */
  units: readonly string[];
}

export class Checkpoint {
  /** Undefined at the very first start. */
  readonly start: Cursor | undefined;
  readonly #key: string;
  #stored: string | undefined;

  constructor(
    directory: string | undefined,
    private readonly units: readonly string[],
    { name, checkpoints, formerCheckpoints }: SourceContext,
  ) {
    // The former sources' checkpoints come in one map, so the name keeps one from hiding another.
    const prefix = `journal:${JSON.stringify(directory ?? '')}:`;
    this.#key = prefix + name;
    const own = checkpoints.get(this.#key) as Saved | undefined;
    const former = [...formerCheckpoints]
      .flatMap(([key, saved]) => (key.startsWith(prefix) ? (saved as Saved) : []))
      .filter((saved) => isDeepStrictEqual(saved.units, units));
    [this.start] = [own, ...former]
      .flatMap((saved) => (saved ? new Cursor(saved.cursor) : []))
      .sort((a, b) => b.time - a.time);
    // New units are stored even if the cursor stays, or a later rename would not be recognized.
    this.#stored = isDeepStrictEqual(own?.units, units) ? own?.cursor : undefined;
  }

  /** The change to store, if any. */
  moveTo({ text }: Cursor): Record<string, Saved> {
    if (text === this.#stored) return {};
    this.#stored = text;
    return { [this.#key]: { cursor: text, units: this.units } };
  }
}
