// A config's sinks as one list, and what may be shown of where a source or a sink reads or writes.
import { formatAddress } from '../support/address.js';
import type { Path } from '../support/data.js';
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

/** Any other part of a URL may be the secret, its path too. */
const hostOf = (url: string): string => new URL(url).host;

export function placeOf(options: SourceConfig | SinkConfig): string {
  if ('listen' in options) return formatAddress(options.listen);
  switch (options.type) {
    case 'file':
      return options.paths.join(', ');
    case 'disk':
      return options.path;
    case 'console':
      return options.stream;
    case 'http':
      return hostOf(options.url);
    case 'amqp':
      return `${options.url.map(hostOf).join(',')}, exchange ${options.exchange}`;
    default:
      return '';
  }
}
