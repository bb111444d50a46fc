// The types of sources and sinks. To add one, give it a folder and list it here.
import type * as z from 'zod';
import { amqpSink } from '../../sinks/amqp/type.js';
import type { SinkType } from '../../sinks/common/type.js';
import { consoleSink } from '../../sinks/console/type.js';
import { diskSink } from '../../sinks/disk/type.js';
import { httpSink } from '../../sinks/http/type.js';
import { moduleSink } from '../../sinks/module/type.js';
import { amqpSource } from '../sources/amqp/type.js';
import { fileSource } from '../sources/file/type.js';
import { httpSource } from '../sources/http/type.js';
import { stdinSource } from '../sources/stdin/type.js';
import { syslogSource } from '../sources/syslog/type.js';
import { tcpSource } from '../sources/tcp/type.js';
import type { SourceType } from '../sources/type.js';
import { sectionByType } from '../support/schema.js';

const SOURCE_TYPES = [fileSource, stdinSource, httpSource, tcpSource, syslogSource, amqpSource];
const SINK_TYPES = [diskSink, consoleSink, httpSink, amqpSink, moduleSink];

export const sourceSchema = sectionByType(SOURCE_TYPES.map(({ schema }) => schema));
export const sinkSchema = sectionByType(SINK_TYPES.map(({ schema }) => schema));

export type SourceConfig = z.output<typeof sourceSchema>;
export type SinkConfig = z.output<typeof sinkSchema>;

/** Pass its functions the same options that it was found by. */
export const sourceType = ({ type }: SourceConfig): SourceType<z.ZodType<SourceConfig>> =>
  SOURCE_TYPES.find(({ schema }) => schema.shape.type.value === type) as SourceType<z.ZodType<SourceConfig>>;

export const sinkType = ({ type }: SinkConfig): SinkType<z.ZodType<SinkConfig>> =>
  SINK_TYPES.find(({ schema }) => schema.shape.type.value === type) as SinkType<z.ZodType<SinkConfig>>;
