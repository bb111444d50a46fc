// The source contract. A source turns its input into lines; keys, routing and the spool are done for it.

import type { IngestOptions } from '../ingest/index.js';
import type { Envelope, Input } from '../ingest/input.js';
import type { StepNote } from '../spool/inbox/step-notes.js';
import type { Reporter } from '../support/reporter.js';
import type { DescriptorBudget } from './budgets/descriptors.js';
import type { MemoryBudget } from './budgets/memory.js';
import type { SourceHealth } from './health.js';

export interface Receipt extends Envelope {
  /**
   * Changes to the source's checkpoints, stored in one atomic step with the lines. A value is any JSON,
   * never changed afterwards; null removes the entry.
   */
  checkpoints?: Readonly<Record<string, unknown>>;
  /** Used in place of the source's own. Pass the same object each time: what is compiled from it is kept. */
  keying?: IngestOptions;
  /** Their app has printed them itself, on consoles with these bindings. Pass the same list each time. */
  printed?: readonly string[];
  /** What the steps that their app ran did, besides editing. */
  note?: StepNote;
}

export interface SourceContext {
  readonly name: string;
  /** Where the config's relative paths start. */
  readonly baseDir: string;
  readonly report: Reporter;
  /** Told when the source cannot read, and when it can again. */
  readonly health: SourceHealth;
  /** Under `--once`: read what is there now, then end. */
  readonly once: boolean;
  /** This source's checkpoints, as they were when it started. */
  readonly checkpoints: ReadonlyMap<string, unknown>;
  /** Those of sources that are not in the config now, so that a renamed source reads nothing twice. */
  readonly formerCheckpoints: ReadonlyMap<string, unknown>;
  /** Whether one of our own sinks, or the spool, writes this absolute path. Reading it would be a loop. */
  isOwnOutput(path: string): boolean;
  /** Shared by all inputs. A descriptor that stays open across an `await` is acquired here first. */
  readonly descriptors: DescriptorBudget;
  /** Shared by all inputs, for what they have read and not yet handed to `accept`. */
  readonly memory: MemoryBudget;
  /** True while the spool, or a blocking queue, has no room. It may stay so for long. */
  readonly full: boolean;
  /** Resolves when more may be accepted, or the source is being stopped. Awaiting it before each read bounds memory. */
  ready(): Promise<void>;
  /**
   * Takes the lines at once, so their buffer may be reused on return, and resolves when they are synced.
   * Calls resolve in order. It rejects only when the pipeline closes while the spool cannot be written;
   * a caller with no one to acknowledge may ignore the promise.
   */
  accept(input: Input, receipt?: Receipt): Promise<void>;
}

export interface Source {
  /** For input that can end (stdin, files under `--once`): resolves when all is accepted, false if some could not be read. */
  readonly ended?: Promise<boolean>;
  /** Bytes read and bytes to read, where the total is known. */
  progress?(): { done: number; total: number };
  /** Stops taking input, hands over what would otherwise be lost, and frees everything. Called once, also after `ended`. */
  stop(): Promise<void>;
}

/** Resolves once the source is listening or watching. It throws, with the cause, when it cannot start. */
export type SourceFactory<Options> = (options: Options, context: SourceContext) => Promise<Source>;
