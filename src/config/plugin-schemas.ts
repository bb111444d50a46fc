// The options of each type of source and sink.
import type * as z from 'zod';
import { amqpSinkOptions } from '../../sinks/amqp/options.js';
import { consoleSinkOptions } from '../../sinks/console/options.js';
import { diskSinkOptions } from '../../sinks/disk/options.js';
import { httpSinkOptions } from '../../sinks/http/options.js';
import { moduleSinkOptions } from '../../sinks/module/options.js';
import { amqpSourceOptions } from '../sources/amqp/options.js';
import { fileSourceOptions } from '../sources/file/options.js';
import { httpSourceOptions } from '../sources/http/options.js';
import { stdinSourceOptions } from '../sources/stdin/options.js';
import { syslogSourceOptions } from '../sources/syslog/options.js';
import { tcpSourceOptions } from '../sources/tcp/options.js';
import { sectionByType } from '../support/schema.js';

export const sourceSchema = sectionByType([
  fileSourceOptions,
  stdinSourceOptions,
  httpSourceOptions,
  tcpSourceOptions,
  syslogSourceOptions,
  amqpSourceOptions,
]);
export const sinkSchema = sectionByType([
  diskSinkOptions,
  consoleSinkOptions,
  httpSinkOptions,
  amqpSinkOptions,
  moduleSinkOptions,
]);

export type SourceConfig = z.output<typeof sourceSchema>;
export type SinkConfig = z.output<typeof sinkSchema>;
