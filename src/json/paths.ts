// Field paths, and following them down into a record. A dotted name in a record is as many steps as it has
// words, so `log.level` finds both {"log.level":…} and {"log":{"level":…}}.

/** A step that matches any one field or array element. */
export const ANY = Symbol('any');
export const MAX_PATH_STEPS = 32;

export interface Path {
  steps: readonly (string | typeof ANY)[];
  /** What the scanner calls a value at this path. */
  slot: number;
  /** The path stands for all that is under it: its value is not entered, and `user` finds a flat `user.name` too. */
  whole?: boolean;
}

export const NO_SLOT = -1;

/** How far the paths have matched at some value in a record: what is left of each that passes through it. */
export class PathState {
  /** No path passes through the value. */
  static readonly UNMATCHED = new PathState([]);

  readonly slot: number;
  /** Array elements from this index on are all alike. */
  readonly alikeFrom: number = 0;
  readonly #remaining: readonly Path[];

  constructor(paths: readonly Path[]) {
    const arrived = paths.find(({ steps }) => steps.length === 0);
    this.slot = arrived?.slot ?? NO_SLOT;
    this.#remaining = arrived?.whole ? [] : paths.filter(({ steps }) => steps.length > 0);
    for (const { steps } of this.#remaining) {
      if (steps[0] !== ANY && /^\d+$/.test(steps[0]))
        this.alikeFrom = Math.max(this.alikeFrom, Number(steps[0]) + 1);
    }
  }

  get isDeadEnd(): boolean {
    return this.#remaining.length === 0;
  }

  /** The state at a field, or of an array element by its index. */
  enter(name: string): PathState {
    const words = name.split('.', MAX_PATH_STEPS + 1);
    const rest: Path[] = [];
    for (const path of this.#remaining) {
      const { steps, whole } = path;
      const agrees = words.every((word, at) =>
        at < steps.length ? steps[at] === ANY || steps[at] === word : whole,
      );
      if (agrees) rest.push({ ...path, steps: steps.slice(words.length) });
      if (steps[0] === ANY && words.length > 1) rest.push({ ...path, steps: steps.slice(1) });
    }
    return rest.length === 0 ? PathState.UNMATCHED : new PathState(rest);
  }
}

const STEP = /\[(?:(\d+|\*)|"([^"]+)"|'([^']+)')\]|(?:^|(?<!^)\.)([^.[\]]+)/gy;

/** Reads a path as pino's `redact` writes it: `a.b`, `*.b`, `a[*].b`, `a[0]`, `a["b-c"]`. */
export function parsePath(text: string): Path['steps'] | undefined {
  const matches = [...text.matchAll(STEP)];
  if (matches.map(([step]) => step).join('') !== text) return undefined;
  return matches.flatMap(([, index, doubleQuoted, singleQuoted, word]): Path['steps'] => {
    const bare = index ?? word;
    return bare === '*' ? [ANY] : (bare ?? doubleQuoted ?? singleQuoted).split('.');
  });
}
