// A replay as the spool stores it: a checkpoint, written in the same frame as the records that it has put in line.
import type { ReadAs } from '../../search/files/reading.js';
import type { Query } from '../../search/query.js';
import type { Entry } from '../../sources/file/entry.js';
import type { Ledger } from '../../spool/ledger.js';

/** The source name under which they are stored, each by its id. */
export const REPLAYS = '(replays)';

/** What a command asks for. Times and globs are resolved, so it means the same whenever it is carried out. */
export interface ReplayOrder {
  /** The same for the same command. */
  id: string;
  /** The command's arguments, to show. */
  text: string;
  to: string;
  query: Query;
  limit?: number;
  /** In order, each with the size that it had. Without them it reads retained records. */
  files?: ReadAs & { listed: readonly Entry[] };
}

/** The last match that was taken: the index of its file, and its position in the search of that. */
export interface Place {
  file: number;
  after: number;
}

export const START: Place = { file: 0, after: -1 };

export interface StoredReplay {
  order: ReplayOrder;
  startedAt: number;
  /** It covers the retained records below this sequence number. */
  before: number;
  /** The cursors of the retained records at its start, by destination. */
  cursors: Record<string, number>;
  /** The size of the sink's dead letters at its start. */
  deadBytes: number;
  place: Place;
  /** How much it has put in line. */
  records: number;
  bytes: number;
  /** What it could not cover, and whether any of that is a failure. */
  gaps: string[];
  failed: boolean;
  finished: boolean;
  /** Its command has ended well, so it is forgotten when it finishes. Otherwise it stays until a command has told of it. */
  unattended: boolean;
}

export interface ReplayStatus extends Pick<StoredReplay, 'startedAt' | 'records' | 'finished'> {
  id: string;
  text: string;
  to: string;
}

export const storedReplays = (ledger: Ledger): StoredReplay[] =>
  [...(ledger.checkpoints.get(REPLAYS)?.values() ?? [])] as StoredReplay[];

export function replayStatus({ order, startedAt, records, finished }: StoredReplay): ReplayStatus {
  return { id: order.id, text: order.text, to: order.to, startedAt, records, finished };
}
