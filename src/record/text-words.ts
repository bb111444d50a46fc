// What the words at the head of a text line may be.
import { ByteCache } from '../json/byte-cache.js';
import type { Levels } from './levels.js';

const PART_OF_DATE =
  /^(Mon|Tue|Wed|Thu|Fri|Sat|Sun|Jan(uary)?|Feb(ruary)?|Mar(ch)?|Apr(il)?|May|June?|July?|Aug(ust)?|Sep(tember)?|Oct(ober)?|(Nov|Dec)(ember)?|[AP]M|UTC|GMT|[A-Z]{1,2}[SDE]T)$/;
/** Spellings of levels that are everyday words too. They count only when marked. */
const EVERYDAY = /^(fine|finer|finest|silly|fail|alert|emergency|information|severe|verbose)$/i;
/** These mean `info`, but only in capitals or alone in brackets: PostgreSQL's, NestJS's, MySQL's and loguru's. */
const MARKED_INFO = /^(LOG|Note|System|SUCCESS)$/;

const LABELS = [
  ['level', /^(level|lvl|severity|levelname|loglevel)$/i],
  ['time', /^(time|ts|t|timestamp|asctime|datetime)$/i],
  ['facility', /^(kern|user|mail|daemon|auth|authpriv|syslog|cron)$/],
] as const;

export interface Word {
  level: string | undefined;
  inCapitals: boolean;
  isEveryday: boolean;
  needsMark: boolean;
  mayNameLogger: boolean;
  isPartOfDate: boolean;
  /** What it announces, as in `level=warn`. */
  labels: (typeof LABELS)[number][0] | undefined;
}

export class Words {
  readonly #known = new ByteCache<Word>();

  constructor(private readonly levels: Levels) {}

  at(bytes: Buffer, view: DataView, start: number, end: number): Word {
    let word = this.#known.get(0, view, start, end);
    if (word === undefined) {
      word = this.#describe(bytes.toString('utf8', start, end));
      if (this.#known.full) this.#known.clear();
      this.#known.add(0, view, start, end, word);
    }
    return word;
  }

  #describe(text: string): Word {
    // `[default]` is far more often a namespace or a pool than Google Cloud's level.
    const level = /^default$/i.test(text) ? undefined : this.levels.known(text);
    const needsMark = level === undefined && MARKED_INFO.test(text);
    return {
      level: needsMark ? 'info' : level,
      inCapitals: text === text.toUpperCase(),
      isEveryday: EVERYDAY.test(text),
      needsMark,
      mayNameLogger: /^(trace|debug|alert|notice)$/.test(text),
      isPartOfDate: PART_OF_DATE.test(text),
      labels: LABELS.find(([, names]) => names.test(text))?.[0],
    };
  }
}
