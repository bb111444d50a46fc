// Reads the fields, the time and the level of records whose source is not known.
import type { StepOptions } from '../ingest/steps/options.js';
import { RecordFacts } from '../record/facts.js';
import { LEVEL_FIELDS } from '../record/fields.js';
import { Levels } from '../record/levels.js';
import type { Instant } from '../record/time.js';

/** The parts of a config that say what a record's level is. */
export interface LevelOptions {
  levels: Readonly<Record<string, number>>;
  sources: Readonly<Record<string, { levels: Readonly<Record<string, number>> }>>;
  queues: Readonly<Record<string, { retain?: unknown; steps: readonly StepOptions[] }>>;
}

const MAX_KEYS = 10_000;

/** To the microsecond: a double would round the last nanoseconds of a second up to the next. */
export const preciseMs = ({ seconds, nanos }: Instant): number =>
  seconds * 1e3 + Math.floor(nanos / 1e3) / 1e3;

const maySetLevel = ({ set = {}, rename = {}, parse, module }: StepOptions): boolean =>
  Boolean(parse || module) ||
  [...Object.keys(set), ...Object.values(rename)].some((name) => LEVEL_FIELDS.includes(name));

export class RecordReader {
  readonly facts: RecordFacts;
  readonly levels: Levels;
  readonly #keyComesFirst: boolean;
  readonly #levelsOfKeys = new Map<string, string | null>();

  constructor({ levels, sources, queues }: LevelOptions, fields: readonly string[] = []) {
    const names = Object.assign({}, ...Object.values(sources).map((source) => source.levels), levels);
    this.facts = new RecordFacts({ levels: names, fields });
    this.levels = new Levels(names);
    this.#keyComesFirst = !Object.values(queues).some(
      ({ retain, steps }) => retain && steps.some(maySetLevel),
    );
  }

  /**
   * The level of all records with this key, if it tells. The key shows what their source made of their fields,
   * but a queue's steps come after it.
   */
  levelOfAll(key: string): string | undefined {
    return this.#keyComesFirst ? this.#levelIn(key) : undefined;
  }

  /** Of the record last read. */
  level(key: string): string {
    return this.levelOfAll(key) ?? this.facts.level() ?? this.#levelIn(key) ?? 'info';
  }

  /** Of the record last read. */
  time(): number | undefined {
    const time = this.facts.instant();
    return time && preciseMs(time);
  }

  #levelIn(key: string): string | undefined {
    const known = this.#levelsOfKeys;
    let level = known.get(key);
    if (level === undefined) {
      if (known.size === MAX_KEYS) known.clear();
      level = this.levels.known(key.split('.', 2)[1] ?? '') ?? null;
      known.set(key, level);
    }
    return level ?? undefined;
  }
}
