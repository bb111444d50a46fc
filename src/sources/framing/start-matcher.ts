import { TimeLimit } from '../../support/time-limit.js';
import type { MultilineOptions } from '../options.js';
import { decodeText, isBlank } from './byte-text.js';
import type { Line } from './line.js';
import type { Joiner, MultilineRecord } from './multiline-record.js';

/** One for all the streams of a source. */
const limits = new WeakMap<MultilineOptions, TimeLimit>();

/**
 * Tests lines against `start` a batch at a time, since the test runs under a time limit. Until `run`, it keeps
 * the lines and flushes of a stream's joiners in their order.
 */
export class StartMatcher {
  readonly #start: RegExp;
  readonly #limit: TimeLimit;
  #records: MultilineRecord[] = [];
  /** Undefined stands for a flush. */
  #lines: (Line | undefined)[] = [];

  constructor(
    options: MultilineOptions,
    private readonly tooSlow: () => void,
  ) {
    this.#start = new RegExp(options.start);
    this.#limit = limits.get(options) ?? new TimeLimit();
    limits.set(options, this.#limit);
  }

  /** It joins a line that matches `start` with those after it that do not. */
  joinerOf(record: MultilineRecord): Joiner {
    const enqueue = (line?: Line): void => {
      this.#records.push(record);
      this.#lines.push(line);
    };
    return {
      get first() {
        return record.first;
      },
      add: enqueue,
      flush: enqueue,
    };
  }

  run(): void {
    const [records, lines] = [this.#records, this.#lines];
    [this.#records, this.#lines] = [[], []];
    const texts = lines.flatMap((line) => (line ? decodeText(line.text) : []));
    // A line that could not be tested starts a record: that hides nothing inside another.
    const continues = new Uint8Array(texts.length);
    const skipped = this.#limit.forEach(texts.length, (index) => {
      continues[index] = Number(!this.#start.test(texts[index]));
    });
    if (skipped > 0) this.tooSlow();
    let tested = 0;
    lines.forEach((line, index) => {
      if (!line || (continues[tested++] === 0 && !isBlank(line.text))) records[index].end();
      if (line) records[index].append(line);
    });
  }
}
