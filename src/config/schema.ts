// The shape of a config. Sources and sinks bring their own options; their code is loaded only when named.
import * as z from 'zod';
import { backlogOptions, deliveryMode } from '../delivery/options.js';
import { selectionOptions } from '../exchange/options.js';
import { queueStepsOption, stepsOption } from '../ingest/steps/options.js';
import { fieldName, keyOption, levelsOption, redactOption } from '../record/options.js';
import { listen, serverTls } from '../support/net-options.js';
import {
  asIs,
  asNamed,
  asText,
  duration,
  filePath,
  listOf,
  nonEmptyText,
  section,
  size,
  text,
} from '../support/schema.js';
import { type PluginSchemas, pluginSchemas } from './plugin-schemas.js';

const NAME = String.raw`^[\p{L}\p{N}_][\p{L}\p{N}_.-]*$`;
/** Unicode's classes take a millisecond to build, which a name in ASCII is spared. */
const isName = (given: string): boolean => /^\w[\w.-]*$/.test(given) || new RegExp(NAME, 'u').test(given);

/** Sink ids and the spool's own destinations are built from names, with "/" and ":" between the parts. */
const name = z
  .string()
  .refine(isName, 'a name holds letters, digits, "_", "." and "-"')
  .meta({ pattern: NAME });

const retainOption = section({
  for: duration.optional().describe('How long after its acceptance a record is kept'),
  size: size.optional().describe('The most that the kept records may take; the oldest go first'),
})
  .refine((limits) => (limits.for ?? limits.size) !== undefined, 'give it "for", "size" or both')
  .refine(
    (limits) => limits.for !== 0 && limits.size !== 0,
    'a limit of 0 keeps nothing; leave the limit out, or "retain"',
  )
  .describe('Keeps its records after delivery, for search and replay');

const queueWith = (sink: PluginSchemas['sink']) =>
  section({
    ...selectionOptions.shape,
    ...backlogOptions.shape,
    delivery: deliveryMode.prefault('each'),
    redact: redactOption.prefault([]),
    steps: queueStepsOption.prefault([]),
    retain: retainOption.optional(),
    sinks: asNamed(z.record(name, sink)).prefault({}).describe("Where the queue's records go, by name"),
  });

const routeTest = section({
  name: text.optional().describe('Shown when the test fails'),
  key: text.optional().describe('The key to route or, beside "record", the key that it must get'),
  record: z
    .union([asIs(z.record(z.string(), z.unknown())), text])
    .optional()
    .describe('The record to route: its fields, or a line of input'),
  source: text.optional().describe('The source whose options apply to the record'),
  file: filePath
    .optional()
    .describe("The file that the record comes from, where the source's options name it"),
  queues: listOf(text).optional().describe('All the queues that must get it, in any order'),
  fields: asIs(z.record(fieldName, z.json()))
    .optional()
    .describe('Fields that the record must have after the steps; null for one that it must lack'),
})
  .refine((test) => test.key !== undefined || test.record !== undefined, 'give it a "key" or a "record"')
  .refine(
    (test) => test.queues !== undefined || test.fields !== undefined,
    'give it the "queues" or "fields" to expect',
  )
  .refine((test) => test.fields === undefined || test.record !== undefined, '"fields" needs a "record"');

export const adminOptions = section({
  listen,
  password: nonEmptyText.optional().describe("The web console's password; needed beyond loopback"),
  hosts: listOf(asText(z.string().regex(/^[\w.-]+$/, 'expected a name alone, such as logs.example.com')))
    .prefault([])
    .describe("The names by which the console is reached, besides localhost and this machine's own"),
  tls: serverTls.optional().describe('Serves HTTPS with this certificate'),
})
  .optional()
  .describe('Turns on the web console, /metrics and /healthz');

export const configSchemaWith = ({ source, sink }: PluginSchemas) =>
  section({
    spool: section({
      dir: filePath.optional().describe("Its folder; by default .topiclog/<this file's name>"),
      maxSize: size.prefault('8GiB').describe('Input pauses when the spool holds this much'),
      minFree: size.prefault('256MiB').describe('Input pauses when the disk has no more than this free'),
      inboxMaxSize: size
        .prefault('1GiB')
        .describe("The most that apps' records may take before they are read"),
      group: asIs(z.union([z.string(), z.int()]))
        .optional()
        .describe('A group, by name or id, whose members may log to this spool'),
    })
      .prefault({})
      .describe('Where records wait on disk until every sink has them'),
    key: keyOption.prefault({}),
    levels: levelsOption.prefault({}),
    redact: redactOption.prefault([]),
    steps: stepsOption.prefault([]),
    sources: asNamed(z.record(name, source)).prefault({}).describe('Where records come from, by name'),
    queues: asNamed(z.record(name, queueWith(sink))).describe(
      'Each takes the records that its bindings match to its sinks',
    ),
    unrouted: text.optional().describe('The queue for records that match no other; else they are discarded'),
    admin: adminOptions,
    tests: listOf(routeTest).prefault([]).describe('Routes that "topiclog check" verifies'),
  });

/** The schema of any config. */
export const configSchema = z.lazy(() => configSchemaWith(pluginSchemas()));

export type RouteTest = z.output<typeof routeTest>;
export type { SinkConfig, SourceConfig } from './plugin-schemas.js';
export type QueueConfig = z.output<ReturnType<typeof queueWith>>;

/** A config as users write it. */
export type ConfigInput = z.input<typeof configSchema>;

/** A checked config with its defaults filled in. It is plain data, so it can cross to a worker thread. */
export type Config = z.output<typeof configSchema> & {
  /** `dir` is absolute. */
  spool: { dir: string };
  /** The absolute path of the file that it came from, if any. */
  file: string | undefined;
  /** A hash of what that file said. */
  textHash?: string;
  /** Where its relative paths start. */
  baseDir: string;
  /** Equal for two configs that mean the same. */
  fingerprint: string;
};
