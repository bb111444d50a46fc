// A config's sinks as one list, and what may be shown of where a source or a sink reads or writes.
import { formatAddress } from '../support/address.js';
import type { Path } from '../support/data.js';
import { sinkType, sourceType } from './plugins.js';
import type { Config, SinkConfig, SourceConfig } from './schema.js';

export function sinksOf({ queues }: Config): { id: string; path: Path; sink: SinkConfig }[] {
  return Object.entries(queues).flatMap(([queue, { sinks }]) =>
    Object.entries(sinks).map(([name, sink]) => ({
      id: `${queue}/${name}`,
      path: ['queues', queue, 'sinks', name],
      sink,
    })),
  );
}

/** The files that the sinks write, as path templates. `at` is where each stands in the config. */
export function outputsOf(config: Config): { id: string; at: Path; path: string }[] {
  return sinksOf(config).flatMap(({ id, path: at, sink }) => {
    const path = sinkType(sink).file?.(sink);
    return path === undefined ? [] : { id, at: [...at, 'path'], path };
  });
}

export function sourcePlace(source: SourceConfig): string {
  const { place, port } = sourceType(source);
  return place?.(source) ?? (port ? formatAddress(port(source)) : '');
}

export function sinkPlace(sink: SinkConfig): string {
  const { place, file, stream } = sinkType(sink);
  return (place ?? file ?? stream)?.(sink) ?? '';
}
