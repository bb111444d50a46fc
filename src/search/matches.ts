// What a search yields, and how its caller follows it.
import { RecordFacts } from '../record/facts.js';
import { Levels } from '../record/levels.js';
import type { KeyOption } from '../record/options.js';
import type { Records } from '../record/records.js';
import type { Instant } from '../record/time.js';
import type { Reporter } from '../support/reporter.js';

/** Something that a search could not cover. */
export interface Gap {
  /** Only `unread` is a failure: records that are there could not be read. */
  kind: 'nothing-retained' | 'not-retained' | 'withheld' | 'unread';
  message: string;
}

export interface SearchControl {
  /** The search then ends, with no error. */
  signal?: AbortSignal;
  /** The `position` of the last match that an earlier run of the same search gave. */
  after?: number;
  /** Reads retained records from the newest frame back. Positions then rise only within a frame. */
  reverse?: boolean;
  /** In bytes on disk. */
  onProgress?(done: number, total: number): void;
  onGap?(gap: Gap): void;
  /** For advice on the input, and on steps that fail. */
  report?: Reporter;
}

/** Records to be filtered. */
export interface Lines extends Omit<Records, 'spans'> {
  /** It stands in for the time of a record that has none. */
  acceptedAt(index: number): number;
}

/** Matching records, oldest first. They last until the next ones are asked for. */
export interface Matches {
  count: number;
  /** The records back to back, each with its newline. */
  bytes: Buffer;
  /** Where a record starts in `bytes`. `offset(count)` is the end of the last. */
  offset(index: number): number;
  key(index: number): string;
  /** A record in a file has one only if it has a `logId`. */
  id(index: number): string | undefined;
  acceptedAt(index: number): number;
  /** Its own time in epoch milliseconds, or else `acceptedAt`. */
  time(index: number): number;
  level(index: number): string;
  /** It rises from each match to the next. See `SearchControl.after`. */
  position(index: number): number;
}

/** To the microsecond: a double would round the last nanoseconds of a second up to the next. */
export const preciseMs = ({ seconds, nanos }: Instant): number =>
  seconds * 1e3 + Math.floor(nanos / 1e3) / 1e3;

interface Leveled {
  key: KeyOption;
  levels: Readonly<Record<string, number>>;
}

/** The parts of a config that say what a record's level is. */
export interface LevelOptions extends Leveled {
  sources: Readonly<Record<string, Leveled>>;
}

/** Reads the fields, the time and the level of records whose source is not known. */
export class RecordReader {
  readonly facts: RecordFacts;
  readonly levels: Levels;
  /** The config reads some levels in a way of its own, whose result only the key shows. */
  readonly keyComesFirst: boolean;

  constructor({ key, levels, sources }: LevelOptions, fields: readonly string[] = []) {
    const owners = Object.values(sources);
    const names = Object.assign({}, ...owners.map((source) => source.levels), levels);
    this.facts = new RecordFacts({ levels: names, fields });
    this.levels = new Levels(names);
    this.keyComesFirst =
      key.level?.fields !== undefined ||
      owners.some((source) => source.key.level?.fields || Object.keys(source.levels).length > 0);
  }

  levelIn(key: string): string | undefined {
    return this.levels.known(key.split('.', 2)[1] ?? '');
  }

  /** Of the record last read. */
  level(key: string): string {
    return (this.keyComesFirst && this.levelIn(key)) || (this.facts.level() ?? this.levelIn(key) ?? 'info');
  }

  /** Of the record last read. */
  time(): number | undefined {
    const time = this.facts.instant();
    return time && preciseMs(time);
  }
}
