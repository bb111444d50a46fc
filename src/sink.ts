// The sink contract: all that a sink, ours or a user's, needs from the rest of topiclog.
// A sink only says what happened. Batching, backoff, splitting, dead letters and counting are done for it.
import type { Disk } from './support/disk.js';
import type { Reporter } from './support/reporter.js';

/** Records in the order of their acceptance. The bytes are borrowed until `deliver` settles: copy what you keep. */
export interface Batch {
  readonly count: number;
  /** All the records as NDJSON, each line ending in `\n`. */
  readonly bytes: Buffer;
  /** The same whenever these same records are sent again, and only then. */
  readonly id: string;
  /** Where a record starts in `bytes`. `offset(count)` is the end. */
  offset(index: number): number;
  /** One record's JSON, without its newline. */
  record(index: number): Buffer;
  key(index: number): string;
  /** Unique to the record, and the same at each attempt and after a restart. */
  recordId(index: number): string;
  /** The record's number in the spool. Numbers rise, with gaps. */
  sequence(index: number): number;
  /** The number that it was accepted under. A record that is stored again, as by a replay, has a new `sequence`. */
  originalSequence?(index: number): number;
  /** When the record was accepted, in epoch milliseconds. */
  acceptedAt(index: number): number;
}

export type RecordOutcome =
  | { kind: 'delivered' }
  /**
   * Try again after a pause, of at least `afterMs` if that is given. Later records wait.
   * `shrink` says that a smaller batch might get through, as after a timeout. Batches grow back by themselves.
   */
  | { kind: 'retry'; reason: string; afterMs?: number; shrink?: boolean }
  /** It will never be taken: it becomes a dead letter. */
  | { kind: 'rejected'; reason: string }
  /** It cannot be taken yet, but others can: it waits on disk while later records pass it. */
  | { kind: 'postponed'; reason: string }
  /**
   * A record is at fault, or the set-up is. It becomes a dead letter if it is refused again while others are taken;
   * if all are refused, all are kept. A whole batch that is refused is halved to find the record.
   */
  | { kind: 'refused'; reason: string };

export type Outcome =
  /**
   * `checkpoint`, any JSON value, is stored with the cursor and handed back at the next start.
   * Once an exclusive sink has one, the search for a refused record keeps the records in order.
   */
  | { kind: 'delivered'; checkpoint?: unknown }
  | Exclude<RecordOutcome, { kind: 'delivered' }>
  /** One outcome for each record, in order. */
  | { kind: 'each'; outcomes: readonly RecordOutcome[] }
  /** Send it in halves. A lone record becomes a dead letter. */
  | { kind: 'too-large'; reason: string }
  /** The output is gone for the rest of this run, as a closed pipe is. The records stay in the spool. */
  | { kind: 'ended'; reason: string };

export interface BatchLimits {
  records: number;
  /** At most 256 MiB. A larger record comes alone. */
  bytes: number;
  /** How long a batch that is not full waits for more. */
  waitMs: number;
  /** How many batches may be in flight at once, up to 1,024. Only 1 keeps order. */
  concurrency: number;
}

/** The oldest records of a backlog, which may be more than fits in memory. They stay in the spool while they are read. */
export interface Bulk {
  /** The sequence number of its first record. */
  readonly first: number;
  /** Reads from the start: up to the record numbered `last`, or else as many as fit. Each batch is valid until the next. */
  read(last?: number): AsyncIterable<Batch>;
  /** Says that the sink is getting on, so that a long delivery is not taken for one that hangs. */
  progressed(): void;
}

export interface BulkDelivery {
  /** The size of a full bulk. One that is not full waits for `limits.waitMs`. */
  readonly bytes: number;
  /** Resolving delivers all that the latest `read` gave. After a throw the same `bulk` comes again, unless records were dropped. */
  deliver(bulk: Bulk, signal: AbortSignal): Promise<void>;
}

export interface Sink {
  /** By default a batch is whatever is ready, up to a few MiB, without waiting, one at a time. */
  readonly limits?: Partial<BatchLimits>;
  /** The sink has no need of full batches, so they may be smaller than `limits` to save memory. */
  readonly softLimits?: boolean;
  /** Returning nothing means delivered, and throwing means retry. `signal` aborts when the pipeline stops. */
  // biome-ignore lint/suspicious/noConfusingVoidType: a function with no return statement must fit
  deliver(batch: Batch, signal: AbortSignal): Outcome | void | Promise<Outcome | void>;
  /** Takes the place of `deliver` when the sink is exclusive. */
  readonly bulk?: BulkDelivery;
  close?(): void | Promise<void>;
}

export interface SinkContext {
  /** `queue/sink`. */
  readonly id: string;
  /** Where the config's relative paths start. */
  readonly baseDir: string;
  /** The spool's folder, which is also the place for a temporary file. */
  readonly spoolDir: string;
  /** The names of the key's words, in order: `system`, `level`, `type`, then any that `key:` appends. */
  readonly keyWords: readonly string[];
  /** The config's own level names and their numbers. */
  readonly levels: Readonly<Record<string, number>>;
  readonly report: Reporter;
  readonly disk: Disk;
  /**
   * True when this sink gets all its queue's records, in order, and after a crash gets the same ones again
   * from its stored cursor. False in a `shared` or `failover` queue.
   */
  readonly exclusive: boolean;
  /** The last checkpoint that was stored, if any. */
  readonly checkpoint: unknown;
  /** Stores a checkpoint now, without moving the cursor, and resolves once it is synced. Never change it afterwards. */
  saveCheckpoint(checkpoint: unknown): Promise<void>;
}

/** One that throws is called again after a pause, while the sink's records wait. */
export type SinkFactory<Options = unknown> = (options: Options, context: SinkContext) => Sink | Promise<Sink>;
