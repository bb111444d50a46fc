// The last stage of a search, wherever its records come from: it filters them, and counts what it cannot decide.
import { ByteWriter } from '../json/byte-writer.js';
import type { Levels } from '../record/levels.js';
import { Reporter } from '../support/reporter.js';
import { formatCount } from '../support/units.js';
import { Filter } from './filter.js';
import type { Lines, Matches, SearchControl } from './matches.js';
import { type Query, QueryError, TOO_SLOW } from './query.js';
import { type LevelOptions, RecordReader } from './record-reader.js';
import { type Identities, Selection } from './selection.js';

export class Matcher {
  readonly filter: Filter;
  readonly report: Reporter;
  /** How many records were left out because a step failed that was to hide something. */
  withheld = 0;
  readonly #reader: RecordReader;
  readonly #output = new ByteWriter(0);

  constructor(
    config: LevelOptions,
    query: Query,
    private readonly control: SearchControl,
  ) {
    this.filter = new Filter(query, config);
    this.report = control.report ?? new Reporter(() => {});
    this.#reader = new RecordReader(config);
  }

  /** Those of the config and all its sources. */
  get levels(): Levels {
    return this.#reader.levels;
  }

  select(lines: Lines): Uint32Array {
    const chosen = this.filter.select(lines);
    if (this.filter.undecided > 0) throw new QueryError(TOO_SLOW);
    return chosen;
  }

  matches(lines: Lines, chosen: Uint32Array, identities: Identities): Matches {
    return new Selection(lines, chosen, identities, this.#reader, this.#output);
  }

  end(): void {
    if (this.withheld === 0) return;
    const message = `left out ${formatCount(this.withheld, 'record')} on which a mask or remove step failed`;
    this.control.onGap?.({ kind: 'withheld', message });
  }
}
