// The options of each type of source and sink. Each is `z.lazy`, since building them all would slow every start.
import type * as z from 'zod';
import { amqpSinkOptions } from '../../sinks/amqp/options.js';
import { consoleSinkOptions } from '../../sinks/console/options.js';
import { consumerSinkOptions } from '../../sinks/consumer/options.js';
import { diskSinkOptions } from '../../sinks/disk/options.js';
import { httpSinkOptions } from '../../sinks/http/options.js';
import { moduleSinkOptions } from '../../sinks/module/options.js';
import { s3SinkOptions } from '../../sinks/s3/options.js';
import { amqpSourceOptions } from '../sources/amqp/options.js';
import { fileSourceOptions } from '../sources/file/options.js';
import { forwardSourceOptions } from '../sources/forward/options.js';
import { httpSourceOptions } from '../sources/http/options.js';
import { journaldSourceOptions } from '../sources/journald/options.js';
import { stdinSourceOptions } from '../sources/stdin/options.js';
import { syslogSourceOptions } from '../sources/syslog/options.js';
import { tcpSourceOptions } from '../sources/tcp/options.js';
import { valueAt } from '../support/data.js';
import { sectionByType } from '../support/schema.js';

const SOURCES = {
  file: fileSourceOptions,
  stdin: stdinSourceOptions,
  http: httpSourceOptions,
  tcp: tcpSourceOptions,
  syslog: syslogSourceOptions,
  forward: forwardSourceOptions,
  journald: journaldSourceOptions,
  amqp: amqpSourceOptions,
};
const SINKS = {
  disk: diskSinkOptions,
  console: consoleSinkOptions,
  http: httpSinkOptions,
  amqp: amqpSinkOptions,
  s3: s3SinkOptions,
  module: moduleSinkOptions,
  consumer: consumerSinkOptions,
};

export type SourceConfig = z.output<(typeof SOURCES)[keyof typeof SOURCES]>;
export type SinkConfig = z.output<(typeof SINKS)[keyof typeof SINKS]>;

export interface PluginSchemas {
  source: z.ZodType<SourceConfig, z.input<(typeof SOURCES)[keyof typeof SOURCES]>>;
  sink: z.ZodType<SinkConfig, z.input<(typeof SINKS)[keyof typeof SINKS]>>;
}

const valuesAt = (data: unknown, name: string): unknown[] => Object.values(Object(valueAt(data, [name])));

/** The types that `sections` name. If one names none that is known, all of them, so that its error can list them. */
function named<Type>(types: Record<string, Type>, sections: unknown[] | undefined): Type[] {
  const names = sections?.map((section) => valueAt(section, ['type']));
  const areKnown = names?.every((name) => typeof name === 'string' && Object.hasOwn(types, name));
  return Object.entries(types).flatMap(([name, type]) => (!areKnown || names?.includes(name) ? [type] : []));
}

/** Schemas for the sources and sinks of a config that is not checked yet, or without one, for any. */
export function pluginSchemas(data?: object): PluginSchemas {
  const sources = data && valuesAt(data, 'sources');
  const sinks = data && valuesAt(data, 'queues').flatMap((queue) => valuesAt(queue, 'sinks'));
  return {
    source: sectionByType(named(SOURCES, sources).map((type) => type.unwrap())),
    sink: sectionByType(named(SINKS, sinks).map((type) => type.unwrap())),
  };
}
