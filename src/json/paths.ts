// Field paths, and following them down into a record. A dotted name in a record is as many steps as it has
// words, so `log.level` finds both {"log.level":…} and {"log":{"level":…}}.

/** A step that matches any one field or array element. */
export const ANY = Symbol('any');
/** A step that matches any number of them, or none. */
export const ANY_DEPTH = Symbol('any depth');
export const MAX_PATH_STEPS = 32;

export interface Path {
  steps: readonly (string | typeof ANY | typeof ANY_DEPTH)[];
  /** What the scanner calls a value at this path. */
  slot: number;
  /** The path stands for all that is under it: its value is not entered, and `user` finds a flat `user.name` too. */
  whole?: boolean;
}

export const NO_SLOT = -1;

/** A place in a path: before one of its steps, or at its end. */
interface Position {
  /** They rise along a path, and from each path to the next. */
  id: number;
  path: Path;
  step: Path['steps'][number] | undefined;
  next: Position | undefined;
}

function startsOf(paths: readonly Path[]): Position[] {
  let id = 0;
  return paths.map((path) => {
    const positions = [...path.steps, undefined].map(
      (step): Position => ({ id: id++, path, step, next: undefined }),
    );
    for (const [index, position] of positions.entries()) position.next = positions[index + 1];
    return positions[0];
  });
}

/** Adds a position, and those that follow from it when `**` matches nothing. */
function reach(positions: Set<Position>, position: Position | undefined): void {
  for (; position; position = position.step === ANY_DEPTH ? position.next : undefined)
    positions.add(position);
}

function advance(positions: Iterable<Position>, word: string): Set<Position> {
  const reached = new Set<Position>();
  for (const position of positions) {
    const { step, path, next } = position;
    if (step === ANY || step === word) reach(reached, next);
    else if (step === ANY_DEPTH || (step === undefined && path.whole)) reach(reached, position);
  }
  return reached;
}

/** How far the paths have matched at some value in a record: what is left of each that passes through it. */
export class PathState {
  readonly slot: number;
  /** Array elements from this index on are all alike. */
  readonly alikeFrom: number = 0;
  /** Equal for two states of the same paths that match the same values inside. Empty if they match none. */
  readonly inside: string;
  readonly #remaining: readonly Position[];
  /** The states one word further on, as far as they are known. All words that no path names here are under ANY. */
  readonly #next: Map<Position['step'], PathState | undefined>;

  /** The state at a record itself. */
  static of(paths: readonly Path[]): PathState {
    const reached = new Set<Position>();
    for (const start of startsOf(paths)) reach(reached, start);
    return new PathState(reached);
  }

  private constructor(reached: Iterable<Position>) {
    const positions = [...reached].sort((a, b) => a.id - b.id);
    const arrived = positions.find(({ step }) => step === undefined)?.path;
    this.slot = arrived?.slot ?? NO_SLOT;
    this.#remaining = arrived?.whole ? [] : positions.filter(({ step }) => step !== undefined);
    this.#next = new Map(this.#remaining.map(({ step }) => [step, undefined]));
    this.inside = this.#remaining.map(({ id }) => id).join();
    for (const { step } of this.#remaining) {
      if (typeof step === 'string' && /^\d+$/.test(step))
        this.alikeFrom = Math.max(this.alikeFrom, Number(step) + 1);
    }
  }

  /** The state at a field, or of an array element by its index. */
  enter(name: string): PathState {
    if (name.includes('.')) return this.#follow(name);
    const word = this.#next.has(name) ? name : ANY;
    let state = this.#next.get(word);
    if (state === undefined) {
      state = this.#follow(name);
      // Under `**` the states go on without end.
      if (word === ANY || !this.#next.has(ANY_DEPTH)) this.#next.set(word, state);
    }
    return state;
  }

  #follow(name: string): PathState {
    let reached = new Set(this.#remaining);
    for (let start = 0; start <= name.length && reached.size > 0; ) {
      const dot = name.indexOf('.', start);
      const end = dot === -1 ? name.length : dot;
      reached = advance(reached, name.slice(start, end));
      start = end + 1;
    }
    // `*` also takes a dotted name as one step.
    for (const { step, next } of this.#remaining) if (step === ANY) reach(reached, next);
    return new PathState(reached);
  }
}

const STEP = /\[(?:(\d+|\*)|"([^"]+)"|'([^']+)')\]|(?:^|(?<!^)\.)([^.[\]]+)/gy;

/** Reads a path as pino's `redact` writes it: `a.b`, `*.b`, `a[*].b`, `a[0]`, `a["b-c"]`; and `**.b`. */
export function parsePath(text: string): Path['steps'] | undefined {
  const matches = [...text.matchAll(STEP)];
  if (matches.map(([step]) => step).join('') !== text) return undefined;
  return matches.flatMap(([, index, doubleQuoted, singleQuoted, word]): Path['steps'] => {
    const bare = index ?? word;
    if (bare === '**') return [ANY_DEPTH];
    return bare === '*' ? [ANY] : (bare ?? doubleQuoted ?? singleQuoted).split('.');
  });
}
