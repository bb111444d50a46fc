// The types of sources and sinks. To add one, give it a folder and list it here and in plugin-schemas.ts.
// The delivery thread loads this file, and so nothing that it imports may import zod.
import { amqpSink } from '../../sinks/amqp/type.js';
import type { SinkType } from '../../sinks/common/type.js';
import { consoleSink } from '../../sinks/console/type.js';
import { consumerSink } from '../../sinks/consumer/type.js';
import { diskSink } from '../../sinks/disk/type.js';
import { httpSink } from '../../sinks/http/type.js';
import { moduleSink } from '../../sinks/module/type.js';
import { s3Sink } from '../../sinks/s3/type.js';
import { amqpSource } from '../sources/amqp/type.js';
import { fileSource } from '../sources/file/type.js';
import { forwardSource } from '../sources/forward/type.js';
import { httpSource } from '../sources/http/type.js';
import { journaldSource } from '../sources/journald/type.js';
import { stdinSource } from '../sources/stdin/type.js';
import { syslogSource } from '../sources/syslog/type.js';
import { tcpSource } from '../sources/tcp/type.js';
import type { SourceType } from '../sources/type.js';
import type { SinkConfig, SourceConfig } from './plugin-schemas.js';

const SOURCE_TYPES = {
  file: fileSource,
  stdin: stdinSource,
  http: httpSource,
  tcp: tcpSource,
  syslog: syslogSource,
  forward: forwardSource,
  journald: journaldSource,
  amqp: amqpSource,
};
const SINK_TYPES = {
  disk: diskSink,
  console: consoleSink,
  http: httpSink,
  amqp: amqpSink,
  s3: s3Sink,
  module: moduleSink,
  consumer: consumerSink,
};

/** Pass its functions the same options that it was found by. */
export const sourceType = ({ type }: SourceConfig): SourceType<SourceConfig> =>
  SOURCE_TYPES[type] as SourceType<SourceConfig>;

export const sinkType = ({ type }: SinkConfig): SinkType<SinkConfig> =>
  SINK_TYPES[type] as SinkType<SinkConfig>;
