// What a consumer and the spool's owner send each other on the control socket, after the request `consume`.
// The owner sends batches: a line with a `BatchHead`, then a line for each record. The consumer sends lines that
// each list `Answer`s for the records that it has handled. An empty list is a heartbeat. A consumer that
// hangs up with no `GOODBYE` has died.
import { sinksOf } from '../../config/endpoints.js';
import { unknownName } from '../../config/problems.js';
import type { Config } from '../../config/schema.js';

export const CONSUME = 'consume';
export const GOODBYE = 'goodbye';
/** How often a consumer with unanswered records shows that it is running. */
export const HEARTBEAT_MS = 1000;

export type ConsumeArgs = [sink: string, prefetch: number];

/** With two batches to a prefetch, one is on its way while the consumer works on the other. */
export const batchRecords = (prefetch: number): number => Math.ceil(prefetch / 2);

export interface BatchHead {
  batch: number;
  /** A record's id is this and its sequence number. */
  idPrefix: string;
  sequences: number[];
  keys: string[];
  /** Stands in for those, where the sink has `trustId` and records bring their own. */
  ids?: string[];
}

/** Records go by their index in the batch. */
export interface Answer {
  batch: number;
  acknowledged: number[];
  /** Acknowledged too, but no sign that the handler works. */
  skipped: number[];
  refused: [index: number, reason: string][];
}

/** Why `id` cannot be consumed under this config, if it cannot. */
export function consumerProblem(config: Config, id: string): string | undefined {
  const sinks = sinksOf(config);
  const type = sinks.find((each) => each.id === id)?.sink.type;
  if (type === 'consumer') return undefined;
  if (type) return `the sink "${id}" has type ${type}; only one of type consumer can be consumed`;
  const ids = sinks.flatMap((each) => (each.sink.type === 'consumer' ? each.id : []));
  return ids.length > 0 ? unknownName('consumer sink', id, ids) : 'the config has no sink of type consumer';
}
