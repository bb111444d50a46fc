// What the daemon and the page say to each other.
import type { Route } from '../config/explain-steps.js';
import type { DeadLetter } from '../pipeline/backlogs.js';
import type { Status } from '../pipeline/status.js';
import type { QueryText } from '../search/query.js';

/**
 * Carries the session. A cookie would also be sent to the host's other ports, which other users may hold;
 * and no other site can make a browser add a header.
 */
export const SESSION_HEADER = 'x-topiclog-session';

/** A source or a sink. `place` is where it reads or writes, without any part that could be a credential. */
export interface Endpoint {
  name: string;
  type: string;
  place: string;
}

export interface QueueOutline {
  name: string;
  bindings: string[];
  /** What else decides what it takes or how it delivers, such as "failover" or "where". */
  traits: string[];
  sinks: Endpoint[];
  retains: boolean;
}

export interface Topology {
  sources: Endpoint[];
  /** The sources whose records come with a file name. */
  fileSources: string[];
  queues: QueueOutline[];
  unrouted?: string;
}

/** The whole pipeline at one time. The rates are records a second since the sample before. */
export interface Sample {
  at: number;
  received: number;
  delivered: number;
  backlog: number;
}

export interface Snapshot {
  at: number;
  host: string;
  status: Status;
  topology: Topology;
  backlog: number;
  /** The samples that are newer than the `since` of the request. */
  history: Sample[];
}

/** A record as the page shows it. A long `line` or `message` is cut. */
export interface ShownRecord {
  key: string;
  line: string;
  level?: string;
  message?: string;
  /** The start of its other fields, as name=value. */
  rest: string;
}

/** How many records the tail shows, and the most that an update holds. */
export const TAIL_RECORDS = 300;

/** A line of the answer to `tail`: the latest records, and how many before them were left out. */
export interface TailUpdate {
  at: number;
  records: ShownRecord[];
  skipped: number;
  /** In the first line. */
  warnings?: string[];
  /** In the last, if the conditions cannot be kept up with. */
  error?: string;
}

/** A match's place in the list, which goes by the records' own times, and within one by the order of arrival. */
export type Position = [time: number, sequence: number];

export interface SearchRequest extends QueryText {
  /** The list holds only matches before this. The total and the histogram still count all. */
  before?: Position;
  /** How far the reader's clock is ahead of UTC, so that bars start at its round times. */
  zoneOffsetMs: number;
}

export interface Bar {
  /** It counts from this time up to, and without, `until`. */
  since: number;
  until: number;
  /** Pairs of a level and its count. */
  counts: [string, number][];
}

export interface FoundRecord extends ShownRecord {
  position: Position;
}

/** How many matches a page of the list holds. */
export const PAGE_RECORDS = 100;

/** All that a search has found so far. */
export interface Findings {
  /** From 0 to 1. */
  progress: number;
  total: number;
  /** How many matches are on earlier pages. */
  newer: number;
  bars: Bar[];
  /** Newest first. */
  records: FoundRecord[];
  /** Why there may be fewer matches than the user expects. */
  warnings: string[];
}

/** A line of the answer to `search`. The last is `done` or `failed`. */
export interface SearchUpdate {
  /** It is `waiting` while other searches run. */
  state: 'waiting' | 'searching' | 'done' | 'failed';
  findings?: Findings;
  error?: string;
}

/** A stream sends a line at least this often, since proxies close a connection that stays silent. */
export const HEARTBEAT_MS = 15_000;

/** The calls that are answered with lines of JSON, and what a line holds. */
export interface Streams {
  tail: TailUpdate;
  search: SearchUpdate;
}

/** Each is a POST of JSON to `api/<name>`. */
export interface Calls {
  login: { given: { password: string }; answer: { session: string } };
  logout: { given: object; answer: object };
  snapshot: { given: { since: number }; answer: Snapshot };
  tail: {
    given: Pick<QueryText, 'patterns' | 'where' | 'grep' | 'ignoreCase'>;
    answer: AsyncIterable<TailUpdate>;
  };
  search: { given: SearchRequest; answer: AsyncIterable<SearchUpdate> };
  route: { given: { text: string; kind?: 'key'; source?: string; file?: string }; answer: Route[] };
  deadLetters: { given: { sink: string }; answer: (DeadLetter & ShownRecord)[] };
  replay: { given: { sink: string }; answer: { replayed: number } };
  pause: { given: { sink: string; paused: boolean }; answer: object };
  bind: { given: { queue: string; pattern: string; bound: boolean }; answer: object };
}
