// Recognises other protocols by their first bytes, so that one sent to the wrong place is refused by name.
// Stored as lines, its envelopes would hide their records from keys and from `redact`.
import type { Socket } from 'node:net';
import { KiB } from '../../support/units.js';
import type { SourceContext } from '../source.js';
import { peerOf } from './connections.js';

export interface KnownProtocol {
  name: string;
  opening: RegExp;
  /** The type of source that speaks it. */
  source?: string;
  advice: string;
}

const NOT_SPOKEN = 'which topiclog does not speak; send JSON lines, OTLP, a Loki push or forward';
export const SPLUNK = { name: 'Splunk HEC', advice: NOT_SPOKEN };
export const ELASTICSEARCH = { name: 'Elasticsearch bulk', advice: NOT_SPOKEN };
export const OTLP: KnownProtocol = {
  name: 'OTLP',
  opening: /^\s*\{\s*"resource(?:Logs|_logs)"\s*:\s*\[/,
  advice: 'which an "http" source takes at /v1/logs',
};
export const LOKI: KnownProtocol = {
  name: "Loki's push API",
  opening: /^\s*\{\s*"streams"\s*:\s*\[\s*\{\s*"(?:stream"\s*:\s*\{|values"\s*:\s*\[\s*\[\s*"\d)/,
  advice: 'which an "http" source takes at /loki/api/v1/push',
};

const PROTOCOLS: KnownProtocol[] = [
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are the protocol's
  { name: 'TLS', opening: /^\x16\x03/, advice: 'and the source has no "tls"' },
  {
    name: 'gRPC or HTTP/2',
    opening: /^PRI \* HTTP\/2/,
    advice: 'which topiclog does not speak; for OTLP, set the protocol to http/protobuf',
  },
  {
    name: 'HTTP',
    // A page can make its path so long that the rest of the request line is not among the first bytes.
    opening: /^[A-Z]+ \S+ HTTP\/1\.[01]\r\n(?:.+\r\n)*?host:|^POST \/\S{1000}/i,
    source: 'http',
    advice: 'which needs a source of type "http"',
  },
  {
    name: "Fluent's forward protocol",
    // An array, a tag, and the marker of a time, of entries or of packed entries.
    opening:
      /^[\x92-\x94](?:[\xa1-\xbf]|\xd9.|\xda..)[ -~]+[\x90-\x9f\xa0-\xbf\xc4-\xc7\xcb\xce-\xd3\xd7-\xdd]/s,
    source: 'forward',
    advice: 'which needs a source of type "forward"',
  },
  // biome-ignore lint/suspicious/noControlCharactersInRegex: they are the protocol's
  { name: "Beats' Lumberjack", opening: /^[12]W\x00\x00/, advice: NOT_SPOKEN },
  OTLP,
  LOKI,
  {
    ...ELASTICSEARCH,
    opening: /^\{\s*"(?:index|create)"\s*:\s*\{\s*(?:"_(?:index|id|type)"[^\n]*)?\}\s*\}\r?\n\s*\{/,
  },
  {
    ...SPLUNK,
    // An envelope has only these fields before its event, and a plain record would have no reason for a sourcetype.
    opening:
      /^(?=[^\n]*?"sourcetype"\s*:)\s*\{\s*(?:"(?:time|host|source|sourcetype|index)"\s*:\s*(?:"[^"]*"|[\d.]+)\s*,\s*)*"event"\s*:/,
  },
];

/** The protocol that a stream or body starts with, unless it is that of a source of this type. */
export function otherProtocol(first: Buffer, source: string): KnownProtocol | undefined {
  const text = first.toString('latin1', 0, 16 * KiB);
  return PROTOCOLS.find((protocol) => protocol.source !== source && protocol.opening.test(text));
}

export const describeProtocol = ({ name, advice }: Pick<KnownProtocol, 'name' | 'advice'>): string =>
  `it speaks ${name}, ${advice}`;

export function reportProtocol(
  protocol: KnownProtocol,
  socket: Socket,
  { name, report }: SourceContext,
): void {
  report.sparingly(
    `${name} protocol`,
    `source ${name}: closed ${peerOf(socket)}: ${describeProtocol(protocol)}`,
  );
}
