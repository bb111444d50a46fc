// What a search asks for, as plain data, and how it is read from what a person typed.
import type { Condition } from '../conditions/where.js';
import { parseWhereText } from '../conditions/where-text.js';
import { TimeReader } from '../record/time.js';
import { describeError } from '../support/text.js';
import { ambiguityIn, parseDuration } from '../support/units.js';
import { preciseMs } from './record-reader.js';

/** A record matches if it meets every part. */
export interface Query {
  /** Its key matches one of these. */
  patterns: string[];
  /** In epoch milliseconds, by the record's own time. `since` is inclusive, and `until` is not. */
  since?: number;
  until?: number;
  where?: Condition;
  /** It holds each of these texts. */
  grep?: string[];
  ignoreCase?: boolean;
  /** This queue retains it. It is then shown as that queue's sinks get it. */
  queue?: string;
}

/** As the command's options give it. */
export interface QueryText {
  patterns?: readonly string[];
  since?: string;
  until?: string;
  where?: readonly string[];
  grep?: readonly string[];
  ignoreCase?: boolean;
  queue?: string;
}

/** The query cannot be run, and the message says why. */
export class QueryError extends Error {}

export const TOO_SLOW =
  'the regular expression takes too long on some records; avoid nested repetition such as (a+)+';

const DURATION_PART = /[\d.]+ ?[a-z]+/gi;

/** A time, or how long before `now`. With no zone it is local. */
export function parseTime(text: string, now = Date.now()): number {
  const typed = text.trim();
  if (typed === 'now') return now;
  const length = typed.replace(/^-| ago$/g, '');
  const parts = (length.match(DURATION_PART) ?? []).map((part) => parseDuration(part) ?? Number.NaN);
  const ago = parts.reduce((sum, part) => sum + part, 0);
  if (parts.length > 0 && length.replace(DURATION_PART, '').trim() === '' && ago >= 0) return now - ago;

  const day = new Date(now);
  if (typed === 'today') return day.setHours(0, 0, 0, 0);
  if (typed === 'yesterday') return day.setHours(-24, 0, 0, 0);
  const date = `${day.getFullYear()}-${`0${day.getMonth() + 1}`.slice(-2)}-${`0${day.getDate()}`.slice(-2)}`;
  const time = new TimeReader().readTyped(/^\d\d:\d\d/.test(typed) ? `${date}T${typed}` : typed);
  if (time) return preciseMs(time);
  throw new Error(
    ambiguityIn(typed) ??
      'expected a duration such as 2h or 7d, or a time such as 2027-01-31 or 2027-01-31T09:00Z',
  );
}

function read<T>(option: string, text: string, parse: (text: string) => T): T {
  try {
    return parse(text);
  } catch (error) {
    throw new QueryError(`${option} '${text}': ${describeError(error)}`);
  }
}

export const formatTime = (ms: number): string => new Date(ms).toISOString().replace('.000', '');

/** Throws `QueryError`. */
export function parseQuery(text: QueryText, now = Date.now()): Query {
  const { patterns = [], ignoreCase, queue } = text;
  const [since, until] = (['since', 'until'] as const).map((end) =>
    text[end] === undefined ? undefined : read(`--${end}`, text[end], (each) => parseTime(each, now)),
  );
  if (since !== undefined && until !== undefined && since >= until)
    throw new QueryError(`--since (${formatTime(since)}) must be before --until (${formatTime(until)})`);
  const parts = (text.where ?? []).map((each) => read('--where', each, parseWhereText));
  const grep = text.grep?.filter((each) => each !== '');
  return {
    patterns: patterns.length > 0 ? [...patterns] : ['#'],
    since,
    until,
    where: parts.length > 1 ? { kind: 'all', parts } : parts.at(0),
    grep: grep?.length ? grep : undefined,
    ignoreCase,
    queue,
  };
}
