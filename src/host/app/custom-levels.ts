// The levels that an app's loggers have beyond the standard ones.
import { Levels } from '../../record/levels.js';

const STANDARD_LEVELS = new Levels();

/** A logger's level names and their numbers. */
export type LevelValues = Readonly<Record<string, number>>;

export class CustomLevels {
  #values: LevelValues = {};
  #lastSeen: LevelValues | undefined;

  /** Takes in a logger's levels. Gives all the custom levels so far, if that changed them. */
  learn(values: LevelValues): LevelValues | undefined {
    if (values === this.#lastSeen) return undefined;
    this.#lastSeen = values;
    const added: Record<string, number> = {};
    // A child's levels inherit from its parent's.
    for (const name in values) {
      if (Number.isFinite(values[name]) && !this.#knows(name, values)) added[name] = values[name];
    }
    if (Object.keys(added).length === 0) return undefined;
    // Of two names for one number the first counts.
    this.#values = { ...added, ...this.#values, ...added };
    return this.#values;
  }

  /** Whether this level of a logger gets its own name already, rather than one that another logger gave its number. */
  #knows(name: string, values: LevelValues): boolean {
    const custom = this.#values;
    const rank = values[name];
    const holder = Object.keys(custom).find((each) => custom[each] === rank);
    return holder === undefined
      ? STANDARD_LEVELS.rank(name) === rank && !(name in custom)
      : values[holder] === rank;
  }
}
