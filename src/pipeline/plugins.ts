// The code of each source and sink type, loaded only when a config names it.
import { type SinkConfig, type SourceConfig, sinkType, sourceType } from '../config/plugins.js';
import type { Sink, SinkContext } from '../sink.js';
import type { Source, SourceContext } from '../sources/source.js';

export async function startSource(options: SourceConfig, context: SourceContext): Promise<Source> {
  const { default: start } = await sourceType(options).load();
  return start(options, context);
}

export async function openSink(options: SinkConfig, context: SinkContext): Promise<Sink> {
  const { default: open } = await sinkType(options).load();
  return open(options, context);
}
