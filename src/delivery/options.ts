// The options that delivery acts on, whatever the sink's type.
import * as z from 'zod';
import { asSection, choice, duration, flag, size } from '../support/schema.js';

/** A queue sets these for each of its sinks, and a sink may override them. */
export const backlogOptions = z.strictObject({
  ttl: duration.optional().describe('Drops records that have waited longer'),
  maxSize: size.optional().describe("The most that a sink's backlog may hold"),
  overflow: choice(['block', 'drop-oldest', 'drop-newest'])
    .optional()
    .describe('What happens at maxSize; block pauses all input'),
});

export const retryOptions = z.strictObject({
  min: duration.prefault('200ms').describe('The first pause after a failure'),
  max: duration.prefault('30s').describe('The longest pause'),
});

/** Each sink type's schema extends this. */
export const sinkOptions = backlogOptions.extend({
  retry: asSection(retryOptions).prefault({}),
  includeKey: flag.prefault(false).describe('Adds logKey to each record'),
  includeId: flag.prefault(false).describe('Adds logId, a stable id, to each record'),
  trustId: flag.prefault(false).describe("Takes a record's top-level logId field as its id"),
});

export const deliveryMode = choice(['each', 'shared', 'failover']).describe(
  'each: every sink gets every record; shared: they take turns; failover: the first healthy one',
);

export type BacklogOptions = z.output<typeof backlogOptions>;
export type SinkOptions = z.output<typeof sinkOptions>;
export type DeliveryMode = z.output<typeof deliveryMode>;
